/* Who launches work: the PyTorch operators that are running, and the host's call stack. */
#ifndef GT_GUEST_SITES_SITES_H
#define GT_GUEST_SITES_SITES_H

#include "base/map.h"
#include "guest/recorder.h"

enum { GT_DEEPEST_OPERATOR = 128, GT_LONGEST_OPERATOR = 240 };

struct gt_running_operator {
    const void *function; /* PyTorch's RecordFunction, which is only compared */
    uint32_t site;        /* 0 until work is launched in it */
    uint32_t size;        /* above GT_LONGEST_OPERATOR if the name was cut */
    char name[GT_LONGEST_OPERATOR];
};

/* What a thread knows. Nothing here is shared, so a launch takes no lock. */
struct gt_site_memory {
    struct gt_map sites;   /* from a hash of the parent and what lies within it */
    struct gt_map objects; /* from a hash of a loaded object to its string */
    struct gt_map walks;   /* of the stack; see stacks.c */
    uint32_t depth;
    struct gt_running_operator operators[GT_DEEPEST_OPERATOR];
};
extern _Thread_local struct gt_site_memory *gt_site_memory
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* Gives the calling thread its memory. Returns NULL, having said so, if there is none. */
struct gt_site_memory *gt_new_site_memory(void);

static inline struct gt_site_memory *gt_own_site_memory(void)
{
    return GT_LIKELY(gt_site_memory) ? gt_site_memory : gt_new_site_memory();
}

/* Adds to one of the maps, which starts afresh when it has grown large. */
void gt_remember(struct gt_map *map, uint64_t key, uint64_t value);

/* The site of the calling thread's stack, within that of its operators. */
uint32_t gt_stack_site(struct gt_site_memory *memory, uint32_t parent);

/* Call it when a library starts, with the loader's count of those that it has unloaded. */
void gt_note_unloads(uint64_t unloads);

/* Call it when PyTorch's libraries may have started. */
void gt_observe_torch(void);
/* Closes the calling thread's record_function ranges that another thread has ended. */
void gt_close_ended_annotations(void);

#endif
