/* The names of the subject's events, each with what a format has made of it. Programs put step
 * numbers in their ranges, so names are forgotten when they grow many, and may then come anew. */
#ifndef GT_EXPORT_NAMES_H
#define GT_EXPORT_NAMES_H

#include "export/totals.h"

struct gt_output;

struct gt_name {
    struct gt_name *next; /* with the same hash */
    uint64_t number;      /* the format's own, 0 at first */
    char *quoted;
    size_t quoted_size;
    struct gt_total *total; /* which has the name's bytes, and its domain */
};

struct gt_names {
    struct gt_map by_hash, by_source;
    size_t bytes;
};

struct gt_name *gt_intern(struct gt_job *job, enum gt_domain domain, const char *bytes,
                          size_t size);
/* Also saves their totals, if the job keeps them. */
void gt_forget_names(struct gt_job *job);

typedef void gt_quoter(struct gt_output *out, const char *bytes, size_t size);
void gt_quote_name(struct gt_name *name, gt_quoter *quote);

/* The bare function name within a demangled one. Changes *size to match. */
const char *gt_truncated_name(const char *name, size_t *size);
/* A kernel's name in one of rocprofv3's three forms; it need not end with a NUL. */
const char *gt_symbol_name(struct gt_trace *trace, uint32_t symbol, enum gt_kernel_names form,
                           size_t *size);

#endif
