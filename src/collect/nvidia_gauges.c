/* NVIDIA's readings, from the driver's NVML. It creates no context on the GPU. */
#include "collect/sampler.h"

#include <dlfcn.h>

enum { SM_CLOCK = 1, MEMORY_CLOCK = 2, CHIP_SENSOR = 0, PCIE_SENT = 0, PCIE_RECEIVED = 1 };
enum { NVLINK_SENT_FIELD = 138, NVLINK_RECEIVED_FIELD = 139, POWER_NOW_FIELD = 186 };
enum { UINT32_FIELD = 1, ULONG_FIELD, UINT64_FIELD };

struct field {
    uint32_t id, scope;
    int64_t time, latency;
    uint32_t type, status;
    uint64_t value;
};

struct memory {
    uint32_t version;
    uint64_t total, reserved, free, used;
};

/* Any may be NULL. They return 0 for success. */
static struct {
    int (*Init_v2)(void);
    const char *(*ErrorString)(int);
    int (*DeviceGetCount_v2)(unsigned *);
    int (*DeviceGetHandleByIndex_v2)(unsigned, void **);
    int (*DeviceGetUUID)(void *, char *, unsigned);
    int (*DeviceGetFieldValues)(void *, int, struct field *);
    int (*DeviceGetPowerUsage)(void *, unsigned *);
    int (*DeviceGetClockInfo)(void *, int, unsigned *);
    int (*DeviceGetTemperature)(void *, int, unsigned *);
    int (*DeviceGetMemoryInfo_v2)(void *, struct memory *);
    int (*DeviceGetUtilizationRates)(void *, unsigned *);
    int (*DeviceGetPcieThroughput)(void *, int, unsigned *);
    int (*DeviceGetNvLinkState)(void *, unsigned, unsigned *);
} nvml;

#define FIND(name) (*(void **)&nvml.name = dlsym(library, "nvml" #name))
#define WORKS(name, ...) (nvml.name && !nvml.name(__VA_ARGS__))

static bool has_value(struct field *field)
{
    if (field->type == UINT32_FIELD)
        field->value = (uint32_t)field->value;
    return !field->status && field->type >= UINT32_FIELD && field->type <= UINT64_FIELD;
}

/* The older call gives a mean over a second, on GPUs from Ampere on. */
static void read_power(struct gt_gauge *gauge)
{
    struct field now = {.id = POWER_NOW_FIELD};
    unsigned milliwatts;
    if (WORKS(DeviceGetFieldValues, gauge->handle, 1, &now) && has_value(&now))
        gt_read_level(gauge, GT_POWER, (double)now.value / 1e3);
    else if (WORKS(DeviceGetPowerUsage, gauge->handle, &milliwatts))
        gt_read_level(gauge, GT_POWER, milliwatts / 1e3);
}

static void read_levels(struct gt_gauge *gauge)
{
    void *gpu = gauge->handle;
    unsigned value, busy[2];
    struct memory memory = {.version = sizeof memory | 2 << 24};
    if (gt_wants(GT_POWER))
        read_power(gauge);
    if (gt_wants(GT_SHADER_CLOCK) && WORKS(DeviceGetClockInfo, gpu, SM_CLOCK, &value))
        gt_read_level(gauge, GT_SHADER_CLOCK, value);
    if (gt_wants(GT_MEMORY_CLOCK) && WORKS(DeviceGetClockInfo, gpu, MEMORY_CLOCK, &value))
        gt_read_level(gauge, GT_MEMORY_CLOCK, value);
    if (gt_wants(GT_TEMPERATURE) && WORKS(DeviceGetTemperature, gpu, CHIP_SENSOR, &value))
        gt_read_level(gauge, GT_TEMPERATURE, value);
    if (gt_wants(GT_MEMORY_USED) && WORKS(DeviceGetMemoryInfo_v2, gpu, &memory))
        gt_read_level(gauge, GT_MEMORY_USED, (double)memory.used);
    if (gt_wants(GT_GPU_BUSY) && WORKS(DeviceGetUtilizationRates, gpu, busy)) {
        gt_read_level(gauge, GT_GPU_BUSY, busy[0]);
        gt_read_level(gauge, GT_MEMORY_BUSY, busy[1]);
    }
}

/* The state has a bit for each link that is up, and one to say that they were looked for. */
static void read_links(struct gt_gauge *gauge)
{
    for (unsigned link = 0, is_up; !(gauge->state >> GT_MOST_LINKS); link++)
        if (link == GT_MOST_LINKS ||
            (WORKS(DeviceGetNvLinkState, gauge->handle, link, &is_up) && is_up))
            gauge->state |= UINT64_C(1) << link;
    struct field fields[2 * GT_MOST_LINKS];
    int count = 0;
    for (unsigned link = 0; link < GT_MOST_LINKS; link++)
        for (uint32_t id = NVLINK_SENT_FIELD;
             gauge->state >> link & 1 && id <= NVLINK_RECEIVED_FIELD; id++)
            fields[count++] = (struct field){.id = id, .scope = link};
    if (!count || !WORKS(DeviceGetFieldValues, gauge->handle, count, fields))
        return;
    for (struct field *field = fields; field < fields + count; field++)
        if (has_value(field) && field->scope < GT_MOST_LINKS)
            gt_read_traffic(gauge,
                            field->id == NVLINK_SENT_FIELD ? GT_NVLINK_SENT : GT_NVLINK_RECEIVED,
                            field->scope, field->value);
}

/* Each call counts for 20 ms, so the directions take turns. */
static void read_pcie(struct gt_gauge *gauge)
{
    bool sends = gauge->state++ % 2;
    unsigned rate;
    if (WORKS(DeviceGetPcieThroughput, gauge->handle, sends ? PCIE_SENT : PCIE_RECEIVED, &rate))
        gt_read_rate(gauge, sends ? GT_PCIE_SENT : GT_PCIE_RECEIVED, 1024.0 * rate);
}

void gt_add_nvidia_gauges(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library || !FIND(Init_v2) || !FIND(ErrorString) || !FIND(DeviceGetCount_v2))
        return;
    FIND(DeviceGetHandleByIndex_v2), FIND(DeviceGetUUID), FIND(DeviceGetFieldValues);
    FIND(DeviceGetPowerUsage), FIND(DeviceGetClockInfo), FIND(DeviceGetTemperature);
    FIND(DeviceGetMemoryInfo_v2), FIND(DeviceGetUtilizationRates);
    FIND(DeviceGetPcieThroughput), FIND(DeviceGetNvLinkState);
    unsigned count = 0;
    int status = nvml.Init_v2();
    if (status || (status = nvml.DeviceGetCount_v2(&count)))
        gt_sampler_warns("NVIDIA's GPUs were not sampled; NVML says: %s", nvml.ErrorString(status));
    for (unsigned i = 0; i < count; i++) {
        char uuid[sizeof((struct gt_gauge *)0)->identity];
        void *gpu;
        if (!WORKS(DeviceGetHandleByIndex_v2, i, &gpu) ||
            !WORKS(DeviceGetUUID, gpu, uuid, sizeof uuid)) {
            gt_sampler_warns("NVIDIA's GPU %u was not sampled: NVML denies access to it", i);
            continue;
        }
        gt_add_gauge(uuid, read_levels, gpu);
        if (gt_wants(GT_NVLINK_SENT))
            gt_add_gauge(uuid, read_links, gpu);
        if (gt_wants(GT_PCIE_SENT))
            gt_add_gauge(uuid, read_pcie, gpu);
    }
}
