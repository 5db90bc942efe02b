/* Reads whole GPUs over time, on threads of the collector. The program is not involved. */
#ifndef GT_COLLECT_SAMPLER_H
#define GT_COLLECT_SAMPLER_H

#include "collect/store.h"
#include "ring/ring.h"

enum gt_sample {
    GT_SAMPLE_POWER,
    GT_SAMPLE_CLOCKS,
    GT_SAMPLE_TEMPERATURE,
    GT_SAMPLE_MEMORY,
    GT_SAMPLE_ACTIVITY,
    GT_SAMPLE_PCIE,
    GT_SAMPLE_LINKS,
    GT_SAMPLE_COUNT
};
#define GT_SAMPLE_NAMES "power, clocks, temperature, memory, activity, pcie, links, all"

/* Gives a bit for each gt_sample in the list. */
bool gt_parse_samples(const char *list, uint32_t *samples, struct gt_error *error);

/* A process has one sampler. These do nothing if the plan has no samples. */
void gt_start_sampler(struct gt_session_page *page);
void gt_store_readings(struct gt_store *store);
/* Stores the rest, and warns of what could not be read. */
void gt_stop_sampler(struct gt_store *store);

/* The rest is for the vendors' files. */

enum gt_quantity {
    GT_POWER,
    GT_SHADER_CLOCK,
    GT_MEMORY_CLOCK,
    GT_TEMPERATURE,
    GT_MEMORY_USED,
    GT_GPU_BUSY,
    GT_MEMORY_BUSY,
    GT_PCIE_RECEIVED,
    GT_PCIE_SENT,
    GT_PCIE_BANDWIDTH,
    /* These have a series for each link. */
    GT_XGMI_READ,
    GT_XGMI_WRITTEN,
    GT_NVLINK_RECEIVED,
    GT_NVLINK_SENT,
    GT_QUANTITY_COUNT
};
enum { GT_MOST_LINKS = 36 };

/* A GPU, for what can be read at one pace. Each has a thread, since a reading may block. */
struct gt_gauge {
    char identity[96];
    void (*read)(struct gt_gauge *gauge);
    void *handle;   /* the vendor's own */
    uint64_t state; /* the vendor's own */
    uint64_t began_ticks, began_ns;
    struct gt_series {
        uint32_t id;
        uint64_t total, total_ticks, total_ns;
    } series[GT_QUANTITY_COUNT][GT_MOST_LINKS];
};

void gt_add_gauge(const char *identity, void (*read)(struct gt_gauge *), void *handle);
bool gt_wants(enum gt_quantity quantity);
void gt_read_level(struct gt_gauge *gauge, enum gt_quantity quantity, double value);
/* Bytes a second, over the time since began_ticks. */
void gt_read_rate(struct gt_gauge *gauge, enum gt_quantity quantity, double value);
/* For a count of kibibytes that only rises. After a reset it starts anew. */
void gt_read_traffic(struct gt_gauge *gauge, enum gt_quantity quantity, unsigned link,
                     uint64_t total);
void gt_sampler_warns(const char *format, ...) GT_PRINTF(1);

void gt_add_amd_gauges(void);
void gt_add_nvidia_gauges(void);

#endif
