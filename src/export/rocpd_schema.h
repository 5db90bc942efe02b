/* The tables and views of rocpd, version 3. */
#ifndef GT_EXPORT_ROCPD_SCHEMA_H
#define GT_EXPORT_ROCPD_SCHEMA_H

enum gt_rocpd_table {
    GT_ROCPD_METADATA,
    GT_ROCPD_STRING,
    GT_ROCPD_NODE,
    GT_ROCPD_PROCESS,
    GT_ROCPD_THREAD,
    GT_ROCPD_AGENT,
    GT_ROCPD_QUEUE,
    GT_ROCPD_STREAM,
    GT_ROCPD_PMC,
    GT_ROCPD_CODE_OBJECT,
    GT_ROCPD_SYMBOL,
    GT_ROCPD_TRACK,
    GT_ROCPD_EVENT,
    GT_ROCPD_ARGUMENT,
    GT_ROCPD_PMC_EVENT,
    GT_ROCPD_REGION,
    GT_ROCPD_SAMPLE,
    GT_ROCPD_KERNEL,
    GT_ROCPD_COPY,
    GT_ROCPD_ALLOCATION,
    GT_ROCPD_GRAPH_LAUNCH, /* of version 3.0.2, and only where it is asked for */
    GT_ROCPD_TABLE_COUNT
};

struct gt_rocpd_table_text {
    const char *name, *columns;
    /* A row, made of the cells c0, c1, ... and the process's :guid, :nid and :pid. NULL if we have
     * nothing for the table. */
    const char *row;
};

extern const struct gt_rocpd_table_text gt_rocpd_tables[GT_ROCPD_TABLE_COUNT];
/* Statements, up to NULL. */
extern const char *const gt_rocpd_views[];
extern const char gt_rocpd_graph_view[];

#endif
