/* Buffered output. Hot loops take room for a whole row, fill it through a pointer, and hand the
 * pointer back. A failure fails the job, and later output is dropped. */
#ifndef GT_EXPORT_OUTPUT_H
#define GT_EXPORT_OUTPUT_H

#include "export/job.h"

#include <string.h>

/* A zeroed one collects its bytes in memory. */
struct gt_output {
    char *start, *at, *limit;
    struct gt_job *job;
    int descriptor;
};

/* More than any row needs for its keys and numbers. */
enum { GT_ROW_ROOM = 2048 };

/* Opens a file of the job's folder, or for a NULL name the job's pipe or device. */
void gt_output_open(struct gt_output *out, struct gt_job *job, const char *name);
/* Opens what gt_job_path returned. */
void gt_output_open_path(struct gt_output *out, struct gt_job *job, const char *path);
void gt_output_close(struct gt_output *out);
void gt_make_room(struct gt_output *out, size_t size);

/* Room for GT_ROW_ROOM and extra bytes. Set out->at to the end of what was put there. */
static inline __attribute__((returns_nonnull)) char *gt_room(struct gt_output *out, size_t extra)
{
    if (GT_UNLIKELY((uintptr_t)out->limit - (uintptr_t)out->at < GT_ROW_ROOM + extra))
        gt_make_room(out, GT_ROW_ROOM + extra);
    return out->at;
}

static inline void gt_write(struct gt_output *out, const void *bytes, size_t size)
{
    out->at = mempcpy(gt_room(out, size), bytes, size);
}

static inline __attribute__((always_inline)) void gt_write_text(struct gt_output *out,
                                                                const char *text)
{
    gt_write(out, text, strlen(text));
}

/* Leaves a NUL at out->at. */
void gt_print(struct gt_output *out, const char *format, ...) GT_PRINTF(2);
/* A JSON string with its quotes, from any bytes. */
void gt_write_json(struct gt_output *out, const char *bytes, size_t size);
/* The same after a text, such as a key. */
void gt_write_json_after(struct gt_output *out, const char *before, const char *string);

/* A CSV field with its quotes, from any bytes, that a spreadsheet takes for text. */
void gt_write_csv(struct gt_output *out, const char *bytes, size_t size);

/* A format has one way to quote each domain's names, and the name keeps the result. */
static inline void gt_write_name(struct gt_output *out, struct gt_name *name, gt_quoter *quote)
{
    if (!name->quoted)
        gt_quote_name(name, quote);
    gt_write(out, name->quoted, name->quoted_size);
}

static inline __attribute__((always_inline)) char *gt_put(char *at, const char *text)
{
    return mempcpy(at, text, strlen(text));
}

/* As printf's "%.6f", and many times quicker for a whole number. */
void gt_write_fixed(struct gt_output *out, double value);
/* A finite JSON number after a text. A whole one keeps its point, so that a reader sees one type.
 */
void gt_write_json_real(struct gt_output *out, const char *before, double value);

/* Fills the table that gt_put_digits uses. */
void gt_prepare_digits(void);
/* Both may spoil a few bytes past the end that they return. */
char *gt_put_digits(char *at, uint64_t value);
char *gt_put_address(char *at, uint64_t address); /* quoted, with 0x and 16 digits */

static inline __attribute__((always_inline)) char *gt_put_number(char *at, const char *before,
                                                                 uint64_t value)
{
    at = gt_put(at, before);
    if (value >= 10)
        return gt_put_digits(at, value);
    *at = (char)('0' + value);
    return at + 1;
}

#endif
