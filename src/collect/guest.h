/* The collector's hold on one traced process. All that it reads there may have been scribbled on.
 */
#ifndef GT_COLLECT_GUEST_H
#define GT_COLLECT_GUEST_H

#include "collect/store.h"
#include "ring/session.h"

struct gt_ring_reader {
    struct gt_ring *ring;
    size_t capacity;
    uint64_t tail, last_head;
    uint64_t opened_until; /* unfinished records before this were taken ahead of their turn */
};

struct gt_watched_guest {
    struct gt_store store;
    struct gt_process_page *page;
    int fd, exit_watch;
    int32_t pid;
    uint64_t start_time; /* of the pid; 0 if it had ended when we came */
    GT_ARRAY(struct gt_ring_reader) rings;
    uint64_t next_ring_offset;
    uint64_t losses_seen_at; /* in host ticks */
};

/* Takes the descriptor of a process's file. Returns NULL if that cannot be mapped. */
struct gt_watched_guest *gt_guest_attach(struct gt_archive *archive, int fd, uint32_t id);
void gt_guest_map_new_rings(struct gt_watched_guest *guest);
/* Moves what is in the rings to the store. Returns how full the fullest was, from 0 to 1. */
double gt_guest_drain(struct gt_watched_guest *guest);
/* Writes all that the store has, and new losses. */
void gt_guest_flush(struct gt_watched_guest *guest);
void gt_guest_snapshot(struct gt_watched_guest *guest, bool is_forced);
bool gt_guest_has_ended(const struct gt_watched_guest *guest);
/* Sets the store's state to how the process ended, as far as can be seen from here. */
void gt_guest_note_end(struct gt_watched_guest *guest, int folder);
/* Call it last: until then a collector that takes over finds what is not yet written. */
void gt_guest_remove_files(const struct gt_watched_guest *guest, int folder);
void gt_guest_detach(struct gt_watched_guest *guest);

/* Stores what the counters have gained over stored, since the host tick *seen_at. */
void gt_store_new_losses(struct gt_store *store, const _Atomic uint64_t *counters,
                         _Atomic uint64_t *stored, uint64_t *seen_at);

#endif
