/* Opens the files of a trace and takes stock of them. */
#include "trace/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

/* Zero is no key for a map. */
#define LAYOUT_KEY(hash) ((uint64_t)(hash) + 1)

bool gt_trace_unpack(struct gt_trace *trace, struct gt_trace_chunk *chunk)
{
    if (chunk->condition == GT_DAMAGED)
        return false;
    bool intact = gt_unpack(&trace->unpacker, trace->files.items[chunk->file].fd, &chunk->placed);
    chunk->condition = intact ? GT_INTACT : GT_DAMAGED;
    trace->status.damaged_chunks += !intact;
    return intact;
}

static void name_unknown_losses(struct gt_rows *rows)
{
    for (size_t row = 0; row < gt_row_count(rows, GT_LOSS); row++) {
        struct gt_record *loss = gt_row_at(rows, GT_LOSS, row);
        if (loss->type >= GT_LOSS_TYPE_COUNT)
            loss->type = GT_LOST_NOT_UNDERSTOOD;
    }
}

bool gt_trace_decode(struct gt_trace *trace, struct gt_trace_chunk *chunk, struct gt_rows *rows,
                     gt_reference_fn *refer)
{
    if (!gt_trace_unpack(trace, chunk))
        return false;
    if (gt_decode(&trace->columns, chunk->layout, &trace->unpacker.payload,
                  chunk->placed.header.rows, rows, refer, &trace->files.items[chunk->file])) {
        if (chunk->layout->kind == GT_LOSS)
            name_unknown_losses(rows);
        return true;
    }
    chunk->condition = GT_DAMAGED;
    trace->status.damaged_chunks++;
    return false;
}

static const struct gt_layout *find_layout(const struct gt_trace *trace, uint32_t hash)
{
    for (enum gt_kind kind = GT_STRING; kind < GT_FIRST_RING_ONLY; kind++)
        if (gt_current_layout(kind)->hash == hash)
            return gt_current_layout(kind);
    return gt_map_pointer(&trace->layouts, LAYOUT_KEY(hash));
}

static void load_layouts(struct gt_trace *trace, struct gt_trace_chunk *segment)
{
    enum { MOST_LAYOUTS = 4096 };
    if (segment->condition != GT_UNREAD || !gt_trace_unpack(trace, segment))
        return;
    const char *line = (const char *)trace->unpacker.payload.items;
    const char *end = line + trace->unpacker.payload.count, *feed;
    for (; (feed = memchr(line, '\n', (size_t)(end - line))); line = feed + 1) {
        struct gt_layout layout = gt_parse_layout(line, (size_t)(feed - line));
        if (!find_layout(trace, layout.hash) && trace->layouts.count < MOST_LAYOUTS)
            gt_map_entry(&trace->layouts, LAYOUT_KEY(layout.hash))->pointer =
                memcpy(gt_zeroed(1, sizeof layout), &layout, sizeof layout);
    }
}

/* Rows of a kind that a later release added are passed over. */
static void assign_layouts(struct gt_trace *trace, size_t first_chunk)
{
    struct gt_trace_chunk *segment = NULL;
    for (size_t i = first_chunk; i < trace->chunks.count; i++) {
        struct gt_trace_chunk *chunk = &trace->chunks.items[i];
        const struct gt_chunk *header = &chunk->placed.header;
        if (header->type == GT_CHUNK_SEGMENT) {
            trace->status.trimmed_files += i == first_chunk && header->rows;
            segment = chunk;
        }
        if (header->type != GT_CHUNK_ROWS)
            continue;
        if (segment && !find_layout(trace, header->layout))
            load_layouts(trace, segment);
        const struct gt_layout *layout = find_layout(trace, header->layout);
        chunk->layout = layout && layout->kind ? layout : NULL;
        trace->status.damaged_chunks += !layout;
    }
}

/* Takes the descriptor. */
static bool add_file(struct gt_trace *trace, int fd, const char *path, struct gt_error *error)
{
    *GT_PUSH(&trace->files) = (struct gt_trace_file){.fd = fd};
    struct gt_chunk_list list;
    if (!gt_list_chunks_from(fd, path, trace->start.segment, trace->start.offset, &list, error))
        return false;
    size_t first_chunk = trace->chunks.count;
    for (size_t i = 0; i < list.chunks.count; i++)
        *GT_PUSH(&trace->chunks) = (struct gt_trace_chunk){
            .placed = list.chunks.items[i], .file = (uint32_t)trace->files.count - 1};
    free(list.chunks.items);
    trace->status.files++;
    trace->status.unclosed_files += !list.closed;
    trace->status.damaged_chunks += list.damaged;
    assign_layouts(trace, first_chunk);
    gt_definitions_load(trace, first_chunk);
    return true;
}

static int is_trace_name(const struct dirent *entry)
{
    return !fnmatch("*" GT_TRACE_SUFFIX, entry->d_name, FNM_PERIOD);
}

/* seen holds the inodes so far, so that a file that is named twice counts once. */
static bool add_named_file(struct gt_trace *trace, const char *path, struct gt_map *seen,
                           struct gt_error *error)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return gt_fail(error, "cannot open %s: %m", path);
    if (fstat(fd, &status) == 0 &&
        gt_map_entry(seen, (status.st_ino ^ status.st_dev << 44) << 1 | 1)->value++) {
        close(fd);
        return true;
    }
    return add_file(trace, fd, path, error);
}

/* A host that crashes can leave a file with nothing in it, which must not cost the other ranks. */
static bool add_member(struct gt_trace *trace, const char *path, bool is_alone, struct gt_map *seen,
                       struct gt_error *error)
{
    struct stat status;
    if (is_alone || stat(path, &status) || !S_ISREG(status.st_mode) ||
        status.st_size >= (off_t)sizeof(struct gt_file_header))
        return add_named_file(trace, path, seen, error);
    trace->status.files++;
    trace->status.unclosed_files++;
    return true;
}

static bool add_path(struct gt_trace *trace, const char *path, struct gt_map *seen,
                     struct gt_error *error)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_trace_name, versionsort);
    if (count < 0)
        return errno == ENOTDIR ? add_named_file(trace, path, seen, error)
                                : gt_fail(error, "cannot open %s: %m", path);
    bool added = count || gt_fail(error, "the folder %s has no *" GT_TRACE_SUFFIX " file", path);
    for (int i = 0; i < count; i++) {
        char *member = gt_format("%s/%s", path, entries[i]->d_name);
        added = added && add_member(trace, member, count == 1, seen, error);
        free(member);
        free(entries[i]);
    }
    free(entries);
    return added;
}

static void read_states_and_losses(struct gt_trace *trace)
{
    trace->states = gt_zeroed(trace->definitions[GT_PROCESS].count, sizeof *trace->states);
    struct gt_selection selection = {.kinds = GT_BIT(GT_STATE) | GT_BIT(GT_LOSS)};
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);) {
        if (batch.kind == GT_STATE) {
            trace->states[batch.process] =
                *(const struct gt_state *)gt_row(&batch, batch.count - 1);
            continue;
        }
        trace->status.losses += batch.count;
        for (size_t row = 0; row < batch.count; row++)
            trace->status.lost += ((const struct gt_loss *)gt_row(&batch, row))->count;
    }
    gt_cursor_close(cursor);
    for (size_t process = 1; process < trace->definitions[GT_PROCESS].count; process++) {
        enum gt_state_type type = trace->states[process].record.type;
        trace->status.abrupt_ends += type == GT_KILLED || type == GT_VANISHED;
    }
}

static void find_spans(struct gt_trace *trace)
{
    trace->spans = gt_zeroed(trace->definitions[GT_PROCESS].count, sizeof *trace->spans);
    for (size_t i = 0; i < trace->chunks.count; i++) {
        struct gt_chunk_span *span = &trace->spans[trace->chunks.items[i].process];
        *span = (struct gt_chunk_span){span->end ? span->first : i, i + 1};
    }
}

static void count_rows(struct gt_trace *trace)
{
    struct gt_trace_status *status = &trace->status;
    status->begin = UINT64_MAX;
    for (size_t i = 0; i < trace->chunks.count; i++) {
        const struct gt_trace_chunk *chunk = &trace->chunks.items[i];
        const struct gt_chunk *header = &chunk->placed.header;
        enum gt_kind kind = chunk->layout ? chunk->layout->kind : GT_NO_KIND;
        if (gt_is_work(kind) && gt_is_last_snapshot(trace, chunk))
            status->unfinished += header->rows;
        if (kind < GT_FIRST_EVENT || header->snapshot)
            continue;
        status->rows[kind] += header->rows;
        if (gt_is_operation(kind) || kind == GT_SUMMARY || kind == GT_READING) {
            uint64_t shift = trace->files.items[chunk->file].shift;
            status->begin = GT_MIN(status->begin, header->begin + shift);
            status->end = GT_MAX(status->end, header->end + shift);
        }
    }
    status->begin = GT_MIN(status->begin, status->end);
}

static struct gt_trace *open_paths(const char *const *paths, size_t count, struct gt_bookmark start,
                                   struct gt_error *error)
{
    struct gt_trace *trace = gt_zeroed(1, sizeof *trace);
    trace->start = start;
    trace->status = (struct gt_trace_status){.losses = start.losses, .lost = start.lost};
    struct gt_map seen = {0};
    bool opened = true;
    gt_definitions_init(trace);
    for (size_t i = 0; opened && i < count; i++)
        opened = add_path(trace, paths[i], &seen, error);
    gt_map_free(&seen);
    if (opened && count && !trace->files.count)
        opened = gt_fail(error, "the files in %s are empty or end inside their headers", paths[0]);
    if (!opened) {
        gt_trace_close(trace);
        return NULL;
    }
    find_spans(trace);
    gt_align_hosts(trace);
    read_states_and_losses(trace);
    count_rows(trace);
    return trace;
}

struct gt_trace *gt_trace_open(const char *const *paths, size_t count, struct gt_error *error)
{
    return open_paths(paths, count, (struct gt_bookmark){0}, error);
}

struct gt_trace *gt_trace_open_from(const char *path, struct gt_bookmark start,
                                    struct gt_error *error)
{
    return open_paths(&path, 1, start, error);
}

struct gt_bookmark gt_trace_bookmark(struct gt_trace *trace, uint64_t time)
{
    struct gt_bookmark found = trace->start, here = found;
    struct gt_rows rows = {0};
    for (size_t i = 0; i < trace->chunks.count; i++) {
        struct gt_trace_chunk *chunk = &trace->chunks.items[i];
        enum gt_kind kind = chunk->layout ? chunk->layout->kind : GT_NO_KIND;
        if (kind >= GT_FIRST_EVENT && chunk->placed.header.end >= time)
            break;
        if (chunk->placed.header.type == GT_CHUNK_SEGMENT) {
            here.segment = chunk->placed.header.rows;
            here.offset = chunk->placed.offset;
            found = here;
        }
        if (kind != GT_LOSS || !gt_trace_decode(trace, chunk, &rows, gt_index_of))
            continue;
        here.losses += chunk->placed.header.rows;
        for (size_t row = 0; row < chunk->placed.header.rows; row++)
            here.lost += ((const struct gt_loss *)gt_row_at(&rows, GT_LOSS, row))->count;
    }
    gt_rows_free(&rows);
    return found;
}

void gt_trace_close(struct gt_trace *trace)
{
    for (size_t i = 0; i < trace->files.count; i++) {
        close(trace->files.items[i].fd);
        gt_map_free(&trace->files.items[i].indexes);
    }
    gt_map_free_pointers(&trace->layouts);
    gt_definitions_free(trace);
    gt_unpacker_free(&trace->unpacker);
    gt_columns_free(&trace->columns);
    free(trace->files.items);
    free(trace->chunks.items);
    free(trace->states);
    free(trace->spans);
    free(trace);
}

const struct gt_trace_status *gt_trace_status(const struct gt_trace *trace)
{
    return &trace->status;
}

void gt_trace_verify(struct gt_trace *trace)
{
    for (size_t i = 0; i < trace->chunks.count; i++)
        if (trace->chunks.items[i].condition == GT_UNREAD)
            gt_trace_unpack(trace, &trace->chunks.items[i]);
}

bool gt_trace_complete(const struct gt_trace *trace)
{
    const struct gt_trace_status *status = &trace->status;
    return !status->unclosed_files && !status->damaged_chunks && !status->abrupt_ends &&
           !status->losses && !status->unfinished;
}

const struct gt_state *gt_process_state(const struct gt_trace *trace, uint32_t process)
{
    return &trace->states[process];
}
