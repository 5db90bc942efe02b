/* synthesize TRACE: writes a trace from lines of JSON with "kind" and any fields of fields.c.
 *
 * - A definition has the "id" by which later lines refer to it, from 1 and rising. A reference may
 *   also be a text, which defines it; a call's or collective's function is its "name" (with "api").
 * - "process" is the id of a process; "text" is the text, or "hex" its bytes.
 * - "unfinished": true puts an event in snapshot 1, for which a state needs "id": 1.
 * - {"kind": "unclosed"} leaves the file without its end.
 *
 * synthesize TRACE EVENTS [KERNELS [RANK]]: a launch-bound run of about this many events, with
 * KERNELS distinct kernels: steps of 100 launches, a copy, a wait and a range, with noisy times. */
#include "trace/writer.h"

#include <fcntl.h>
#include <json-c/json.h>
#include <stdio.h>

enum { FIRST_NAMED_FUNCTION = 40000, FIRST_GIVEN_ID = 1 << 24 };

static struct gt_writer writer;
static struct gt_rows rows[GT_FIRST_RING_ONLY];
static uint32_t rows_process, rows_snapshot, next_id = 1;

static void flush(void)
{
    for (enum gt_kind kind = GT_FIRST_EVENT; kind < GT_FIRST_RING_ONLY; kind++)
        gt_writer_write(&writer, rows_process, kind, &rows[kind], rows_snapshot);
}

static void add(uint32_t process, const struct gt_record *record, const void *text)
{
    uint32_t snapshot = record->flags & GT_UNFINISHED ? 1 : 0;
    if (record->kind < GT_FIRST_EVENT) {
        gt_writer_define(&writer, record, text);
        return;
    }
    if (process != rows_process || snapshot != rows_snapshot)
        flush();
    rows_process = process;
    rows_snapshot = snapshot;
    gt_writer_add(&writer, process, &rows[record->kind], record, text, snapshot);
    if (gt_writer_segment_is_due(&writer, 0))
        gt_writer_end_segment(&writer);
}

/* These take low ids, so that they come before the definitions that name them. */
static uint32_t define_text(enum gt_kind kind, uint16_t type, const char *text)
{
    static json_object *known;
    known = known ? known : json_object_new_object();
    char *key = gt_format("%d %d %s", kind, type, text);
    uint32_t id = (uint32_t)json_object_get_int(json_object_object_get(known, key));
    if (!id) {
        struct gt_kernel any = {
            .work.record = {
                .kind = kind, .type = type, .id = id = next_id++, .size = (uint32_t)strlen(text)}};
        add(0, &any.work.record, text);
        json_object_object_add(known, key, json_object_new_int((int)id));
    }
    free(key);
    return id;
}

static uint64_t given_id(json_object *value, enum gt_kind kind)
{
    uint64_t id = json_object_get_uint64(value);
    return id ? id + (kind == GT_FUNCTION ? FIRST_NAMED_FUNCTION : FIRST_GIVEN_ID) : 0;
}

static void read_field(json_object *line, void *record, const struct gt_field *field)
{
    bool is_function = field->refers_to == GT_FUNCTION;
    json_object *value = is_function ? json_object_object_get(line, "name") : NULL;
    json_object *api = is_function ? json_object_object_get(line, "api") : NULL;
    value = value ? value : json_object_object_get(line, field->name);
    if (!value)
        return;
    uint16_t type = !is_function ? 0 : api ? (uint16_t)json_object_get_int(api) : GT_API_HIP;
    if (field->refers_to && json_object_is_type(value, json_type_string))
        gt_field_set(record, field,
                     define_text(field->refers_to, type, json_object_get_string(value)));
    else if (field->refers_to)
        gt_field_set(record, field, given_id(value, field->refers_to));
    else
        gt_field_set(record, field,
                     field->is_signed ? (uint64_t)json_object_get_int64(value)
                                      : json_object_get_uint64(value));
}

static void add_line(json_object *line, enum gt_kind kind)
{
    struct gt_kernel any = {.work.record.kind = kind};
    struct gt_record *record = &any.work.record;
    if (kind == GT_PROCESS)
        ((struct gt_process *)record)->rank = -1;
    for (size_t i = 0; i < gt_kinds[kind].field_count; i++)
        read_field(line, record, &gt_kinds[kind].fields[i]);
    if (kind < GT_FIRST_EVENT)
        record->id = given_id(json_object_object_get(line, "id"), kind);
    if (json_object_get_boolean(json_object_object_get(line, "unfinished")))
        record->flags |= GT_UNFINISHED;
    record->end = GT_MAX(record->end, record->begin);
    gt_buffer text = {0};
    json_object *plain = json_object_object_get(line, "text");
    gt_append(&text, json_object_get_string(plain), (size_t)json_object_get_string_len(plain));
    for (const char *hex = json_object_get_string(json_object_object_get(line, "hex")); hex && *hex;
         hex += 2)
        *GT_PUSH(&text) = (uint8_t)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    record->size = (uint32_t)text.count;
    add((uint32_t)given_id(json_object_object_get(line, "process"), GT_PROCESS), record,
        text.items);
    free(text.items);
}

static bool add_lines(void)
{
    bool closes = true;
    char *text = NULL;
    for (size_t capacity = 0; getline(&text, &capacity, stdin) > 0;) {
        json_object *line = json_tokener_parse(text);
        const char *name = json_object_get_string(json_object_object_get(line, "kind"));
        enum gt_kind kind = name ? gt_parse_layout(name, strlen(name)).kind : GT_NO_KIND;
        if (kind) {
            add_line(line, kind);
        } else if (name && !strcmp(name, "unclosed")) {
            closes = false;
        } else {
            fprintf(stderr, "bad line: %s", text);
            exit(1);
        }
        json_object_put(line);
    }
    free(text);
    return closes;
}

static uint64_t noise(uint64_t limit)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (state >> 33) % limit;
}

struct bulk {
    uint32_t process, device;
    uint64_t now, gpu_now, id;
};

static struct gt_work add_call(struct bulk *bulk, uint32_t function, uint64_t least_ns,
                               uint64_t work_ns)
{
    struct gt_record call = {
        .kind = GT_CALL, .type = (uint16_t)function, .thread = 100, .id = ++bulk->id};
    call.begin = bulk->now + 100 + noise(200);
    bulk->now = call.end = call.begin + least_ns + noise(1000);
    add(bulk->process, &call, NULL);
    uint64_t begin = GT_MAX(bulk->gpu_now, bulk->now) + 500 + noise(500);
    if (work_ns)
        bulk->gpu_now = begin + work_ns;
    return (struct gt_work){.record = {.thread = 100, .begin = begin, .end = bulk->gpu_now},
                            .call = call.id,
                            .launched = call.begin,
                            .device = bulk->device,
                            .stream = 1,
                            .queue = 1};
}

static void add_bulk(uint64_t events, uint32_t kernels, int32_t rank)
{
    enum { LAUNCHES = 100, EVENTS_PER_STEP = 2 * LAUNCHES + 4 };
    uint32_t launch = define_text(GT_FUNCTION, GT_API_HIP, "hipLaunchKernel"),
             transfer = define_text(GT_FUNCTION, GT_API_HIP, "hipMemcpyAsync"),
             wait = define_text(GT_FUNCTION, GT_API_HIP, "hipStreamSynchronize"),
             scope = define_text(GT_SCOPE, 0, "step");
    char *host = gt_format("node%d", GT_MAX(rank, 0) / 8),
         *pci = gt_format("0000:1%d:00.0", GT_MAX(rank, 0) % 8);
    struct gt_process process = {.record = {.kind = GT_PROCESS, .size = 5},
                                 .pid = 100,
                                 .rank = rank,
                                 .capture = GT_CAPTURE_ALL,
                                 .host = define_text(GT_STRING, 0, host)};
    struct gt_device device = {.record = {.kind = GT_DEVICE, .type = GT_API_HIP, .size = 6},
                               .identity = define_text(GT_STRING, 0, pci)};
    free(host);
    free(pci);
    struct bulk bulk = {.process = next_id++, .device = next_id++, .now = GT_SECOND};
    process.record.id = device.process = bulk.process;
    device.record.id = bulk.device;
    add(0, &process.record, "bulk");
    add(0, &device.record, "gfx90a");
    uint32_t first_symbol = next_id;
    for (uint32_t i = 0; i < kernels; i++) {
        char *name = gt_format("_Z6kernelILi%uEEvPKfPfi", i);
        define_text(GT_SYMBOL, 0, name);
        free(name);
    }
    for (uint64_t step = 0; step * EVENTS_PER_STEP < events; step++) {
        struct gt_range range = {.record = {.kind = GT_RANGE,
                                            .thread = 100,
                                            .begin = bulk.now,
                                            .id = ++bulk.id,
                                            .size = 4},
                                 .api = GT_API_ROCTX};
        for (uint32_t i = 0; i < LAUNCHES; i++) {
            uint32_t which = (uint32_t)((step * LAUNCHES + i) % kernels);
            struct gt_kernel kernel = {
                add_call(&bulk, launch, 2000, 1000 + which % 7 * 500 + noise(200)),
                {(uint64_t)256 * (which % 5 + 1), 1, 1},
                {256, 1, 1},
                first_symbol + which,
                0,
                0};
            kernel.work.record.kind = GT_KERNEL;
            kernel.work.range = range.record.id;
            kernel.work.scope = scope;
            add(bulk.process, &kernel.work.record, NULL);
        }
        struct gt_copy copy = {
            .work = add_call(&bulk, transfer, 3000, 2000), .bytes = 4096, .source = bulk.device};
        copy.work.record.kind = GT_COPY;
        copy.work.record.type = GT_DEVICE_TO_HOST;
        add(bulk.process, &copy.work.record, NULL);
        add_call(&bulk, wait, bulk.gpu_now - bulk.now, 0);
        range.record.end = bulk.now;
        add(bulk.process, &range.record, "step");
    }
    add(bulk.process,
        &(struct gt_state){
            .record = {.kind = GT_STATE, .type = GT_EXITED, .begin = bulk.now, .end = bulk.now}}
             .record,
        NULL);
}

int main(int count, char **arguments)
{
    struct gt_error error = {"usage: synthesize TRACE [EVENTS [KERNELS [RANK]]]"};
    if (count < 2 ||
        !gt_file_open(&writer.file, open(arguments[1], O_RDWR | O_CREAT | O_TRUNC, 0666), 0,
                      &error)) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    bool closes = count > 2 || add_lines();
    if (count > 2)
        add_bulk(strtoull(arguments[2], NULL, 10),
                 count > 3 ? (uint32_t)strtoul(arguments[3], NULL, 10) : 50,
                 count > 4 ? (int32_t)strtol(arguments[4], NULL, 10) : -1);
    flush();
    gt_writer_flush_definitions(&writer);
    if (closes)
        gt_writer_close(&writer, 0);
    return writer.file.failure != 0;
}
