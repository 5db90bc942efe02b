/* The services that gputap lacks: counters, PC sampling, thread traces and OpenMP. */
#include "sdk.h"

#include <dlfcn.h>

/* As these use no argument, they can be one function. */
static __attribute__((used)) rocprofiler_status_t not_implemented(void)
{
    return FAIL(NOT_IMPLEMENTED);
}

static __attribute__((used)) const void *nothing(void)
{
    return NULL;
}

#define ANSWER(name, function) \
    __asm__(".globl rocprofiler_" #name "\n.set rocprofiler_" #name ", " #function)
#define MISSING(name) ANSWER(name, not_implemented)

MISSING(load_counter_definition);
MISSING(iterate_agent_supported_counters);
MISSING(iterate_counter_dimensions);
MISSING(query_counter_info);
MISSING(query_counter_instance_count);
MISSING(query_record_counter_id);
MISSING(query_record_dimension_position);
MISSING(create_counter_config);
MISSING(destroy_counter_config);
MISSING(configure_buffer_dispatch_counting_service);
MISSING(configure_callback_dispatch_counting_service);
MISSING(configure_device_counting_service);
MISSING(sample_device_counting_service);

MISSING(query_pc_sampling_agent_configurations);
MISSING(configure_pc_sampling_service);

MISSING(configure_device_thread_trace_service);
MISSING(configure_dispatch_thread_trace_service);
MISSING(thread_trace_decoder_create);
MISSING(thread_trace_decoder_codeobj_load);
MISSING(thread_trace_decoder_codeobj_unload);
MISSING(trace_decode);
ANSWER(thread_trace_decoder_destroy, nothing);
ANSWER(thread_trace_decoder_info_string, nothing);
ANSWER(ompt_start_tool, nothing);

#define TYPE(name) "ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_" #name

const char *
rocprofiler_get_pc_sampling_instruction_type_name(rocprofiler_pc_sampling_instruction_type_t type)
{
    static const char *const names[] = {TYPE(NONE),         TYPE(VALU),     TYPE(MATRIX),
                                        TYPE(SCALAR),       TYPE(TEX),      TYPE(LDS),
                                        TYPE(LDS_DIRECT),   TYPE(FLAT),     TYPE(EXPORT),
                                        TYPE(MESSAGE),      TYPE(BARRIER),  TYPE(BRANCH_NOT_TAKEN),
                                        TYPE(BRANCH_TAKEN), TYPE(JUMP),     TYPE(OTHER),
                                        TYPE(NO_INST),      TYPE(DUAL_VALU)};
    return (unsigned)type < GT_COUNT(names) ? names[type] : NULL;
}

#define REASON(name) "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_" #name

const char *rocprofiler_get_pc_sampling_instruction_not_issued_reason_name(
    rocprofiler_pc_sampling_instruction_not_issued_reason_t reason)
{
    static const char *const names[] = {REASON(NONE),
                                        REASON(NO_INSTRUCTION_AVAILABLE),
                                        REASON(ALU_DEPENDENCY),
                                        REASON(WAITCNT),
                                        REASON(INTERNAL_INSTRUCTION),
                                        REASON(BARRIER_WAIT),
                                        REASON(ARBITER_NOT_WIN),
                                        REASON(ARBITER_WIN_EX_STALL),
                                        REASON(OTHER_WAIT),
                                        REASON(SLEEP_WAIT)};
    return (unsigned)reason < GT_COUNT(names) ? names[reason] : NULL;
}

rocprofiler_status_t rocprofiler_ompt_is_initialized(int *state)
{
    if (state)
        *state = 0;
    return state ? OK : FAIL(INVALID_ARGUMENT);
}

rocprofiler_status_t rocprofiler_ompt_is_finalized(int *state)
{
    return rocprofiler_ompt_is_initialized(state);
}

/* OpenMP asks only the first library that has this, which must not hide another tool. */
GT_EXPORT struct ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    __typeof__(&ompt_start_tool) next = dlsym(RTLD_NEXT, "ompt_start_tool");
    return next ? next(version, runtime) : NULL;
}
