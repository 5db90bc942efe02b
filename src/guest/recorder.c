/* The records that are not on any hot path: definitions, clock readings, losses and warnings. */
#include "guest/membership.h"
#include "guest/tools/tap.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static uint32_t define_for_tools(struct gt_record *record, const char *text, size_t text_size)
{
    static atomic_uint last_id = GT_FIRST_DYNAMIC_ID;
    record->id = ++last_id;
    gt_tap_definition(record, text, text_size);
    return (uint32_t)record->id;
}

/* With tools and no recording, nobody else would say it. */
static void tell_tools_user(const char *text)
{
    if (gt_guest.is_tapped && !gt_membership.session)
        dprintf(STDERR_FILENO, "gputap: %s\n", text);
}

uint32_t gt_define(void *definition, size_t definition_size, const char *text, size_t text_size)
{
    gt_join();
    struct gt_record *record = definition;
    if (!gt_membership.session)
        return gt_guest.is_tapped ? define_for_tools(record, text, text_size) : 0;
    uint32_t process = gt_membership.page->id;
    if (record->kind == GT_DEVICE)
        ((struct gt_device *)record)->process = process;
    if (record->kind == GT_LABEL)
        ((struct gt_label *)record)->process = process;
    record->id = atomic_fetch_add(&gt_membership.session->next_definition, 1);
    record->begin = record->end = 0;
    /* Tells a name that is given again from the first time. */
    if (record->kind == GT_LABEL)
        record->begin = record->end = gt_now_ns();
    if (gt_guest.is_tapped && !gt_tap_definition(record, text, text_size))
        return (uint32_t)record->id;
    return gt_emit_aside(record, definition_size, text, text_size) ? (uint32_t)record->id : 0;
}

uint32_t gt_define_string(const char *text)
{
    struct gt_record string = {.kind = GT_STRING};
    return GT_DEFINE(&string, text);
}

void gt_label(enum gt_label_type type, uint64_t subject, const char *text)
{
    struct gt_label label = {.record = {.kind = GT_LABEL, .type = type}, .subject = subject};
    GT_DEFINE(&label, text);
}

uint16_t gt_new_clock(void)
{
    static atomic_uint clocks;
    return (uint16_t)(GT_FIRST_DEVICE_CLOCK + clocks++ % (GT_WITHDRAWN - GT_FIRST_DEVICE_CLOCK));
}

void gt_clock_pair(uint16_t clock, uint64_t ticks, uint64_t host_ns, uint64_t ticks_per_second)
{
    struct gt_clock_pair pair = {
        .record = {.kind = GT_CLOCK_PAIR, .type = clock, .begin = ticks, .end = host_ns},
        .ticks_per_second = ticks_per_second};
    if (gt_guest.is_tapped)
        gt_tap_clock_pair(clock, ticks, host_ns, ticks_per_second);
    gt_emit_aside(&pair, sizeof pair, NULL, 0);
}

void gt_lose(enum gt_loss_type cause, uint64_t count)
{
    gt_join();
    gt_tap_loss(count);
    if (gt_membership.lost)
        atomic_fetch_add_explicit(&gt_membership.lost[cause], count, memory_order_relaxed);
}

void gt_lose_stretch(enum gt_loss_type cause, uint64_t count, uint64_t begin, uint64_t end,
                     const char *reason)
{
    struct gt_loss loss = {.record = {.kind = GT_LOSS, .type = cause, .begin = begin, .end = end},
                           .count = count};
    if (!gt_emit_aside(&loss, sizeof loss, reason, strlen(reason)))
        gt_lose(cause, GT_MAX(count, 1));
    else
        gt_tap_loss(GT_MAX(count, 1));
    tell_tools_user(reason);
}

void gt_warn(const char *format, ...)
{
    int saved_errno = errno;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    gt_join();
    uint64_t now = gt_ticks();
    struct gt_record note = {.kind = GT_NOTE, .type = GT_NOTE_WARNING, .begin = now, .end = now};
    gt_emit_aside(&note, sizeof note, text, strlen(text));
    tell_tools_user(text);
    errno = saved_errno;
}
