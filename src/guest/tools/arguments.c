/* The arguments of the call that a tool is being told of, and copies of them. */
#include "api/arguments.h"

#include "guest/calls/capture.h"
#include "guest/tools/tools.h"

#include <stdlib.h>

/* By function: its row for the version of the runtime that the copies came from. */
static const struct gt_call_plan *_Atomic copied_plans[GT_FN_COUNT];

static const struct gt_tapped_call *call_of(const struct gputap_event *event)
{
    const struct gt_tool_thread *thread = gt_own_tool_thread;
    for (unsigned depth = thread ? thread->depth : 0; depth--;)
        if (event == &thread->calls[depth].event && thread->calls[depth].arguments)
            return &thread->calls[depth];
    return NULL;
}

static const void *value_of(const struct gt_tapped_call *call, uint32_t index)
{
    const struct gt_place *place = &call->plan->places[index];
    const void *value = (const char *)call->arguments + place->at[call->source];
    return place->is_indirect && call->source == GT_IN_FRAME ? *(const void *const *)value : value;
}

static struct gputap_argument describe(const struct gt_member *member, const void *value)
{
    struct gt_member pointee = *member;
    pointee.pointers -= member->pointers != 0;
    return (struct gputap_argument){
        .name = member->name,
        .type = member->spelling,
        .value = value,
        .size = gt_value_size(member, member->pointers),
        .pointers = member->pointers,
        .pointee_size = member->pointers ? gt_value_size(member, pointee.pointers) : 0,
        .alignment = (uint32_t)gt_alignment(member),
        .pointee_alignment = member->pointers ? (uint32_t)gt_alignment(&pointee) : 0};
}

enum gputap_status gputap_argument(const struct gputap_event *event, uint32_t index,
                                   struct gputap_argument *argument)
{
    const struct gt_tapped_call *call = call_of(event);
    if (!event || !argument)
        return GPUTAP_INVALID;
    if (!call || (index == GPUTAP_RETURN_VALUE && !call->result))
        return GPUTAP_WRONG_PLACE;
    const struct gt_description *description = call->plan->description;
    if (index == GPUTAP_RETURN_VALUE && description->result)
        *argument = describe(description->result, call->result);
    else if (index < description->parameter_count)
        *argument = describe(&description->parameters[index], value_of(call, index));
    else
        return GPUTAP_INVALID;
    return GPUTAP_OK;
}

size_t gputap_copy_arguments(const struct gputap_event *event, void *place, size_t room)
{
    const struct gt_tapped_call *call = call_of(event);
    uint32_t count = call ? call->plan->description->parameter_count : 0;
    if (!count)
        return 0;
    if (atomic_load_explicit(&copied_plans[event->operation], memory_order_relaxed) != call->plan)
        copied_plans[event->operation] = call->plan;
    const struct gt_place *places = call->plan->places;
    size_t size = (size_t)places[count - 1].at[GT_IN_STRUCT] + places[count - 1].size;
    for (uint32_t i = 0; place && size <= room && i < count; i++) {
        char *to = (char *)place + places[i].at[GT_IN_STRUCT];
        if (places[i].size == sizeof(uint64_t))
            memcpy(to, value_of(call, i), sizeof(uint64_t));
        else
            memcpy(to, value_of(call, i), places[i].size);
    }
    return size;
}

static struct gt_argument_printer *printer_of(uint16_t function)
{
    struct gt_tool_thread *thread = gt_own_tool_thread;
    struct gt_map_entry *entry = gt_map_put(&thread->printers, function);
    if (entry && !entry->pointer) {
        size_t size;
        char *text = gt_function_text(function, &size);
        entry->pointer = text ? gt_argument_printer_open(text, size) : NULL;
        free(text);
    }
    return entry ? entry->pointer : NULL;
}

const char *gputap_argument_text(const struct gputap_event *event, uint32_t index)
{
    const struct gt_tapped_call *call = call_of(event);
    if (!call)
        return NULL;
    struct gt_captured captured;
    captured.succeeded = call->result && !event->result;
    gt_capture_arguments(&captured, call->plan, call->arguments, call->source, call->result);
    const struct gt_argument *arguments;
    size_t count =
        gt_print_arguments(printer_of(call->plan->id), captured.bytes, captured.size, &arguments);
    uint32_t parameters = call->plan->description->parameter_count;
    if (index == GPUTAP_RETURN_VALUE)
        return count > parameters ? arguments[parameters].value : NULL;
    return index < GT_MIN(count, parameters) ? arguments[index].value : NULL;
}

enum gputap_status
gputap_visit_copy(uint32_t function, const void *copy, enum gputap_following follows,
                  int (*visit)(const struct gputap_argument *, const char *text, void *data),
                  void *data)
{
    static const char no_result[GT_STRUCT_RESULT_BYTES];
    if (!copy || !visit || !gt_function(function))
        return GPUTAP_INVALID;
    const struct gt_call_plan *plan = copied_plans[function];
    plan = plan ? plan : gt_call_plan((uint16_t)function);
    struct gt_tool_thread *thread = gt_tool_thread();
    struct gt_argument_printer *printer = thread && plan->id ? printer_of(plan->id) : NULL;
    if (!printer)
        return GPUTAP_NO_ROOM;
    struct gt_captured captured;
    captured.succeeded = follows == GPUTAP_FOLLOW_OUTPUTS_TOO;
    (follows ? gt_capture_arguments : gt_capture_values)(&captured, plan, copy, GT_IN_STRUCT,
                                                         no_result);
    const struct gt_argument *printed;
    size_t count = gt_print_arguments(printer, captured.bytes, captured.size, &printed);
    /* The printer holds the texts, and visit may ask for others. */
    gt_map_find(&thread->printers, plan->id)->pointer = NULL;
    for (size_t i = 0; i < GT_MIN(count, plan->description->parameter_count); i++) {
        struct gputap_argument argument =
            describe(&plan->description->parameters[i],
                     (const char *)copy + plan->places[i].at[GT_IN_STRUCT]);
        if (visit(&argument, printed[i].value, data))
            break;
    }
    struct gt_map_entry *entry = gt_map_find(&thread->printers, plan->id);
    gt_argument_printer_close(entry->pointer);
    entry->pointer = printer;
    return GPUTAP_OK;
}
