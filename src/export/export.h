/* Writes a trace in the formats of other tools, for `gputap export` and for AMD's command lines. */
#ifndef GT_EXPORT_EXPORT_H
#define GT_EXPORT_EXPORT_H

#include "trace/reader.h"

struct gt_exporter;

/* Each takes a path, whose missing folders are made. Those marked "stream" also write to a pipe or
 * a device, "-" and "/dev/stdout" being standard output and "/dev/stderr" standard error. */
extern const struct gt_exporter
    gt_csv_exporter,      /* the path is a prefix: "out/12_" gives out/12_kernel_trace.csv, ... */
    gt_summary_exporter,  /* stream; all chosen processes in one table */
    gt_perfetto_exporter, /* stream */
    gt_chrome_exporter,   /* stream */
    gt_json_exporter,     /* stream */
    gt_html_exporter,     /* stream */
    gt_rocpd_exporter,
    gt_otf2_exporter; /* "out/a.otf2" or "out/a" gives out/a.otf2, out/a.def and out/a/ */

/* The older tools' files, in which the chosen processes follow one another. With the path "-" they
 * write their text for the terminal to standard output. */
extern const struct gt_exporter
    gt_rocprofv2_exporter, /* "out/a" gives out/results_a.csv, out/hip_api_trace_a.csv, ... */
    gt_roctracer_exporter; /* a prefix: "out/12_" gives out/12_hip_api_trace.txt, ... */

/* How rocprofv3 divides events. Other vendors' calls join those of the same level. */
enum gt_domain {
    GT_DRIVER_DOMAIN,  /* HSA and the CUDA driver */
    GT_RUNTIME_DOMAIN, /* HIP, the CUDA runtime and OpenCL */
    GT_MARKER_DOMAIN,
    GT_KERNEL_DOMAIN,
    GT_COPY_DOMAIN,
    GT_SCRATCH_DOMAIN,
    GT_COLLECTIVE_DOMAIN,
    GT_ALLOCATION_DOMAIN,
    GT_DOMAIN_COUNT
};

enum gt_kernel_names { GT_DEMANGLED_NAMES, GT_MANGLED_NAMES, GT_TRUNCATED_NAMES };
enum gt_agent_index { GT_RELATIVE_INDEX, GT_ABSOLUTE_INDEX, GT_TYPE_RELATIVE_INDEX };
enum gt_time_unit { GT_NSEC, GT_USEC, GT_MSEC, GT_SEC };

/* The tables of gt_summary_exporter. */
struct gt_summary_options {
    bool per_domain, without_overall;
    /* A table for each extended regular expression, of the domains whose whole name it matches,
     * as in "HIP_API|KERNEL_DISPATCH". */
    const char *const *groups;
    size_t group_count;
    enum gt_time_unit unit;
    bool indented; /* as rocprofv3 does when it writes to no file */
};

/* Where rocprofv2 and roctracer put kernels and copies. */
struct gt_legacy_options {
    bool results;      /* rocprofv2's table of kernels */
    bool hip_activity; /* kernels and copies, in hcc_ops_trace */
    bool hsa_activity; /* copies, in async_copy_trace */
    bool first_layout; /* rocprofv2's --plugin-version 1 */
};

/* All zeros asks for everything, named as rocprofv3 does by default. */
struct gt_export_options {
    uint64_t from, to; /* events that touch this span of the timeline; a to of 0 means no end */
    /* By index; NULL for all. Several share one output, except that each has CSV files of its own,
     * with its rank or else its host, and its pid, after the prefix. */
    const bool *processes;
    uint64_t omitted_domains; /* GT_BIT of each gt_domain */
    uint64_t omitted_apis;    /* GT_BIT of each gt_api, for calls */
    bool without_stats;       /* CSV's _stats files and JSON's summary */
    enum gt_kernel_names kernel_names;
    bool rename_kernels; /* after the innermost range that they were launched or captured in */
    enum gt_agent_index agent_index;
    bool group_by_queue;         /* Perfetto's tracks, which otherwise are streams */
    bool graph_launches;         /* a record of each in JSON and rocpd, whatever the window */
    bool without_flows;          /* Chrome's arrows from a launch to its work */
    const char *step, *exchange; /* the page's ranges, as in gt_analysis_options */
    struct gt_summary_options summary;
    struct gt_legacy_options legacy;
    /* Told the path of each file, once all are in place. May be NULL. */
    void (*wrote)(const char *path);
};

/* Shows progress if standard error is a terminal. The files appear together at the end, and never
 * in place of a trace; after a failure the earlier ones are as they were. SIGINT, SIGTERM and
 * SIGHUP are held back until it has cleaned up, and then raised. Stores how many events it wrote,
 * unless events is NULL. */
bool gt_export(struct gt_trace *trace, const struct gt_exporter *exporter, const char *path,
               const struct gt_export_options *options, uint64_t *events, struct gt_error *error);

/* Lets a launcher refuse a bad or unmatched summary group before its program runs. */
bool gt_check_summary(const struct gt_summary_options *summary, struct gt_error *error);

#endif
