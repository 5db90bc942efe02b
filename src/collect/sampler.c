#include "collect/sampler.h"

#include "ring/ticks.h"

#include <pthread.h>
#include <stdio.h>
#include <strings.h>

#define SEPARATORS ", \t\r\n"
#define START_PATIENCE (2 * GT_SECOND)

static const char *const sample_names[GT_SAMPLE_COUNT] = {
    "power", "clocks", "temperature", "memory", "activity", "pcie", "links"};

static const struct quantity {
    enum gt_sample sample;
    const char *name, *unit, *description;
} quantities[GT_QUANTITY_COUNT] = {
    {GT_SAMPLE_POWER, "power", "W", "What the board draws"},
    {GT_SAMPLE_CLOCKS, "shader_clock", "MHz", "The clock of the compute units"},
    {GT_SAMPLE_CLOCKS, "memory_clock", "MHz", "The clock of the memory"},
    {GT_SAMPLE_TEMPERATURE, "temperature", "C", "Of the chip"},
    {GT_SAMPLE_MEMORY, "memory_used", "bytes", "By all processes"},
    {GT_SAMPLE_ACTIVITY, "gpu_busy", "%", "Time with work, as the driver averages it"},
    {GT_SAMPLE_ACTIVITY, "memory_busy", "%", "Time with accesses, as the driver averages it"},
    {GT_SAMPLE_PCIE, "pcie_received", "bytes/s", "Into the GPU"},
    {GT_SAMPLE_PCIE, "pcie_sent", "bytes/s", "Out of the GPU"},
    {GT_SAMPLE_PCIE, "pcie_bandwidth", "", "Both directions, in the firmware's own unit"},
    {GT_SAMPLE_LINKS, "xgmi_read", "bytes/s", "Read through this link"},
    {GT_SAMPLE_LINKS, "xgmi_written", "bytes/s", "Written through this link"},
    {GT_SAMPLE_LINKS, "nvlink_received", "bytes/s", "Into the GPU through this link"},
    {GT_SAMPLE_LINKS, "nvlink_sent", "bytes/s", "Out of the GPU through this link"},
};

/* A gauge that blocks is not waited for, so this outlives the recording. */
static struct {
    pthread_mutex_t lock;
    struct gt_session_page *page; /* NULL unless it runs */
    uint32_t samples;
    uint64_t interval_ns;
    bool counts_cycles;
    atomic_bool is_starting;
    GT_ARRAY(struct gt_gauge *) gauges;
    gt_buffer records; /* as in a ring */
} sampler = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool gt_parse_samples(const char *list, uint32_t *samples, struct gt_error *error)
{
    for (size_t length; *(list += strspn(list, SEPARATORS)); list += length) {
        char *word = gt_allocated(strndup(list, length = strcspn(list, SEPARATORS)));
        uint32_t bits = !strcasecmp(word, "all") ? (1 << GT_SAMPLE_COUNT) - 1 : 0;
        if (!strcasecmp(word, "xgmi") || !strcasecmp(word, "nvlink"))
            bits = 1 << GT_SAMPLE_LINKS;
        for (int i = 0; i < GT_SAMPLE_COUNT; i++)
            bits |= (uint32_t)!strcasecmp(word, sample_names[i]) << i;
        free(word);
        if (!bits)
            return gt_fail(error, "'%.*s' is none of " GT_SAMPLE_NAMES, (int)length, list);
        *samples |= bits;
    }
    return *samples || gt_fail(error, "it needs one or more of " GT_SAMPLE_NAMES);
}

bool gt_wants(enum gt_quantity quantity)
{
    return sampler.samples >> quantities[quantity].sample & 1;
}

/* This and the next three need the lock. */
static uint32_t add_record(struct gt_record *record, const char *text)
{
    size_t size = gt_kinds[record->kind].size;
    record->size = (uint32_t)strlen(text);
    if (record->kind < GT_FIRST_EVENT)
        record->id = sampler.page->next_definition++;
    char *place = gt_append(&sampler.records, NULL, gt_padded(size + record->size));
    memcpy(mempcpy(place, record, size), text, record->size);
    return (uint32_t)record->id;
}

static uint32_t add_string(const char *text)
{
    return add_record(&(struct gt_record){.kind = GT_STRING}, text);
}

static void add_warning(char *text)
{
    uint64_t now = gt_read_ticks(sampler.counts_cycles);
    add_record(&(struct gt_record){GT_NOTE, .type = GT_NOTE_WARNING, .begin = now, .end = now},
               text);
    free(text);
}

static uint32_t add_counter(const struct gt_gauge *gauge, enum gt_quantity which, unsigned link)
{
    const struct quantity *quantity = &quantities[which];
    struct gt_counter counter = {{GT_COUNTER, .type = GT_SAMPLED_COUNTER},
                                 .identity = add_string(gauge->identity),
                                 .unit = add_string(quantity->unit),
                                 .description = add_string(quantity->description)};
    char *name = quantity->sample == GT_SAMPLE_LINKS ? gt_format("%s[%u]", quantity->name, link)
                                                     : gt_format("%s", quantity->name);
    uint32_t id = add_record(&counter.record, name);
    free(name);
    return id;
}

void gt_sampler_warns(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = gt_vformat(format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&sampler.lock);
    add_warning(text);
    pthread_mutex_unlock(&sampler.lock);
}

static void add_reading(struct gt_gauge *gauge, enum gt_quantity quantity, unsigned link,
                        struct gt_reading reading)
{
    struct gt_series *series = &gauge->series[quantity][link];
    pthread_mutex_lock(&sampler.lock);
    if (sampler.page && gt_wants(quantity)) {
        reading.counter = series->id = series->id ? series->id : add_counter(gauge, quantity, link);
        if (!(sampler.page->holds & GT_HOLD_STOPPED))
            add_record(&reading.record, "");
    }
    pthread_mutex_unlock(&sampler.lock);
}

static struct gt_reading reading_of(uint64_t begin, uint64_t end, double value)
{
    return (struct gt_reading){{GT_READING, .begin = begin, .end = end}, .value = value};
}

void gt_read_level(struct gt_gauge *gauge, enum gt_quantity quantity, double value)
{
    uint64_t now = gt_read_ticks(sampler.counts_cycles);
    add_reading(gauge, quantity, 0, reading_of(now, now, value));
}

void gt_read_rate(struct gt_gauge *gauge, enum gt_quantity quantity, double value)
{
    add_reading(gauge, quantity, 0,
                reading_of(gauge->began_ticks, gt_read_ticks(sampler.counts_cycles), value));
}

void gt_read_traffic(struct gt_gauge *gauge, enum gt_quantity quantity, unsigned link,
                     uint64_t total)
{
    struct gt_series *series = &gauge->series[quantity][link];
    if (series->total_ns && total >= series->total && gauge->began_ns > series->total_ns)
        add_reading(gauge, quantity, link,
                    reading_of(series->total_ticks, gauge->began_ticks,
                               1024.0 * (double)(total - series->total) * GT_SECOND /
                                   (double)(gauge->began_ns - series->total_ns)));
    series->total = total;
    series->total_ticks = gauge->began_ticks;
    series->total_ns = gauge->began_ns;
}

static bool is_running(void)
{
    pthread_mutex_lock(&sampler.lock);
    bool runs = sampler.page;
    pthread_mutex_unlock(&sampler.lock);
    return runs;
}

static void *watch(void *data)
{
    struct gt_gauge *gauge = data;
    for (uint64_t due = gt_now_ns(); is_running();) {
        gt_read_host_pair(sampler.counts_cycles, &gauge->began_ticks, &gauge->began_ns);
        gauge->read(gauge);
        uint64_t now = gt_now_ns();
        due = GT_MAX(due + sampler.interval_ns, now);
        gt_sleep_ns(due - now);
    }
    return NULL;
}

static bool start_thread(void *(*body)(void *), void *data)
{
    pthread_t thread;
    int cause = pthread_create(&thread, NULL, body, data);
    if (cause)
        gt_sampler_warns("--sample cannot start a thread: %s", strerror(cause));
    return !cause && !pthread_detach(thread);
}

void gt_add_gauge(const char *identity, void (*read)(struct gt_gauge *), void *handle)
{
    struct gt_gauge *gauge = gt_zeroed(1, sizeof *gauge);
    snprintf(gauge->identity, sizeof gauge->identity, "%s", identity);
    gauge->read = read;
    gauge->handle = handle;
    pthread_mutex_lock(&sampler.lock);
    *GT_PUSH(&sampler.gauges) = gauge;
    pthread_mutex_unlock(&sampler.lock);
    start_thread(watch, gauge);
}

/* NVML can take seconds to start, in which the rings must be drained. */
static void *find_gauges(void *unused)
{
    gt_add_amd_gauges();
    gt_add_nvidia_gauges();
    sampler.is_starting = false;
    return unused;
}

void gt_start_sampler(struct gt_session_page *page)
{
    if (!(sampler.samples = page->plan.samples))
        return;
    sampler.page = page;
    sampler.interval_ns = GT_MAX(page->plan.sample_interval_ns, GT_MILLISECOND);
    sampler.counts_cycles = page->counts_cycles;
    sampler.is_starting = true;
    if (!start_thread(find_gauges, NULL))
        sampler.is_starting = false;
}

void gt_store_readings(struct gt_store *store)
{
    pthread_mutex_lock(&sampler.lock);
    gt_buffer records = sampler.records;
    sampler.records = (gt_buffer){0};
    pthread_mutex_unlock(&sampler.lock);
    for (size_t at = 0; at < records.count;) {
        const struct gt_record *record = (const void *)(records.items + at);
        size_t size = gt_kinds[record->kind].size;
        gt_store_add(store, record, records.items + at + size, true);
        if (store->full)
            gt_store_flush_kind(store, store->full);
        at += gt_padded(size + record->size);
    }
    free(records.items);
}

/* Only for the first gauge of a GPU. */
static void explain_gaps(const struct gt_gauge *gpu)
{
    uint32_t missing = sampler.samples;
    for (size_t i = 0, seen = 0; i < sampler.gauges.count; i++) {
        const struct gt_gauge *gauge = sampler.gauges.items[i];
        if (strcmp(gauge->identity, gpu->identity) != 0)
            continue;
        if (!seen++ && gauge != gpu)
            return;
        for (size_t n = 0; n < (size_t)GT_QUANTITY_COUNT * GT_MOST_LINKS; n++)
            if (gauge->series[n / GT_MOST_LINKS][n % GT_MOST_LINKS].id)
                missing &= ~(1u << quantities[n / GT_MOST_LINKS].sample);
    }
    char names[sizeof GT_SAMPLE_NAMES] = "", *end = names;
    for (int i = 0; i < GT_SAMPLE_COUNT; i++)
        if (missing >> i & 1)
            end = stpcpy(stpcpy(end, *names ? ", " : ""), sample_names[i]);
    if (missing)
        add_warning(gt_format("not measured on %s: %s. The GPU or its driver does not report that, "
                              "or the run ended before a reading",
                              gpu->identity, names));
}

void gt_stop_sampler(struct gt_store *store)
{
    if (!sampler.page)
        return;
    for (uint64_t end = gt_now_ns() + START_PATIENCE; sampler.is_starting && gt_now_ns() < end;)
        gt_sleep_ns(GT_MILLISECOND);
    pthread_mutex_lock(&sampler.lock);
    for (size_t i = 0; i < sampler.gauges.count; i++)
        explain_gaps(sampler.gauges.items[i]);
    if (!sampler.gauges.count)
        add_warning(gt_format("--sample found no AMD or NVIDIA GPU; see gputap doctor"));
    sampler.page = NULL;
    pthread_mutex_unlock(&sampler.lock);
    gt_store_readings(store);
}
