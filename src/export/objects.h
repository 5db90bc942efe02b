/* The pieces of JSON that more than one format has. */
#ifndef GT_EXPORT_OBJECTS_H
#define GT_EXPORT_OBJECTS_H

#include "export/events.h"
#include "export/output.h"

void gt_write_agent(struct gt_output *out, const struct gt_agent *agent);
/* Kernel id 0 is an empty entry. */
void gt_write_symbol(struct gt_output *out, struct gt_job *job, uint32_t kernel_id);
/* An object that says whether the trace is complete. */
void gt_write_completeness(struct gt_output *out, struct gt_job *job);
/* Members of an object, each after a comma. */
void gt_write_details(struct gt_output *out, const struct gt_details *details);

/* When the subject was last seen. */
uint64_t gt_subject_end(const struct gt_job *job);
/* Stands for the machine's id, which a trace does not hold. */
uint64_t gt_host_hash(const struct gt_job *job);

#endif
