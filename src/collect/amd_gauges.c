/* AMD's readings, from the driver's files in sysfs. None needs root. */
#include "base/file.h"
#include "collect/sampler.h"
#include "counters/topology.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

enum { TABLE_BYTES = 8192, XGMI_LINKS = 8 };

struct folders {
    char device[64], monitor[64 + NAME_MAX + sizeof "/hwmon/"];
};

static size_t read_in(const char *folder, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return gt_read_file(path, text, size);
}

/* Of the files for a quantity, the first that can be read counts. */
static void read_levels(struct gt_gauge *gauge)
{
    static const struct {
        enum gt_quantity quantity;
        bool is_monitored;
        const char *name;
        double per_unit;
    } files[] = {
        {GT_POWER, true, "power1_input", 1e6},
        {GT_POWER, true, "power1_average", 1e6},
        {GT_SHADER_CLOCK, true, "freq1_input", 1e6},
        {GT_MEMORY_CLOCK, true, "freq2_input", 1e6},
        {GT_TEMPERATURE, true, "temp2_input", 1e3}, /* the hottest spot */
        {GT_TEMPERATURE, true, "temp1_input", 1e3}, /* the edge */
        {GT_MEMORY_USED, false, "mem_info_vram_used", 1},
        {GT_GPU_BUSY, false, "gpu_busy_percent", 1},
        {GT_MEMORY_BUSY, false, "mem_busy_percent", 1},
    };
    const struct folders *folders = gauge->handle;
    enum gt_quantity done = GT_QUANTITY_COUNT;
    for (size_t i = 0; i < GT_COUNT(files); i++) {
        char text[32], *end;
        if (files[i].quantity == done || !gt_wants(files[i].quantity))
            continue;
        read_in(files[i].is_monitored ? folders->monitor : folders->device, files[i].name, text,
                sizeof text);
        long long value = strtoll(text, &end, 10);
        if (end != text)
            gt_read_level(gauge, done = files[i].quantity, (double)value / files[i].per_unit);
    }
}

/* A field of gpu_metrics; its width is 0 if the table lacks it. */
struct field {
    size_t offset, width, count;
};

struct layout {
    struct field firmware_time, pcie, read, written;
};

/* From revision 9 on, each field follows a tag that gives its id, type and count. */
static struct layout read_tags(const char *table, size_t size)
{
    enum {
        FIRMWARE_TIME = 32,
        PCIE_NOW = 23,
        XGMI_READ = 29,
        XGMI_WRITTEN = 30,
        GREATEST_TYPE = 7
    };
    struct layout layout = {0};
    uint32_t count;
    memcpy(&count, table + 4, sizeof count);
    for (uint64_t tag, at = 8; count-- && at + sizeof tag <= size;) {
        memcpy(&tag, table + at, sizeof tag);
        unsigned type = tag >> 20 & 0xf, id = tag >> 10 & 0x3ff;
        if (type > GREATEST_TYPE)
            break;
        struct field field = {at + sizeof tag, 1u << type / 2, tag & 0x3ff};
        at = field.offset + field.width * field.count;
        switch (id) {
        case FIRMWARE_TIME: layout.firmware_time = field; break;
        case PCIE_NOW: layout.pcie = field; break;
        case XGMI_READ: layout.read = field; break;
        case XGMI_WRITTEN: layout.written = field; break;
        }
    }
    return layout;
}

/* Only format 1 has traffic, from revision 4 on. */
static struct layout find_layout(const char *table, size_t size)
{
    static const uint16_t offsets[][3] = {
        {232, 72, 104}, {304, 136, 176}, {256, 88, 128}, {288, 96, 136}, {288, 96, 136}};
    enum { FIRST_REVISION = 4, TAGGED_REVISION = 9, WIDTH = sizeof(uint64_t) };
    if (size < 8 || table[2] != 1 || table[3] < FIRST_REVISION || table[3] > TAGGED_REVISION)
        return (struct layout){0};
    if (table[3] == TAGGED_REVISION)
        return read_tags(table, size);
    const uint16_t *at = offsets[table[3] - FIRST_REVISION];
    return (struct layout){{at[0], WIDTH, 1},
                           {at[1], WIDTH, 1},
                           {at[2], WIDTH, XGMI_LINKS},
                           {at[2] + WIDTH * XGMI_LINKS, WIDTH, XGMI_LINKS}};
}

/* All ones means that the GPU does not have it. */
static bool value_of(const char *table, size_t size, struct field field, size_t index,
                     uint64_t *value)
{
    *value = 0;
    if (index >= field.count || field.offset + (index + 1) * field.width > size)
        return false;
    memcpy(value, table + field.offset + index * field.width, field.width);
    return *value != UINT64_MAX >> (64 - 8 * field.width);
}

static void read_gpu(struct gt_gauge *gauge)
{
    read_levels(gauge);
    if (!gt_wants(GT_XGMI_READ) && !gt_wants(GT_PCIE_BANDWIDTH))
        return;
    char table[TABLE_BYTES];
    size_t size =
        read_in(((struct folders *)gauge->handle)->device, "gpu_metrics", table, sizeof table);
    struct layout layout = find_layout(table, size);
    uint64_t value;
    /* A table that the firmware has not renewed would read as no traffic. */
    if (value_of(table, size, layout.firmware_time, 0, &value)) {
        if (value && value == gauge->state)
            return;
        gauge->state = value;
    }
    for (unsigned link = 0; link < XGMI_LINKS; link++) {
        if (value_of(table, size, layout.read, link, &value))
            gt_read_traffic(gauge, GT_XGMI_READ, link, value);
        if (value_of(table, size, layout.written, link, &value))
            gt_read_traffic(gauge, GT_XGMI_WRITTEN, link, value);
    }
    if (value_of(table, size, layout.pcie, 0, &value))
        gt_read_level(gauge, GT_PCIE_BANDWIDTH, (double)value);
}

/* The driver counts messages for a second. Each may be shorter than the greatest payload. */
static void read_pcie(struct gt_gauge *gauge)
{
    char text[96], *at;
    read_in(((struct folders *)gauge->handle)->device, "pcie_bw", text, sizeof text);
    uint64_t received = strtoull(text, &at, 10), sent = strtoull(at, &at, 10);
    double payload = (double)strtoul(at, NULL, 10);
    if (payload > 0 && received != UINT64_MAX)
        gt_read_rate(gauge, GT_PCIE_RECEIVED, (double)received * payload);
    if (payload > 0 && sent != UINT64_MAX)
        gt_read_rate(gauge, GT_PCIE_SENT, (double)sent * payload);
}

static void find_monitor(struct folders *folders)
{
    char *path = gt_format("%s/hwmon", folders->device);
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            snprintf(folders->monitor, sizeof folders->monitor, "%s/hwmon/%s", folders->device,
                     entry->d_name);
    if (listing)
        closedir(listing);
    free(path);
}

void gt_add_amd_gauges(void)
{
    gt_amd_gpus gpus = gt_list_amd_gpus();
    for (size_t i = 0; i < gpus.count; i++) {
        const char *address = gpus.items[i].address;
        struct folders *folders = gt_zeroed(1, sizeof *folders);
        snprintf(folders->device, sizeof folders->device, "/sys/bus/pci/devices/%s", address);
        /* A GPU's further partitions have addresses that are on no bus. */
        if (!strstr(address, ".0") && access(folders->device, F_OK)) {
            free(folders);
            continue;
        }
        find_monitor(folders);
        gt_add_gauge(address, read_gpu, folders);
        if (gt_wants(GT_PCIE_SENT))
            gt_add_gauge(address, read_pcie, folders);
    }
    free(gpus.items);
}
