/* Fills a new SQLite file quickly. Rows gather in memory, and one statement inserts each batch from
 * a virtual table, which costs far less than binding their values. A failure fails the job. */
#ifndef GT_EXPORT_DATABASE_H
#define GT_EXPORT_DATABASE_H

#include "export/job.h"

#if GT_HAVE_SQLITE3

#include <sqlite3.h>

struct gt_cell {
    union {
        uint64_t value; /* a number, or where a text lies among its batch's */
        double real;
    };
    uint32_t size;
    enum { GT_NULL_CELL, GT_NUMBER_CELL, GT_REAL_CELL, GT_TEXT_CELL } type;
};

/* A zeroed one is empty. */
struct gt_rows {
    sqlite3_stmt *insert; /* selects c0, c1, ... from the table "batch" */
    GT_ARRAY(struct gt_cell) cells;
    gt_buffer texts;
    size_t width;
    uint64_t count; /* of all its batches: the last row's id */
};

struct gt_database {
    struct gt_job *job;
    sqlite3 *connection;
    const struct gt_rows *batch;
};

void gt_database_open(struct gt_database *database, struct gt_job *job);
/* Commits, unless the job has failed. All statements must have been finalized. */
void gt_database_close(struct gt_database *database);
void gt_execute(struct gt_database *database, const char *sql);
/* NULL if the job has failed. */
sqlite3_stmt *gt_prepare(struct gt_database *database, const char *sql);
/* Runs and resets a statement. Returns the first value of its first row, or 0. */
uint64_t gt_step(struct gt_database *database, sqlite3_stmt *statement);

static inline void gt_add_number(struct gt_rows *rows, uint64_t number)
{
    *GT_PUSH(&rows->cells) = (struct gt_cell){.value = number, .type = GT_NUMBER_CELL};
}

static inline void gt_add_real(struct gt_rows *rows, double real)
{
    *GT_PUSH(&rows->cells) = (struct gt_cell){.real = real, .type = GT_REAL_CELL};
}

/* Of valid UTF-8. A text of NULL is SQL's NULL. */
void gt_add_text(struct gt_rows *rows, const char *text, size_t size);
/* Of any bytes. */
void gt_add_bytes(struct gt_rows *rows, const char *bytes, size_t size);
/* Returns the row's number, from 1. */
uint64_t gt_end_row(struct gt_database *database, struct gt_rows *rows);
void gt_flush_rows(struct gt_database *database, struct gt_rows *rows);
void gt_free_rows(struct gt_rows *rows);

#endif
#endif
