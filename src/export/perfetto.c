/* Perfetto's track events, as protocol buffers. The numbers are those of perfetto_trace.proto. */
#include "export/output.h"
#include "export/timeline.h"
#include "support/text.h"

#include <endian.h>

enum { VARINT, FIXED64, DELIMITED };
enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT,
    PACKET_INTERNED,
    PACKET_FLAGS,
    PACKET_TRACK = 60
};
enum { STATE_CLEARED = 1, NEEDS_STATE };
enum { INTERNED_CATEGORY = 1, INTERNED_NAME, INTERNED_KEY };
enum { ENTRY_ID = 1, ENTRY_TEXT };
enum { TRACK_UUID = 1, TRACK_NAME, TRACK_PROCESS, TRACK_THREAD, TRACK_PARENT, TRACK_COUNTER = 8 };
enum { PROCESS_PID = 1, PROCESS_WORD, PROCESS_NAME = 6 };
enum { THREAD_PID = 1, THREAD_TID, THREAD_NAME = 5 };
enum { COUNTER_UNIT = 3, UNIT_BYTES = 3 };
enum {
    EVENT_CATEGORY = 3,
    EVENT_ANNOTATION,
    EVENT_TYPE = 9,
    EVENT_NAME_ID,
    EVENT_TRACK,
    EVENT_NAME = 23,
    EVENT_REAL = 44,
    EVENT_FLOW = 47
};
enum { SLICE_BEGIN = 1, SLICE_END, INSTANT, COUNTER };
enum { NOTE_KEY_ID = 1, NOTE_UNSIGNED = 3, NOTE_SIGNED, NOTE_TEXT = 6, NOTE_KEY = 10 };
enum { SEQUENCE = 2, LONG_LENGTH = 4 };

/* clang-format off */
enum key {
    BEGIN = 1, END, DELTA, TID, KIND, OPERATION, CORRELATION, ANCESTOR, STREAM, AGENT, AGENT_TYPE,
    QUEUE, KERNEL_ID, SCRATCH, LDS, VGPRS, ACCUMULATION_VGPRS, SGPRS, WORKGROUP, GRID, SOURCE,
    TARGET, COPY_BYTES, LOST, KEY_LIMIT
};
static const char *const KEYS[KEY_LIMIT] = {
    NULL, "begin_ns", "end_ns", "delta_ns", "tid", "kind", "operation", "corr_id", "ancestor_id",
    "stream_ID", "agent", "agent_type", "queue", "kernel_id", "Scratch_Size", "LDS_Block_Size",
    "VGPR_Count", "Accum_VGPR_Count", "SGPR_Count", "workgroup_size", "grid_size", "src_agent",
    "dst_agent", "copy_bytes", "count"};
/* clang-format on */

struct perfetto {
    struct gt_job *job;
    struct gt_output out;
    struct gt_output part; /* a message of any size, on its way into another */
    uint64_t tracks, names, process_track, loss_track;
};

static inline __attribute__((always_inline)) char *put_varint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at = (char)value;
    return at + 1;
}

static inline __attribute__((always_inline)) char *put_number(char *at, unsigned field,
                                                              uint64_t value)
{
    return put_varint(put_varint(at, field << 3 | VARINT), value);
}

static inline char *put_fixed(char *at, unsigned field, uint64_t value)
{
    value = htole64(value);
    return mempcpy(put_varint(at, field << 3 | FIXED64), &value, sizeof value);
}

/* A message's length is filled in at its end: a short one's in a byte, a long one's in four. */
static inline char *open_message(char *at, unsigned field, size_t length_size)
{
    return put_varint(at, field << 3 | DELIMITED) + length_size;
}

static inline char *close_short(char *body, char *end)
{
    body[-1] = (char)(end - body);
    return end;
}

static inline char *close_long(char *body, char *end)
{
    size_t length = end - body;
    for (int i = 0; i < LONG_LENGTH; i++)
        body[i - LONG_LENGTH] = (char)((length >> 7 * i & 0x7f) | (i < LONG_LENGTH - 1) << 7);
    return end;
}

static char *put_bytes(char *at, unsigned field, const char *bytes, size_t size)
{
    return mempcpy(put_varint(open_message(at, field, 0), size), bytes, size);
}

static void write_number(struct gt_output *out, unsigned field, uint64_t value)
{
    out->at = put_number(gt_room(out, 0), field, value);
}

static void write_string(struct gt_output *out, unsigned field, const char *bytes, size_t size)
{
    char *valid = gt_is_utf8(bytes, size) ? NULL : gt_utf8(bytes, size);
    size = valid ? strlen(valid) : size;
    out->at = put_bytes(gt_room(out, size), field, valid ? valid : bytes, size);
    free(valid);
}

static void write_text(struct gt_output *out, unsigned field, const char *text)
{
    write_string(out, field, text, strlen(text));
}

/* The part may move as it grows, so messages in it are known by where they start. */
static size_t begin_part(struct gt_output *part, unsigned field)
{
    part->at = open_message(gt_room(part, 0), field, LONG_LENGTH);
    return part->at - part->start;
}

static void end_part(struct gt_output *part, size_t body)
{
    close_long(part->start + body, part->at);
}

static size_t part_size(const struct gt_output *part)
{
    return part->at - part->start;
}

/* Makes a packet of the part. */
static void write_packet(struct perfetto *perfetto, unsigned flags)
{
    struct gt_output *part = &perfetto->part;
    write_number(part, PACKET_SEQUENCE, SEQUENCE);
    write_number(part, PACKET_FLAGS, flags);
    perfetto->out.at = put_bytes(gt_room(&perfetto->out, part_size(part)), TRACE_PACKET,
                                 part->start, part_size(part));
    part->at = part->start;
}

static void intern(struct gt_output *part, unsigned table, uint64_t id, const char *bytes,
                   size_t size)
{
    size_t interned = begin_part(part, PACKET_INTERNED), entry = begin_part(part, table);
    write_number(part, ENTRY_ID, id);
    write_string(part, ENTRY_TEXT, bytes, size);
    end_part(part, entry);
    end_part(part, interned);
}

static void write_vocabulary(struct perfetto *perfetto)
{
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++) {
        const char *category = gt_domains[domain].category;
        intern(&perfetto->part, INTERNED_CATEGORY, domain + 1, category, strlen(category));
        write_packet(perfetto, domain ? NEEDS_STATE : STATE_CLEARED);
    }
    for (int key = BEGIN; key < KEY_LIMIT; key++) {
        intern(&perfetto->part, INTERNED_KEY, key, KEYS[key], strlen(KEYS[key]));
        write_packet(perfetto, NEEDS_STATE);
    }
}

static size_t begin_track(struct perfetto *perfetto, uint64_t parent, const char *name)
{
    size_t track = begin_part(&perfetto->part, PACKET_TRACK);
    write_number(&perfetto->part, TRACK_UUID, ++perfetto->tracks);
    if (parent)
        write_number(&perfetto->part, TRACK_PARENT, parent);
    if (name)
        write_text(&perfetto->part, TRACK_NAME, name);
    return track;
}

static uint64_t end_track(struct perfetto *perfetto, size_t track)
{
    end_part(&perfetto->part, track);
    write_packet(perfetto, 0);
    return perfetto->tracks;
}

static void begin_process(void *context)
{
    struct perfetto *perfetto = context;
    struct gt_output *part = &perfetto->part;
    const struct gt_subject *subject = &perfetto->job->subject;
    const char *end = subject->command + subject->process->record.size;
    char *title = gt_subject_title(perfetto->job);
    size_t track = begin_track(perfetto, 0, NULL), process = begin_part(part, TRACK_PROCESS);
    write_number(part, PROCESS_PID, subject->shown_pid);
    write_text(part, PROCESS_NAME, title);
    for (const char *word = subject->command; word < end; word += strlen(word) + 1)
        write_text(part, PROCESS_WORD, word);
    end_part(part, process);
    perfetto->process_track = end_track(perfetto, track);
    free(title);
}

static uint64_t define_lane(void *context, const struct gt_track *lane, bool is_first,
                            const char *name)
{
    struct perfetto *perfetto = context;
    struct gt_output *part = &perfetto->part;
    size_t track = begin_track(perfetto, perfetto->process_track, name);
    if (lane->type == GT_THREAD_TRACK && is_first && lane->thread->id) {
        uint32_t pid = perfetto->job->subject.shown_pid;
        size_t thread = begin_part(part, TRACK_THREAD);
        write_number(part, THREAD_PID, pid);
        write_number(part, THREAD_TID, lane->thread->ordinal ? lane->thread->id : pid);
        write_text(part, THREAD_NAME, name);
        end_part(part, thread);
    }
    return end_track(perfetto, track);
}

static uint64_t define_counter(void *context, const struct gt_counter_track *wanted)
{
    struct perfetto *perfetto = context;
    size_t track = begin_track(
        perfetto, wanted->type == GT_READING_TRACK ? 0 : perfetto->process_track, wanted->name);
    size_t counter = begin_part(&perfetto->part, TRACK_COUNTER);
    if (wanted->type == GT_BYTES_TRACK)
        write_number(&perfetto->part, COUNTER_UNIT, UNIT_BYTES);
    end_part(&perfetto->part, counter);
    return end_track(perfetto, track);
}

static inline __attribute__((always_inline)) char *annotate(char *at, enum key key, uint64_t value)
{
    char *body = open_message(at, EVENT_ANNOTATION, 1);
    return close_short(body, put_number(put_number(body, NOTE_KEY_ID, key), NOTE_UNSIGNED, value));
}

static char *annotate_word(char *at, enum key key, const char *word)
{
    char *body = open_message(at, EVENT_ANNOTATION, 1);
    return close_short(
        body, put_bytes(put_number(body, NOTE_KEY_ID, key), NOTE_TEXT, word, strlen(word)));
}

static char *annotate_kernel(char *at, const struct gt_event *event)
{
    const struct gt_kernel *kernel = event->kernel;
    at = annotate_word(at, AGENT, event->agent->tag);
    at = annotate_word(at, AGENT_TYPE, event->agent->type);
    at = annotate(at, QUEUE, GT_MAX(kernel->work.queue, 1) - 1);
    at = annotate(at, KERNEL_ID, event->kernel_id);
    at = annotate(at, SCRATCH, kernel->scratch_bytes);
    at = annotate(at, LDS, kernel->shared_bytes);
    at = annotate(at, VGPRS, event->symbol->registers);
    at = annotate(at, ACCUMULATION_VGPRS, event->symbol->accumulation_registers);
    at = annotate(at, SGPRS, event->symbol->scalar_registers);
    at = annotate(at, WORKGROUP, gt_workgroup_size(kernel));
    at = annotate(at, GRID, gt_grid_size(kernel));
    return annotate(at, STREAM, kernel->work.stream);
}

static char *annotate_event(char *at, const struct gt_event *event)
{
    const struct gt_record *record = event->record;
    at = annotate(annotate(at, BEGIN, record->begin), END, record->end);
    at = annotate(annotate(at, DELTA, record->end - record->begin), TID, record->thread);
    at = annotate(annotate(at, KIND, event->kind), CORRELATION, event->correlation);
    if (event->domain == GT_KERNEL_DOMAIN)
        return annotate_kernel(at, event);
    at = annotate(at, OPERATION, event->operation);
    if (event->domain != GT_COPY_DOMAIN)
        return annotate(at, ANCESTOR, event->ancestor);
    at = annotate_word(annotate_word(at, SOURCE, event->source->tag), TARGET, event->target->tag);
    return annotate(annotate(at, COPY_BYTES, event->copy->bytes), STREAM, event->work->stream);
}

static void write_annotation(struct gt_output *part, const struct gt_detail *detail)
{
    size_t annotation = begin_part(part, EVENT_ANNOTATION);
    write_text(part, NOTE_KEY, detail->key);
    if (detail->text)
        write_text(part, NOTE_TEXT, detail->text);
    else
        write_number(part, NOTE_SIGNED, (uint64_t)detail->number);
    end_part(part, annotation);
}

/* Arguments have a prefix, since they may be called "kind" too. */
static void write_extras(struct perfetto *perfetto, const struct gt_event *event)
{
    struct gt_details details;
    const struct gt_argument *arguments;
    gt_find_details(perfetto->job, event, &details);
    for (size_t i = 0; i < details.count; i++)
        write_annotation(&perfetto->part, &details.items[i]);
    for (size_t i = 0, count = gt_find_arguments(perfetto->job, event, &arguments); i < count;
         i++) {
        char key[128];
        snprintf(key, sizeof key, "arg_%s", arguments[i].name);
        write_annotation(&perfetto->part, &(struct gt_detail){key, arguments[i].value, 0});
    }
}

/* Slices with the same flow are joined by arrows, in the order of their starts. */
static char *put_flow(char *at, const struct gt_job *job, const struct gt_event *event)
{
    const struct gt_record *record = event->record;
    uint64_t call = record->kind == GT_COLLECTIVE ? event->collective->call : event->correlation;
    if (record->kind == GT_RANGE || !call)
        return at;
    return put_fixed(at, EVENT_FLOW, gt_flow_id(job, call));
}

static inline char *put_packet_start(char *at, uint64_t time)
{
    return put_number(put_number(at, PACKET_TIME, time), PACKET_SEQUENCE, SEQUENCE);
}

static inline char *put_short_event(char *at, uint64_t time, unsigned type, uint64_t track,
                                    double value)
{
    char *packet = open_message(at, TRACE_PACKET, 1);
    char *body = open_message(put_packet_start(packet, time), PACKET_EVENT, 1);
    at = put_number(put_number(body, EVENT_TYPE, type), EVENT_TRACK, track);
    if (type == COUNTER) {
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        at = put_fixed(at, EVENT_REAL, bits);
    }
    return close_short(packet, close_short(body, at));
}

/* The trace processor sorts by time, so a slice's end may come right after its beginning. */
static void draw_slice(void *context, const struct gt_event *event, uint64_t lane)
{
    struct perfetto *perfetto = context;
    struct gt_output *part = &perfetto->part;
    struct gt_name *name = event->name;
    if (GT_UNLIKELY(!name->number)) {
        name->number = ++perfetto->names;
        intern(part, INTERNED_NAME, name->number, name->total->name, name->total->size);
        write_packet(perfetto, NEEDS_STATE);
    }
    write_extras(perfetto, event);
    bool is_mark = event->domain == GT_MARKER_DOMAIN && event->record->type == GT_MARK;
    char *packet =
        open_message(gt_room(&perfetto->out, part_size(part)), TRACE_PACKET, LONG_LENGTH);
    char *at =
        put_number(put_packet_start(packet, event->record->begin), PACKET_FLAGS, NEEDS_STATE);
    char *body = open_message(at, PACKET_EVENT, LONG_LENGTH);
    at = put_number(put_number(body, EVENT_TYPE, is_mark ? INSTANT : SLICE_BEGIN), EVENT_TRACK,
                    lane);
    at = put_number(put_number(at, EVENT_CATEGORY, event->domain + 1), EVENT_NAME_ID, name->number);
    at = annotate_event(put_flow(at, perfetto->job, event), event);
    if (part_size(part))
        at = mempcpy(at, part->start, part_size(part));
    part->at = part->start;
    at = close_long(packet, close_long(body, at));
    perfetto->out.at = is_mark ? at : put_short_event(at, event->record->end, SLICE_END, lane, 0);
}

static void draw_value(void *context, const struct gt_counter_track *counter, uint64_t time,
                       double value)
{
    struct gt_output *out = &((struct perfetto *)context)->out;
    out->at = put_short_event(gt_room(out, 0), time, COUNTER, counter->number, value);
}

static void draw_loss(void *context, const struct gt_loss *loss, const char *name)
{
    struct perfetto *perfetto = context;
    struct gt_output *part = &perfetto->part;
    if (!perfetto->loss_track)
        perfetto->loss_track = end_track(perfetto, begin_track(perfetto, 0, "LOST"));
    write_number(part, PACKET_TIME, loss->record.begin);
    size_t event = begin_part(part, PACKET_EVENT);
    write_number(part, EVENT_TYPE, INSTANT);
    write_number(part, EVENT_TRACK, perfetto->loss_track);
    write_text(part, EVENT_NAME, name);
    part->at = annotate(annotate(gt_room(part, 0), LOST, loss->count), END, loss->record.end);
    end_part(part, event);
    write_packet(perfetto, NEEDS_STATE);
}

static void write_perfetto(struct gt_job *job)
{
    static const struct gt_painter painter = {
        begin_process, define_lane, define_counter,          draw_slice,
        draw_value,    draw_loss,   .has_queue_tracks = true};
    struct perfetto perfetto = {.job = job};
    gt_output_open(&perfetto.out, job, job->name);
    write_vocabulary(&perfetto);
    gt_paint_timeline(job, &painter, &perfetto);
    gt_output_close(&perfetto.part);
    gt_output_close(&perfetto.out);
}

const struct gt_exporter gt_perfetto_exporter = {.destination = GT_TO_STREAM,
                                                 .write = write_perfetto};
