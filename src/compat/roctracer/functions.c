/* roctracer's numbers and names for operations. HIP's are its own, so the runtime is asked. */
#include "adapter.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define HIP_LIBRARY "libamdhip64"
#define UNKNOWN "unknown"

typedef const char *namer(uint32_t number);

_Atomic uint16_t gt_op_of_function[GT_MAX_FUNCTIONS];

static const char *const hsa_names[] = {
#include "hsa_names.inc"
};
static const char *hip_names[GT_MAX_OPS];
static atomic_bool knows_hip;

void *gt_runtime_function(const char *library, const char *name)
{
    static const char *const versions[] = {".7", ".6", ".5", ".1", ""};
    void *function = NULL;
    for (size_t i = 0; !function && i < GT_COUNT(versions); i++) {
        char file[64];
        snprintf(file, sizeof file, "%s.so%s", library, versions[i]);
        void *loaded = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
        function = loaded ? dlsym(loaded, name) : NULL;
    }
    dlerror();
    return function;
}

static const char *function_name(uint32_t domain, uint32_t op)
{
    if (domain == ACTIVITY_DOMAIN_HSA_API)
        return op < GT_COUNT(hsa_names) ? hsa_names[op] : NULL;
    return op < GT_MAX_OPS ? hip_names[op] : NULL;
}

/* 1 more than the op, or 0. */
static uint16_t find_op(uint32_t domain, const char *name, size_t length)
{
    for (uint32_t op = 0, count = gt_op_count(domain); op < count; op++) {
        const char *known = function_name(domain, op);
        if (known && !strncmp(known, name, length) && !known[length])
            return (uint16_t)(op + 1);
    }
    return 0;
}

static void number_functions(uint32_t domain)
{
    const char *name;
    for (uint32_t function = 1; (name = gputap_operation_name(GPUTAP_CALL, function)); function++) {
        enum gputap_api api = gputap_function_api(function);
        /* HIP reports a function for the per-thread stream as the plain one. */
        const char *suffix = strstr(name, "_spt");
        if (api <= GPUTAP_HSA_AMD && gt_domain_of(api) == domain)
            gt_op_of_function[function] =
                find_op(domain, name, suffix ? (size_t)(suffix - name) : strlen(name));
    }
}

void gt_number_hsa_functions(void)
{
    number_functions(ACTIVITY_DOMAIN_HSA_API);
}

/* A table starts with its size and hipApiName. The symbol would wait for that table to be made. */
bool gt_number_hip_functions(const void *table)
{
    if (knows_hip)
        return false;
    namer *name_of =
        table ? ((namer *const *)table)[1] : gt_runtime_function(HIP_LIBRARY, "hipApiName");
    if (!name_of)
        return false;
    for (uint32_t op = 1; op < GT_MAX_OPS; op++) {
        const char *name = name_of(op);
        hip_names[op] = strcmp(name, UNKNOWN) != 0 ? name : NULL;
    }
    number_functions(ACTIVITY_DOMAIN_HIP_API);
    knows_hip = true;
    return true;
}

bool gt_rouse_hip(void)
{
    namer *name_of = knows_hip ? NULL : gt_runtime_function(HIP_LIBRARY, "hipApiName");
    if (name_of)
        name_of(0);
    return name_of || knows_hip;
}

bool gt_knows_hip(void)
{
    return knows_hip;
}

uint32_t gt_op_count(uint32_t domain)
{
    enum { ROCTX_OPS = 5, HSA_EVENTS = 6 };
    switch (domain) {
    case ACTIVITY_DOMAIN_HSA_API: return GT_COUNT(hsa_names);
    case ACTIVITY_DOMAIN_HSA_OPS: return GT_HSA_OPS;
    case ACTIVITY_DOMAIN_HIP_OPS: return GT_HIP_OPS;
    case ACTIVITY_DOMAIN_HIP_API: return GT_MAX_OPS;
    case ACTIVITY_DOMAIN_ROCTX: return ROCTX_OPS;
    case ACTIVITY_DOMAIN_HSA_EVT: return HSA_EVENTS;
    default: return 0;
    }
}

static const char *command_name(uint32_t kind)
{
    static namer *_Atomic name_of;
    if (!name_of)
        name_of = gt_runtime_function(HIP_LIBRARY, "hipGetCmdName");
    return name_of ? name_of(kind) : NULL;
}

const char *roctracer_op_string(uint32_t domain, uint32_t op, uint32_t kind)
{
    static const char *const hsa_ops[GT_HSA_OPS] = {"DISPATCH", "COPY", "BARRIER", "PCSAMPLE"};
    const char *name = NULL;
    if (domain == ACTIVITY_DOMAIN_HIP_API && gt_rouse_hip())
        name = function_name(domain, op) ? function_name(domain, op) : UNKNOWN;
    else if (domain == ACTIVITY_DOMAIN_HSA_API)
        name = function_name(domain, op);
    else if (domain == ACTIVITY_DOMAIN_HIP_OPS)
        name = command_name(kind);
    else if (domain == ACTIVITY_DOMAIN_HSA_OPS && op < GT_HSA_OPS)
        name = hsa_ops[op];
    else if (domain == ACTIVITY_DOMAIN_EXT_API)
        name = "EXT_API";
    if (!name)
        gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "this operation has no name");
    return name;
}

roctracer_status_t roctracer_op_code(uint32_t domain, const char *name, uint32_t *op,
                                     uint32_t *kind)
{
    if (domain != ACTIVITY_DOMAIN_HIP_API && domain != ACTIVITY_DOMAIN_HSA_API)
        return gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID, "this domain has no functions");
    if (domain == ACTIVITY_DOMAIN_HIP_API && !gt_rouse_hip())
        return gt_refuse(ROCTRACER_STATUS_ERROR, "HIP is not loaded, so its numbers are unknown");
    uint16_t found = name && op ? find_op(domain, name, strlen(name)) : 0;
    if (!found)
        return gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "no function has this name");
    *op = found - 1U;
    if (kind)
        *kind = 0;
    return ROCTRACER_STATUS_SUCCESS;
}
