/* The devices, kernels and clocks that events refer to. */
#include "guest/origin.h"
#include "guest/services.h"
#include "guest/tools/tools.h"

#include <pthread.h>
#include <stdlib.h>

#define HOST_SPREAD GT_MILLISECOND
#define DEVICE_SPREAD (20 * GT_MILLISECOND)
#define FIRST_BASELINE (100 * GT_MICROSECOND)

struct definition {
    uint32_t id;
    enum gt_kind kind;
    bool is_recorded;
    const char *shown_name;
    struct gputap_device device;
    struct gputap_symbol symbol;
    struct definition *next_device;
    char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map definitions, clocks;
static struct definition *devices, **devices_end = &devices;
static struct gt_clock *host_clock;

/* Every launch asks, so most answers need no lock. */
static struct definition *find(uint32_t id)
{
    enum { RECENT = 1024 };
    static struct definition *_Atomic recent[RECENT];
    struct definition *found = atomic_load_explicit(&recent[id % RECENT], memory_order_acquire);
    if (!id || (found && found->id == id))
        return id ? found : NULL;
    pthread_mutex_lock(&lock);
    found = gt_map_pointer(&definitions, id);
    pthread_mutex_unlock(&lock);
    if (found)
        recent[id % RECENT] = found;
    return found;
}

static const char *string(uint32_t id)
{
    const struct definition *found = find(id);
    return found ? found->text : "";
}

static void describe(struct definition *kept, const struct gt_record *record)
{
    if (record->kind == GT_DEVICE) {
        const struct gt_device *device = (const struct gt_device *)record;
        kept->device =
            gt_public_device(device, kept->text, string(device->product), string(device->identity));
    } else if (record->kind == GT_SYMBOL) {
        const struct gt_services *services = gt_services();
        const char *demangled = services ? services->demangle(kept->text) : NULL;
        kept->shown_name = demangled ? demangled : kept->text;
        kept->symbol = gt_public_symbol((const struct gt_symbol *)record, kept->text);
        kept->is_recorded = gt_kernel_matches(kept->text);
    }
}

bool gt_tap_definition(const struct gt_record *record, const char *text, size_t size)
{
    if (record->kind != GT_STRING && record->kind != GT_DEVICE && record->kind != GT_SYMBOL)
        return true;
    struct definition *kept = calloc(1, sizeof *kept + size + 1);
    if (!kept)
        return true;
    kept->id = (uint32_t)record->id;
    kept->kind = record->kind;
    kept->is_recorded = true;
    if (size)
        memcpy(kept->text, text, size);
    describe(kept, record);
    bool is_recorded = kept->is_recorded;
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = gt_map_put(&definitions, kept->id);
    if (entry)
        entry->pointer = kept;
    else
        free(kept);
    if (entry && record->kind == GT_DEVICE) {
        *devices_end = kept;
        devices_end = &kept->next_device;
    }
    pthread_mutex_unlock(&lock);
    return is_recorded;
}

void gt_tap_handle(uint32_t definition, uint64_t handle)
{
    struct definition *found = gt_guest.is_tapped ? find(definition) : NULL;
    if (found)
        found->device.handle = found->symbol.handle = handle;
}

bool gt_symbol_is_recorded(uint32_t id)
{
    const struct definition *found = find(id);
    return !found || found->is_recorded;
}

static const struct gputap_device *device_of(void *unused, uint32_t id)
{
    (void)unused;
    const struct definition *found = find(id);
    return found && found->kind == GT_DEVICE ? &found->device : NULL;
}

static const struct gputap_symbol *symbol_of(void *unused, uint32_t id, const char **shown_name)
{
    (void)unused;
    static const struct gputap_symbol unknown = {.name = "(unknown)"};
    const struct definition *found = find(id);
    *shown_name = found ? found->shown_name : unknown.name;
    return found ? &found->symbol : &unknown;
}

const struct gt_references gt_catalog = {.device = device_of, .symbol = symbol_of};

const struct gputap_device *gputap_device(uint32_t index)
{
    pthread_mutex_lock(&lock);
    const struct definition *found = devices;
    for (; found && index; index--)
        found = found->next_device;
    pthread_mutex_unlock(&lock);
    return found ? &found->device : NULL;
}

static void read_host_clock(void)
{
    uint64_t ticks, ns;
    gt_read_host_pair(gt_guest.counts_cycles, &ticks, &ns);
    gt_clock_add(host_clock, ticks, ns, 0, HOST_SPREAD);
}

/* The mapping never changes before its last point, so threads may keep a stretch that ends there.
 */
struct gt_clock_stretch gt_host_stretch(uint64_t ticks)
{
    static struct gt_clock storage;
    pthread_mutex_lock(&lock);
    if (!host_clock) {
        host_clock = &storage;
        read_host_clock();
        for (uint64_t until = gt_now_ns() + FIRST_BASELINE; gt_now_ns() < until;)
            continue;
    }
    if (host_clock->count == 1 || ticks >= host_clock->points[host_clock->count - 1].ticks)
        read_host_clock();
    struct gt_clock_stretch stretch = gt_clock_find(host_clock, ticks);
    if (ticks >= host_clock->points[host_clock->count - 1].ticks)
        stretch.ticks = 0;
    pthread_mutex_unlock(&lock);
    return stretch;
}

uint64_t gputap_now(void)
{
    struct gt_tool_thread *thread = gt_own_tool_thread;
    return thread && gt_thread.tid ? gt_host_ns(thread, gt_ticks()) : gt_now_ns();
}

void gt_tap_clock_pair(uint16_t clock, uint64_t ticks, uint64_t ns, uint64_t ticks_per_second)
{
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = ticks_per_second ? gt_map_put(&clocks, clock) : NULL;
    if (entry && !entry->pointer)
        entry->pointer = calloc(1, sizeof(struct gt_clock));
    if (entry && entry->pointer)
        gt_clock_add(entry->pointer, ticks, ns, ticks_per_second, DEVICE_SPREAD);
    pthread_mutex_unlock(&lock);
}

bool gt_device_times(uint32_t clock, uint64_t *begin, uint64_t *end)
{
    pthread_mutex_lock(&lock);
    struct gt_clock *known = gt_map_pointer(&clocks, clock);
    if (known) {
        struct gt_clock_stretch stretch = {0};
        uint64_t end_ticks = *end;
        *begin = gt_clock_convert(known, &stretch, *begin);
        *end = gt_clock_convert(known, &stretch, end_ticks);
        /* Wild times must not fix the mapping far ahead. */
        if (*end <= gt_now_ns() + GT_SECOND)
            gt_clock_settle(known, end_ticks);
    }
    pthread_mutex_unlock(&lock);
    return known;
}

void gt_lock_catalog(bool locked)
{
    (locked ? pthread_mutex_lock : pthread_mutex_unlock)(&lock);
}
