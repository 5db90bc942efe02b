/* An OTF2 archive of Enter and Leave events. libotf2 holds megabytes and a descriptor for each
 * location that is being written, so slices are sorted by location first, on disk if need be. */
#include "export/lanes.h"

#if GT_HAVE_OTF2

#include "support/text.h"

#include <otf2/otf2.h>
#include <string.h>

enum {
    EVENT_CHUNK = 256 << 10,
    DEFINITION_CHUNK = 1 << 20,
    LONGEST_STRING = DEFINITION_CHUNK / 8, /* before escapes: a string has to fit in a chunk */
    MOST_HELD_SLICES = 1 << 18,
    CATEGORY_ATTRIBUTE = 0,
    ROOT_NODE = 0,
};
static const char ENDING[] = ".otf2";

struct slice {
    uint64_t begin, end;
    uint32_t region, domain;
};

typedef GT_ARRAY(struct slice) slices;

struct extent {
    off_t offset;
    size_t count;
};

struct location {
    OTF2_StringRef name;
    OTF2_LocationType type;
    OTF2_LocationGroupRef group;
    slices held;
    GT_ARRAY(struct extent) spilled;
};

struct otf2 {
    struct gt_job *job;
    OTF2_Archive *archive;
    OTF2_GlobalDefWriter *definitions;
    OTF2_AttributeList *attributes;
    OTF2_StringRef empty, categories[GT_DOMAIN_COUNT];
    uint32_t strings, regions, groups;
    uint64_t locations_written, begin, end;
    struct gt_map host_nodes;

    /* Of the subject. */
    struct gt_lanes lanes;
    GT_ARRAY(struct location) locations;
    OTF2_LocationGroupRef process_group; /* its agents' groups follow */
    size_t held;
    FILE *spill;
};

/* Every failure of libotf2 comes through here, so what its functions return need not be checked. */
static OTF2_ErrorCode on_error(void *context, const char *file, uint64_t line, const char *function,
                               OTF2_ErrorCode code, const char *format, va_list arguments)
{
    struct gt_job *job = context;
    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (code != OTF2_WARNING && code != OTF2_DEPRECATED)
        gt_job_fail(job, "cannot write %s: %s", job->path, OTF2_Error_GetDescription(code));
    return code;
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *writer, bool final)
{
    (void)context, (void)type, (void)location, (void)writer, (void) final;
    return OTF2_FLUSH;
}

/* A writer that is refused a second chunk writes out its first. */
static void *give_one_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location,
                            void **chunk, uint64_t size)
{
    (void)context, (void)type, (void)location;
    return *chunk ? NULL : (*chunk = gt_allocated(malloc(size)));
}

static void free_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool final)
{
    (void)context, (void)type, (void)location, (void) final;
    free(*chunk);
    *chunk = NULL;
}

static OTF2_StringRef define_bytes(struct otf2 *otf2, const char *bytes, size_t size)
{
    char *valid = gt_utf8(bytes, GT_MIN(size, LONGEST_STRING));
    char *text = gt_format("%s%s", valid, size > LONGEST_STRING ? "[cut]" : "");
    OTF2_GlobalDefWriter_WriteString(otf2->definitions, otf2->strings, text);
    free(text);
    free(valid);
    return otf2->strings++;
}

static OTF2_StringRef define_text(struct otf2 *otf2, const char *text)
{
    return define_bytes(otf2, text, strlen(text));
}

static OTF2_Paradigm paradigm(const struct otf2 *otf2, const struct gt_event *event)
{
    const struct gt_subject *subject = &otf2->job->subject;
    if (event->domain == GT_MARKER_DOMAIN)
        return OTF2_PARADIGM_USER;
    enum gt_api api = subject->agents.list.items[subject->agents.list.count - 1].api;
    if (event->kind >= GT_SDK_CUDA_RUNTIME)
        return event->kind == GT_SDK_OPENCL ? OTF2_PARADIGM_OPENCL : OTF2_PARADIGM_CUDA;
    if (!(GT_CALL_DOMAINS & GT_BIT(event->domain)) && api >= GT_API_CUDA_RUNTIME)
        return api == GT_API_OPENCL ? OTF2_PARADIGM_OPENCL : OTF2_PARADIGM_CUDA;
    return OTF2_PARADIGM_HIP;
}

static uint64_t define_region(struct otf2 *otf2, const struct gt_event *event)
{
    OTF2_RegionRole role = OTF2_REGION_ROLE_FUNCTION;
    if (event->domain == GT_COPY_DOMAIN)
        role = OTF2_REGION_ROLE_DATA_TRANSFER;
    else if (GT_MEMORY_DOMAINS & GT_BIT(event->domain))
        role = OTF2_REGION_ROLE_ALLOCATE;
    OTF2_StringRef name = define_bytes(otf2, event->name->total->name, event->name->total->size);
    OTF2_GlobalDefWriter_WriteRegion(otf2->definitions, otf2->regions, name, name, otf2->empty,
                                     role, paradigm(otf2, event), OTF2_REGION_FLAG_NONE,
                                     otf2->empty, 0, 0);
    return ++otf2->regions;
}

static char *location_name(const struct gt_track *track)
{
    const struct gt_agent *agent = track->agent;
    uint32_t thread = track->thread->id;
    switch (track->type) {
    case GT_THREAD_TRACK: return gt_format("Thread %u", thread);
    case GT_SPAN_TRACK: return gt_format("Thread %u, Ranges", thread);
    case GT_COPY_TRACK:
        return gt_format("Thread %u, Copy to %s %s", thread, agent->type, agent->tag);
    case GT_MEMORY_TRACK:
        return gt_format("Thread %u, Memory Operation at %s %s", thread, agent->type, agent->tag);
    default:
        return gt_format("Thread %u, Compute on %s %s, %s %u", thread, agent->type, agent->tag,
                         track->type == GT_QUEUE_TRACK ? "Queue" : "Stream",
                         track->number - (track->type == GT_QUEUE_TRACK));
    }
}

static uint64_t add_location(struct otf2 *otf2, const struct gt_track *track)
{
    char *name = location_name(track);
    *GT_PUSH(&otf2->locations) = (struct location){
        .name = define_text(otf2, name),
        .type =
            track->agent ? OTF2_LOCATION_TYPE_ACCELERATOR_STREAM : OTF2_LOCATION_TYPE_CPU_THREAD,
        .group = otf2->process_group + (track->agent ? track->agent->position + 1 : 0)};
    free(name);
    return otf2->locations.count;
}

static struct gt_track track_of(const struct gt_event *event)
{
    if (GT_THREAD_DOMAINS & GT_BIT(event->domain))
        return gt_host_track(event);
    if (event->domain == GT_COPY_DOMAIN)
        return (struct gt_track){GT_COPY_TRACK, event->target, event->thread, 0};
    if (event->domain != GT_KERNEL_DOMAIN)
        return (struct gt_track){GT_MEMORY_TRACK, event->agent, event->thread, 0};
    uint32_t queue = event->work->queue;
    return (struct gt_track){queue ? GT_QUEUE_TRACK : GT_STREAM_TRACK, event->agent, event->thread,
                             queue ? queue : event->work->stream};
}

static void spill(struct otf2 *otf2)
{
    if (!otf2->spill && !(otf2->spill = gt_scratch_file(otf2->job)))
        return;
    for (size_t i = 0; i < otf2->locations.count; i++) {
        struct location *location = &otf2->locations.items[i];
        size_t count = location->held.count;
        if (!count)
            continue;
        *GT_PUSH(&location->spilled) = (struct extent){ftello(otf2->spill), count};
        if (fwrite(location->held.items, sizeof(struct slice), count, otf2->spill) != count)
            gt_job_fail(otf2->job, "cannot write a temporary file for %s: %m", otf2->job->path);
        free(location->held.items);
        location->held = (slices){0};
    }
    otf2->held = 0;
}

static void hold_slice(void *context, const struct gt_event *event)
{
    struct otf2 *otf2 = context;
    const struct gt_record *record = event->record;
    struct gt_track track = track_of(event);
    struct gt_lane *lane = gt_find_lane(&otf2->lanes, &track, record);
    if (!lane->number)
        lane->number = add_location(otf2, &track);
    if (!event->name->number)
        event->name->number = define_region(otf2, event);
    *GT_PUSH(&otf2->locations.items[lane->number - 1].held) = (struct slice){
        record->begin, record->end, (uint32_t)event->name->number - 1, event->domain};
    otf2->begin = GT_MIN(otf2->begin, record->begin);
    otf2->end = GT_MAX(otf2->end, record->end);
    if (++otf2->held >= MOST_HELD_SLICES)
        spill(otf2);
}

static void leave_until(OTF2_EvtWriter *writer, slices *open, uint64_t time)
{
    for (; open->count && open->items[open->count - 1].end <= time; open->count--) {
        const struct slice *top = &open->items[open->count - 1];
        OTF2_EvtWriter_Leave(writer, NULL, top->end, top->region);
    }
}

static void write_slices(struct otf2 *otf2, OTF2_EvtWriter *writer, slices *open,
                         const slices *next)
{
    for (size_t i = 0; i < next->count && !otf2->job->failed; i++) {
        const struct slice *slice = &next->items[i];
        leave_until(writer, open, slice->begin);
        OTF2_AttributeList_AddStringRef(otf2->attributes, CATEGORY_ATTRIBUTE,
                                        otf2->categories[slice->domain]);
        OTF2_EvtWriter_Enter(writer, otf2->attributes, slice->begin, slice->region);
        *GT_PUSH(open) = *slice;
    }
}

static void write_location(struct otf2 *otf2, const struct location *location)
{
    struct gt_job *job = otf2->job;
    OTF2_LocationRef id = otf2->locations_written++;
    OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(otf2->archive, id);
    slices open = {0}, read = {0};
    uint64_t count = location->held.count;
    for (size_t i = 0; i < location->spilled.count && gt_job_goes_on(job); i++) {
        const struct extent *extent = &location->spilled.items[i];
        GT_RESERVE(&read, extent->count);
        count += read.count = extent->count;
        if (fseeko(otf2->spill, extent->offset, SEEK_SET) ||
            fread(read.items, sizeof *read.items, read.count, otf2->spill) != read.count)
            gt_job_fail(job, "cannot read a temporary file for %s: %m", job->path);
        write_slices(otf2, writer, &open, &read);
    }
    write_slices(otf2, writer, &open, &location->held);
    if (!job->failed) {
        leave_until(writer, &open, UINT64_MAX);
        OTF2_Archive_CloseEvtWriter(otf2->archive, writer);
        OTF2_Archive_CloseDefWriter(otf2->archive, OTF2_Archive_GetDefWriter(otf2->archive, id));
        OTF2_GlobalDefWriter_WriteLocation(otf2->definitions, id, location->name, location->type,
                                           2 * count, location->group);
    }
    free(open.items);
    free(read.items);
}

static void define_groups(struct otf2 *otf2)
{
    const struct gt_subject *subject = &otf2->job->subject;
    struct gt_map_entry *node =
        gt_map_entry(&otf2->host_nodes, (uint64_t)subject->process->host + 1);
    if (!node->value) {
        node->value = otf2->host_nodes.count;
        OTF2_StringRef name = define_text(otf2, subject->host), type = define_text(otf2, "node");
        OTF2_GlobalDefWriter_WriteSystemTreeNode(otf2->definitions, node->value, name, type,
                                                 ROOT_NODE);
    }
    char *title = gt_subject_title(otf2->job);
    otf2->process_group = otf2->groups++;
    OTF2_GlobalDefWriter_WriteLocationGroup(
        otf2->definitions, otf2->process_group, define_text(otf2, title),
        OTF2_LOCATION_GROUP_TYPE_PROCESS, node->value, OTF2_UNDEFINED_LOCATION_GROUP);
    free(title);
    for (size_t i = 0; i < subject->agents.list.count; i++)
        OTF2_GlobalDefWriter_WriteLocationGroup(
            otf2->definitions, otf2->groups++,
            define_text(otf2, subject->agents.list.items[i].name),
            OTF2_LOCATION_GROUP_TYPE_ACCELERATOR, node->value, otf2->process_group);
}

static void write_process(struct otf2 *otf2)
{
    static const uint64_t walks[] = {GT_THREAD_DOMAINS, GT_MEMORY_DOMAINS, GT_BIT(GT_KERNEL_DOMAIN),
                                     GT_BIT(GT_COPY_DOMAIN)};
    define_groups(otf2);
    for (size_t i = 0; i < GT_COUNT(walks); i++)
        gt_walk(otf2->job, walks[i], 0, hold_slice, otf2);
    for (size_t i = 0; i < otf2->locations.count; i++) {
        struct location *location = &otf2->locations.items[i];
        if (gt_job_goes_on(otf2->job))
            write_location(otf2, location);
        free(location->held.items);
        free(location->spilled.items);
    }
    gt_free_lanes(&otf2->lanes);
    if (otf2->spill)
        fclose(otf2->spill);
    otf2->spill = NULL;
    otf2->locations.count = otf2->held = 0;
}

static void open_archive(struct otf2 *otf2)
{
    static const char *const endings[] = {"/", ".def", ENDING};
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    static const OTF2_MemoryCallbacks memory = {give_one_chunk, free_chunk};
    struct gt_job *job = otf2->job;
    const char *dot = strrchr(job->name, '.');
    bool has_ending = dot && dot > job->name && !strcmp(dot, ENDING);
    char *stem = gt_format(
        "%.*s", (int)(has_ending ? (size_t)(dot - job->name) : strlen(job->name)), job->name);
    for (size_t i = 0; i < GT_COUNT(endings); i++) {
        char *name = gt_format("%s%s", stem, endings[i]);
        free(gt_job_path(job, name));
        free(name);
    }
    if (!job->failed)
        otf2->archive =
            OTF2_Archive_Open(job->staging.hidden, stem, OTF2_FILEMODE_WRITE, EVENT_CHUNK,
                              DEFINITION_CHUNK, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    free(stem);
    if (!otf2->archive)
        return;
    OTF2_Archive_SetFlushCallbacks(otf2->archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(otf2->archive, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(otf2->archive);
    OTF2_Archive_SetCreator(otf2->archive, "gputap " GT_VERSION);
    OTF2_Archive_OpenEvtFiles(otf2->archive);
    OTF2_Archive_OpenDefFiles(otf2->archive);
    otf2->definitions = OTF2_Archive_GetGlobalDefWriter(otf2->archive);
}

static void define_vocabulary(struct otf2 *otf2)
{
    otf2->empty = define_text(otf2, "");
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++)
        otf2->categories[domain] = define_text(otf2, gt_domains[domain].category);
    OTF2_GlobalDefWriter_WriteAttribute(otf2->definitions, CATEGORY_ATTRIBUTE,
                                        define_text(otf2, "category"), otf2->empty,
                                        OTF2_TYPE_STRING);
    OTF2_StringRef machine = define_text(otf2, "machine");
    OTF2_GlobalDefWriter_WriteSystemTreeNode(otf2->definitions, ROOT_NODE, machine, machine,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
}

/* Readers refuse an archive that has no location. */
static void write_empty_location(struct otf2 *otf2)
{
    struct location location = {.name = otf2->empty, .type = OTF2_LOCATION_TYPE_CPU_THREAD};
    if (!otf2->groups)
        OTF2_GlobalDefWriter_WriteLocationGroup(otf2->definitions, 0, otf2->empty,
                                                OTF2_LOCATION_GROUP_TYPE_PROCESS, ROOT_NODE,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
    write_location(otf2, &location);
}

static void write_archive(struct otf2 *otf2)
{
    int64_t wall_offset = 0;
    define_vocabulary(otf2);
    while (gt_next_process(otf2->job)) {
        if (otf2->job->processes_begun == 1)
            wall_offset = otf2->job->subject.process->wall_offset;
        write_process(otf2);
    }
    if (!otf2->locations_written)
        write_empty_location(otf2);
    uint64_t begin = GT_MIN(otf2->begin, otf2->end);
    OTF2_GlobalDefWriter_WriteClockProperties(otf2->definitions, GT_SECOND, begin,
                                              otf2->end - begin, begin + (uint64_t)wall_offset);
    OTF2_Archive_CloseEvtFiles(otf2->archive);
    OTF2_Archive_CloseDefFiles(otf2->archive);
}

static void write_otf2(struct gt_job *job)
{
    struct otf2 otf2 = {.job = job, .begin = UINT64_MAX};
    OTF2_ErrorCallback earlier = OTF2_Error_RegisterCallback(on_error, job);
    open_archive(&otf2);
    otf2.attributes = gt_allocated(OTF2_AttributeList_New());
    if (otf2.definitions && !job->failed)
        write_archive(&otf2);
    else
        gt_job_fail(job, "cannot write %s: libotf2 made no archive", job->path);
    if (otf2.archive)
        OTF2_Archive_Close(otf2.archive);
    OTF2_AttributeList_Delete(otf2.attributes);
    OTF2_Error_RegisterCallback(earlier, NULL);
    gt_map_free(&otf2.host_nodes);
    free(otf2.locations.items);
}

const struct gt_exporter gt_otf2_exporter = {.destination = GT_TO_FILE, .write = write_otf2};
#else
const struct gt_exporter gt_otf2_exporter = {.library = "libotf2"};
#endif
