/* Ranges and marks, whichever API they come through. */
#ifndef GT_GUEST_MARKERS_RANGES_H
#define GT_GUEST_MARKERS_RANGES_H

#include "guest/recorder.h"

/* A thread's pops pair with its pushes within a domain. Domains last as long as the process. */
struct gt_domain {
    enum gt_api api;
    uint32_t index;   /* small, and different for each */
    const char *name; /* NULL for an API's default domain */
    atomic_uint definition;
};
enum { GT_ROCTX_DOMAIN, GT_NVTX_DOMAIN, GT_TORCH_DOMAIN, GT_FIRST_NAMED_DOMAIN };

/* A size above GT_MAX_BYTES says that the text is to be cut. */
struct gt_message {
    const char *text;
    size_t size;
};

static inline struct gt_message gt_message(const char *text)
{
    return text ? (struct gt_message){text, strnlen(text, GT_MAX_BYTES + 1)}
                : (struct gt_message){"", 0};
}

/* The ids of start/stop ranges are unique only within the library that hands them out. */
enum gt_id_source { GT_ID_OF_ROCTX64 = 1, GT_ID_OF_SDK_ROCTX, GT_ID_OF_NVTX, GT_ID_SOURCES };

enum gt_range_use { GT_RANGES_UNDECIDED, GT_RANGES_IGNORED, GT_RANGES_WANTED };
extern atomic_uint gt_range_use __attribute__((visibility("hidden")));
bool gt_decide_range_use(void);

/* Whether the recording needs ranges, be capture on or off. If not, call none of the rest. */
static inline bool gt_ranges_wanted(void)
{
    unsigned use = atomic_load_explicit(&gt_range_use, memory_order_acquire);
    return GT_LIKELY(use == GT_RANGES_WANTED) ||
           (use == GT_RANGES_UNDECIDED && gt_decide_range_use());
}

/* Both return the range's level in its domain, from 0, or -1 if there is no such range. */
int gt_range_push(struct gt_domain *domain, struct gt_message message);
int gt_range_pop(struct gt_domain *domain);

/* The same for a domain whose ranges end in any order, each on the thread that opened it. */
struct gt_open_range;
const struct gt_open_range *gt_range_open(struct gt_domain *domain, struct gt_message message);
void gt_range_close(struct gt_domain *domain, const struct gt_open_range *range);

void gt_range_start(struct gt_domain *domain, struct gt_message message, enum gt_id_source source,
                    uint64_t id);
void gt_range_stop(enum gt_id_source source, uint64_t id);
void gt_mark(struct gt_domain *domain, struct gt_message message);

/* Says that markers which cannot be counted are missing, if any were asked for. */
void gt_lose_markers(enum gt_loss_type cause, const char *which);

#endif
