/* The floor under any tracer of kernels: a tool that makes each queue an intercept queue and passes
 * its packets on untouched. */
#include "guest/amd/abi.h"

enum { QUEUE_CREATE = 7, INTERCEPT_CREATE = 37, INTERCEPT_REGISTER = 38 }; /* as in ROCm 6 */

typedef int creator(uint64_t agent, uint32_t size, uint32_t type, void *on_error, void *data,
                    uint32_t scratch_bytes, uint32_t shared_bytes, struct gt_hsa_queue **queue);
typedef int registrar(struct gt_hsa_queue *queue, gt_hsa_interceptor *interceptor, void *data);

static struct gt_hsa_table *amd;

static void pass_on(const struct gt_hsa_packet *packets, uint64_t count, uint64_t index, void *data,
                    gt_hsa_writer *write)
{
    (void)index, (void)data;
    write(packets, count);
}

static int create(uint64_t agent, uint32_t size, uint32_t type, void *on_error, void *data,
                  uint32_t scratch_bytes, uint32_t shared_bytes, struct gt_hsa_queue **queue)
{
    int status = ((creator *)amd->entries[INTERCEPT_CREATE])(agent, size, type, on_error, data,
                                                             scratch_bytes, shared_bytes, queue);
    return status ? status : ((registrar *)amd->entries[INTERCEPT_REGISTER])(*queue, pass_on, NULL);
}

bool OnLoad(struct gt_hsa_table *root)
{
    amd = (struct gt_hsa_table *)root->entries[GT_HSA_AMD];
    ((struct gt_hsa_table *)root->entries[GT_HSA_CORE])->entries[QUEUE_CREATE] =
        (void (*)(void))create;
    return true;
}
