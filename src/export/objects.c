#include "export/objects.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

enum { AGENT_SIZE = 312, SYMBOL_SIZE = 88, CPU_AGENT = 1, GPU_AGENT, UUID_BYTES = 16 };

struct bit_field {
    const char *name;
    unsigned shift, width;
};

/* The driver's packed properties, which JSON spells out. Each list ends with no name. */
static const struct bit_field SDMA_FIRMWARE[] = {{"uCodeSDMA", 0, 10}, {"uCodeRes", 10, 10}, {0}};
static const struct bit_field FIRMWARE[] = {
    {"uCode", 0, 10}, {"Major", 10, 6}, {"Minor", 16, 8}, {"Stepping", 24, 8}, {0}};
/* clang-format off */
static const struct bit_field CAPABILITY[] = {
    {"HotPluggable", 0, 1}, {"HSAMMUPresent", 1, 1}, {"SharedWithGraphics", 2, 1},
    {"QueueSizePowerOfTwo", 3, 1}, {"QueueSize32bit", 4, 1}, {"QueueIdleEvent", 5, 1},
    {"VALimit", 6, 1}, {"WatchPointsSupported", 7, 1}, {"WatchPointsTotalBits", 8, 4},
    {"DoorbellType", 12, 2}, {"AQLQueueDoubleMap", 14, 1}, {"DebugTrapSupported", 15, 1},
    {"WaveLaunchTrapOverrideSupported", 16, 1}, {"WaveLaunchModeSupported", 17, 1},
    {"PreciseMemoryOperationsSupported", 18, 1}, {"DEPRECATED_SRAM_EDCSupport", 19, 1},
    {"Mem_EDCSupport", 20, 1}, {"RASEventNotify", 21, 1}, {"ASICRevision", 22, 4},
    {"SRAM_EDCSupport", 26, 1}, {"SVMAPISupported", 27, 1}, {"CoherentHostAccess", 28, 1},
    {"DebugSupportedFirmware", 29, 1}, {0}};
/* clang-format on */

static void write_key(struct gt_output *out, const char *column, size_t length)
{
    char *at = gt_put(gt_room(out, length), ",\"");
    for (size_t i = 0; i < length; i++)
        *at++ = (char)tolower((uint8_t)column[i]);
    out->at = gt_put(at, "\":");
}

static void write_property(struct gt_output *out, const char *column, uint64_t value)
{
    const struct bit_field *fields = !strcmp(column, "Sdma_Fw_Version") ? SDMA_FIRMWARE
                                     : !strcmp(column, "Fw_Version")    ? FIRMWARE
                                     : !strcmp(column, "Capability")    ? CAPABILITY
                                                                        : NULL;
    size_t length = strlen(column);
    int axis = column[length - 2] == '_' ? tolower((uint8_t)column[length - 1]) : 0;
    if (!axis || axis == 'x')
        write_key(out, column, axis ? length - 2 : length);
    if (axis)
        gt_print(out, "%c\"%c\":%" PRIu64, axis == 'x' ? '{' : ',', axis, value);
    else if (!fields)
        gt_print(out, "%" PRIu64, value);
    for (const struct bit_field *field = fields; field && field->name; field++)
        gt_print(out, "%c\"%s\":%" PRIu64, field == fields ? '{' : ',', field->name,
                 value >> field->shift & (GT_BIT(field->width) - 1));
    if (fields || axis == 'z')
        gt_write_text(out, "}");
}

void gt_write_agent(struct gt_output *out, const struct gt_agent *agent)
{
    gt_print(out, "{\"size\":%d,\"id\":{\"handle\":%" PRIu64 "},\"type\":%d", AGENT_SIZE,
             gt_agent_handle(agent), agent->is_host ? CPU_AGENT : GPU_AGENT);
    for (const char *const *column = gt_agent_columns; *column; column++)
        write_property(out, *column, gt_agent_property(agent, *column));
    gt_write_json_after(out, ",\"name\":", agent->name);
    gt_write_json_after(out, ",\"vendor_name\":", agent->vendor);
    gt_write_json_after(out, ",\"product_name\":", agent->product);
    gt_write_json_after(out, ",\"model_name\":", agent->model);
    gt_print(out,
             ",\"node_id\":%u,\"logical_node_id\":%u,\"logical_node_type_id\":%u,"
             "\"runtime_visibility\":{\"hsa\":1,\"hip\":1,\"rccl\":1,\"rocdecode\":1},"
             "\"uuid\":{\"bytes\":",
             agent->node, agent->logical_node, agent->type_index);
    uint64_t unique = gt_agent_property(agent, "unique_id");
    for (int i = 0; i < UUID_BYTES; i++, unique >>= 8)
        gt_print(out, "%c\"value%d\":%u", i ? ',' : '{', i, (uint8_t)unique);
    gt_print(out,
             "}},\"mem_banks_count\":0,\"caches_count\":0,\"io_links_count\":0,\"mem_banks\":[],"
             "\"caches\":[],\"io_links\":[],\"gpu_index\":%" PRId64 "}",
             agent->is_host ? -1 : (int64_t)agent->type_index);
}

void gt_write_symbol(struct gt_output *out, struct gt_job *job, uint32_t kernel_id)
{
    const struct {
        const char *key;
        enum gt_kernel_names form;
    } names[] = {{"", GT_MANGLED_NAMES},
                 {"formatted_", job->options->kernel_names},
                 {"demangled_", GT_DEMANGLED_NAMES},
                 {"truncated_", GT_TRUNCATED_NAMES}};
    uint32_t index = kernel_id ? job->subject.symbols.items[kernel_id - 1] : 0;
    const struct gt_symbol *symbol = gt_definition(job->trace, GT_SYMBOL, index);
    gt_print(out,
             "{\"size\":%d,\"kernel_id\":%u,\"code_object_id\":0,\"kernel_object\":0,"
             "\"kernarg_segment_size\":%u,\"kernarg_segment_alignment\":0,"
             "\"group_segment_size\":%u,\"private_segment_size\":%u,\"sgpr_count\":%u,"
             "\"arch_vgpr_count\":%u,\"accum_vgpr_count\":%u,\"kernel_code_entry_byte_offset\":0,"
             "\"kernel_address\":{\"handle\":0}",
             kernel_id ? SYMBOL_SIZE : 0, kernel_id, symbol->argument_bytes, symbol->shared_bytes,
             symbol->scratch_bytes, symbol->scalar_registers, symbol->registers,
             symbol->accumulation_registers);
    for (size_t i = 0; i < GT_COUNT(names); i++) {
        size_t size = 0;
        const char *name = kernel_id ? gt_symbol_name(job->trace, index, names[i].form, &size) : "";
        gt_print(out, ",\"%skernel_name\":", names[i].key);
        gt_write_json(out, name, size);
    }
    gt_write_text(out, "}");
}

void gt_write_completeness(struct gt_output *out, struct gt_job *job)
{
    gt_print(out, "{\"version\":\"%s\",\"complete\":%s,\"lost\":%" PRIu64 "}", GT_VERSION,
             gt_trace_complete(job->trace) ? "true" : "false", gt_trace_status(job->trace)->lost);
}

void gt_write_details(struct gt_output *out, const struct gt_details *details)
{
    for (size_t i = 0; i < details->count; i++) {
        const struct gt_detail *detail = &details->items[i];
        char *at = gt_put(stpcpy(gt_put(gt_room(out, 0), ",\""), detail->key), "\":");
        uint64_t number = (uint64_t)detail->number;
        out->at = detail->text         ? at
                  : detail->number < 0 ? gt_put_number(at, "-", -number)
                                       : gt_put_number(at, "", number);
        if (detail->text)
            gt_write_json(out, detail->text, strlen(detail->text));
    }
}

uint64_t gt_subject_end(const struct gt_job *job)
{
    const struct gt_state *state = gt_process_state(job->trace, job->subject.index);
    return state && state->record.end ? state->record.end : gt_trace_status(job->trace)->end;
}

uint64_t gt_host_hash(const struct gt_job *job)
{
    return XXH3_64bits(job->subject.host, strlen(job->subject.host)) >> 1;
}
