/* What the site of some work says in words: its operators, its stack, and who launched it. */
#ifndef GT_ANALYZE_SITES_H
#define GT_ANALYZE_SITES_H

#include "support/memory.h"
#include "trace/reader.h"

/* A frame, or a call that was inlined into one. */
struct gt_code_place {
    const char *object, *file; /* "" where unknown */
    char *function;            /* demangled; NULL where unknown */
    uint32_t line;
    char *text; /* "solve(int) at heat.cu:12", "solve(int) in libheat.so" or "libheat.so+0x1a2b" */
};

struct gt_site_view {
    GT_ARRAY(const char *) operators; /* from the innermost */
    /* From the code that asked for the work, without the frames of gputap and the GPU's runtime. */
    GT_ARRAY(const struct gt_code_place *) stack;
    const struct gt_code_place *launcher; /* the one of them that the user cares for, or NULL */
    char *operators_text, *stack_text;    /* a line each; NULL for none */
};

/* A zeroed one is ready. */
struct gt_sites {
    struct gt_map sources, places, views;
    bool has_sources;
};

/* symbol is the kernel's, or 0. The view lasts as long as the sites. */
const struct gt_site_view *gt_view_site(struct gt_sites *sites, struct gt_trace *trace,
                                        uint32_t site, uint32_t symbol);
void gt_sites_free(struct gt_sites *sites);

static inline uint32_t gt_symbol_of(const struct gt_work *work)
{
    return work->record.kind == GT_KERNEL ? ((const struct gt_kernel *)work)->symbol : 0;
}

#endif
