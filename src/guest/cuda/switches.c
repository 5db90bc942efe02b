#include "guest/cuda/switches.h"

#include "guest/cuda/cupti.h"

#include <pthread.h>

_Atomic uint8_t gt_cuda_callback_parties[GT_CUDA_DOMAINS][GT_CUDA_CALLBACKS];
_Atomic uint8_t gt_cuda_kind_parties[GT_CUDA_KINDS];

static void *subscriber;
static pthread_mutex_t callback_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t kind_lock = PTHREAD_MUTEX_INITIALIZER;

static uint8_t with(uint8_t parties, enum gt_cuda_party party, bool on)
{
    return (uint8_t)(on ? parties | party : parties & ~party);
}

int gt_cuda_subscribe(gt_cupti_callback *callback)
{
    return gt_cupti.subscribe(&subscriber, callback, NULL);
}

int gt_cuda_switch_callback(enum gt_cuda_party party, uint32_t domain, uint32_t id, bool on)
{
    if (domain >= GT_CUDA_DOMAINS || id >= GT_CUDA_CALLBACKS)
        return GT_CUPTI_INVALID_PARAMETER;
    int status = GT_CUPTI_SUCCESS;
    pthread_mutex_lock(&callback_lock);
    _Atomic uint8_t *parties = &gt_cuda_callback_parties[domain][id];
    uint8_t after = with(*parties, party, on);
    if (!after != !*parties)
        status = gt_cupti.enable_callback(on, subscriber, domain, id);
    if (status == GT_CUPTI_SUCCESS || !on)
        *parties = after;
    pthread_mutex_unlock(&callback_lock);
    return status;
}

int gt_cuda_switch_domain(enum gt_cuda_party party, uint32_t domain, bool on)
{
    if (domain >= GT_CUDA_DOMAINS)
        return GT_CUPTI_INVALID_PARAMETER;
    if (!on) {
        for (uint32_t id = 0; id < GT_CUDA_CALLBACKS; id++)
            gt_cuda_switch_callback(party, domain, id, false);
        return GT_CUPTI_SUCCESS;
    }
    pthread_mutex_lock(&callback_lock);
    int status = gt_cupti.enable_domain(1, subscriber, domain);
    for (uint32_t id = 0; status == GT_CUPTI_SUCCESS && id < GT_CUDA_CALLBACKS; id++)
        gt_cuda_callback_parties[domain][id] |= (uint8_t)party;
    pthread_mutex_unlock(&callback_lock);
    return status;
}

int gt_cuda_switch_kind(enum gt_cuda_party party, uint32_t kind, bool on)
{
    if (kind >= GT_CUDA_KINDS)
        return GT_CUPTI_INVALID_PARAMETER;
    int status = GT_CUPTI_SUCCESS;
    pthread_mutex_lock(&kind_lock);
    _Atomic uint8_t *parties = &gt_cuda_kind_parties[kind];
    uint8_t after = with(*parties, party, on);
    if (!after != !*parties)
        status = on ? gt_cupti.enable(kind) : gt_cupti.disable(kind);
    if (status == GT_CUPTI_SUCCESS)
        *parties = after;
    pthread_mutex_unlock(&kind_lock);
    return status;
}
