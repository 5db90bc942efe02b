/* Where AMD's counters are defined: in the built-in set, the installed ROCm and the user's file,
 * each of which overrides the one before. */
#ifndef GT_COUNTERS_DEFINITIONS_H
#define GT_COUNTERS_DEFINITIONS_H

#include "counters/metrics.h"

#define GT_BUILT_IN_ARCHITECTURES "gfx906, gfx908, gfx90a, gfx942, gfx950, gfx11 and gfx12"

/* users_file may be NULL. The metrics are to be freed after a failure too. */
bool gt_load_metrics(struct gt_metrics *metrics, const char *architecture, const char *users_file,
                     struct gt_error *error);
/* Adds what a file's text defines for the metrics' architecture, whatever its format. */
bool gt_read_definitions(struct gt_metrics *metrics, const char *path, const char *text,
                         struct gt_error *error);

/* The rest is for the readers of the formats. */
bool gt_read_yaml_definitions(struct gt_metrics *metrics, const char *path, const char *text,
                              struct gt_error *error);
bool gt_read_xml_definitions(struct gt_metrics *metrics, const char *path, const char *text,
                             struct gt_error *error);
void gt_add_built_in_metrics(struct gt_metrics *metrics);
/* The GPUs whose counters are the same, such as gfx11 for gfx1100; else the name itself. */
const char *gt_family_of(const char *architecture);
/* Notes the path in metrics->files, and gives the text, which the caller frees, or NULL. */
char *gt_load_definition_file(struct gt_metrics *metrics, const char **path,
                              struct gt_error *error);
/* Checks a definition as a file gives it, with NULL for what it lacks, and completes it. */
bool gt_check_definition(struct gt_metric *metric, const char *event, struct gt_error *error);

#endif
