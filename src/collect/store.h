/* A process's records on their way from its rings to the trace: launches are joined with their
 * completions, ticks become nanoseconds, and rows gather into chunks. */
#ifndef GT_COLLECT_STORE_H
#define GT_COLLECT_STORE_H

#include "collect/summary.h"
#include "ring/clock.h"
#include "trace/writer.h"

/* What the stores of a recording share. */
struct gt_archive {
    struct gt_writer writer;
    struct gt_clock host_clock;
    bool counts_cycles;
    const atomic_uint *next_definition; /* the ids so far are below it; NULL to take any */
    uint64_t operations;                /* sent to the writer so far */
};

struct gt_store {
    struct gt_archive *archive;
    uint32_t process;
    struct gt_rows rows[GT_FIRST_RING_ONLY]; /* in ticks */
    enum gt_kind full;  /* a kind whose rows fill a chunk: flush it before adding more */
    struct gt_map open; /* unfinished records with their texts, by id */
    size_t open_work;
    size_t open_bytes[2];    /* by whether it is work, so that leaked ranges cost no kernels */
    uint64_t refused;        /* for want of room there, and not yet stored as a loss */
    struct gt_map clocks;    /* of devices */
    struct gt_map last_work; /* by stream, for keeping its work in order */
    bool keeps_totals_only;
    struct gt_summarizer summarizer;
    uint64_t summarized_at;
    struct gt_state state;   /* as last written */
    uint64_t snapshot_print; /* tells whether the last snapshot still holds; 0 if it was empty */
};

/* The record is a private, whole copy; its text need not be. */
void gt_store_open(struct gt_store *store, const struct gt_record *record, const void *text);
/* Takes an unfinished record, which it changes, together with its GT_FINISH. */
void gt_store_finish(struct gt_store *store, struct gt_record *record, const void *text,
                     const struct gt_record *end);
/* Takes any other record. Returns false, having done nothing, if it ends an unfinished one that has
 * not come, unless it is the last chance. */
bool gt_store_add(struct gt_store *store, const struct gt_record *record, const void *text,
                  bool is_last_chance);
/* Adds a note or loss of the collector's own, which ends now. */
void gt_store_note(struct gt_store *store, enum gt_note_type type, const char *text);
void gt_store_loss(struct gt_store *store, enum gt_loss_type cause, uint64_t count, uint64_t begin,
                   const char *text);

void gt_store_flush_kind(struct gt_store *store, enum gt_kind kind);
void gt_store_flush(struct gt_store *store);
/* The operations that exist only here. */
uint64_t gt_store_unsaved(const struct gt_store *store);

/* Writes what is open now, with the threads' current calls, and then store->state. Unless it is
 * forced, it writes only about work that has been open for a while. */
void gt_store_snapshot(struct gt_store *store, const struct gt_rows *calls, bool is_forced);
void gt_write_state(struct gt_archive *archive, uint32_t process, const struct gt_state *state);
void gt_store_free(struct gt_store *store);

/* times.c */
uint64_t gt_archive_ticks(const struct gt_archive *archive);
/* Takes a reading of the host's clock, and returns its ticks. */
uint64_t gt_archive_read_clock(struct gt_archive *archive);
void gt_add_clock_pair(struct gt_store *store, const struct gt_clock_pair *pair);
void gt_convert_times(struct gt_store *store, enum gt_kind kind, struct gt_rows *rows);

#endif
