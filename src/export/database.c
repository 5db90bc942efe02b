#include "export/database.h"

#if GT_HAVE_SQLITE3

#include "support/text.h"

#include <errno.h>
#include <string.h>

enum { BATCH_CELLS = 8192, BATCH_TEXT = 256 << 10 };

struct batch_table {
    sqlite3_vtab base;
    const struct gt_database *database;
};

struct batch_cursor {
    sqlite3_vtab_cursor base;
    const struct gt_rows *rows;
    size_t first_cell;
};

static int connect_batch(sqlite3 *connection, void *database, int count, const char *const *words,
                         sqlite3_vtab **result, char **error)
{
    (void)count, (void)words, (void)error;
    int status =
        sqlite3_declare_vtab(connection, "CREATE TABLE batch (c0, c1, c2, c3, c4, c5, c6, "
                                         "c7, c8, c9, c10, c11, c12, c13, c14, c15, c16, c17)");
    if (status != SQLITE_OK)
        return status;
    struct batch_table *table = gt_zeroed(1, sizeof *table);
    table->database = database;
    *result = &table->base;
    return SQLITE_OK;
}

static int disconnect_batch(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    (void)table, (void)plan;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    struct batch_cursor *cursor = gt_zeroed(1, sizeof *cursor);
    cursor->rows = ((struct batch_table *)table)->database->batch;
    *result = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    free(cursor);
    return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *cursor, int plan, const char *name, int count,
                      sqlite3_value **values)
{
    (void)plan, (void)name, (void)count, (void)values;
    ((struct batch_cursor *)cursor)->first_cell = 0;
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct batch_cursor *cursor = (struct batch_cursor *)base;
    cursor->first_cell += cursor->rows->width;
    return SQLITE_OK;
}

static int at_end(sqlite3_vtab_cursor *base)
{
    const struct batch_cursor *cursor = (struct batch_cursor *)base;
    return cursor->first_cell >= cursor->rows->cells.count;
}

static int give_cell(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct batch_cursor *cursor = (struct batch_cursor *)base;
    const struct gt_cell *cell = &cursor->rows->cells.items[cursor->first_cell + column];
    if (cell->type == GT_NUMBER_CELL)
        sqlite3_result_int64(result, (sqlite3_int64)cell->value);
    else if (cell->type == GT_REAL_CELL)
        sqlite3_result_double(result, cell->real);
    else if (cell->type == GT_TEXT_CELL)
        sqlite3_result_text(result, (const char *)cursor->rows->texts.items + cell->value,
                            (int)cell->size, SQLITE_STATIC);
    return SQLITE_OK;
}

static void check(const struct gt_database *database, int status)
{
    if (status == SQLITE_OK)
        return;
    /* "disk I/O error" names no cause. */
    bool has_cause = status == SQLITE_IOERR && errno;
    gt_job_fail(database->job, "cannot write %s: %s", database->job->path,
                has_cause ? strerror(errno) : sqlite3_errmsg(database->connection));
}

void gt_execute(struct gt_database *database, const char *sql)
{
    if (!database->job->failed)
        check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

sqlite3_stmt *gt_prepare(struct gt_database *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (!database->job->failed)
        check(database, sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL));
    return statement;
}

uint64_t gt_step(struct gt_database *database, sqlite3_stmt *statement)
{
    if (!gt_job_goes_on(database->job))
        return 0;
    int status = sqlite3_step(statement);
    uint64_t value = status == SQLITE_ROW ? (uint64_t)sqlite3_column_int64(statement, 0) : 0;
    check(database, status == SQLITE_ROW || status == SQLITE_DONE ? SQLITE_OK : status);
    sqlite3_reset(statement);
    return value;
}

void gt_database_open(struct gt_database *database, struct gt_job *job)
{
    static const sqlite3_module batch = {.xConnect = connect_batch,
                                         .xBestIndex = plan_scan,
                                         .xDisconnect = disconnect_batch,
                                         .xOpen = open_cursor,
                                         .xClose = close_cursor,
                                         .xFilter = start_scan,
                                         .xNext = next_row,
                                         .xEof = at_end,
                                         .xColumn = give_cell};
    *database = (struct gt_database){.job = job};
    char *staged = gt_job_path(job, job->name);
    if (!staged)
        return;
    /* SQLite would take a path that starts with "file:" for a URI. Nobody else knows of the file
     * yet, so it needs no locks, which some shared file systems lack. */
    char *path = gt_format("%s%s", *staged == '/' ? "" : "./", staged);
    check(database,
          sqlite3_open_v2(path, &database->connection,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                          "unix-none"));
    free(path);
    free(staged);
    if (!job->failed)
        check(database, sqlite3_create_module(database->connection, "batch", &batch, database));
    gt_execute(database, "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; "
                         "PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF; BEGIN");
}

void gt_database_close(struct gt_database *database)
{
    gt_execute(database, "COMMIT");
    sqlite3_close(database->connection);
}

void gt_add_text(struct gt_rows *rows, const char *text, size_t size)
{
    *GT_PUSH(&rows->cells) =
        (struct gt_cell){{rows->texts.count}, (uint32_t)size, text ? GT_TEXT_CELL : GT_NULL_CELL};
    if (!text)
        return;
    GT_RESERVE(&rows->texts, 1); /* an empty text needs an address too */
    gt_append(&rows->texts, text, size);
}

void gt_add_bytes(struct gt_rows *rows, const char *bytes, size_t size)
{
    char *valid = !bytes || gt_is_utf8(bytes, size) ? NULL : gt_utf8(bytes, size);
    gt_add_text(rows, valid ? valid : bytes, valid ? strlen(valid) : size);
    free(valid);
}

void gt_flush_rows(struct gt_database *database, struct gt_rows *rows)
{
    database->batch = rows;
    if (rows->cells.count)
        gt_step(database, rows->insert);
    rows->cells.count = rows->texts.count = 0;
}

uint64_t gt_end_row(struct gt_database *database, struct gt_rows *rows)
{
    if (!rows->width)
        rows->width = rows->cells.count;
    if (rows->cells.count >= BATCH_CELLS || rows->texts.count >= BATCH_TEXT)
        gt_flush_rows(database, rows);
    return ++rows->count;
}

void gt_free_rows(struct gt_rows *rows)
{
    sqlite3_finalize(rows->insert);
    free(rows->cells.items);
    free(rows->texts.items);
}

#endif
