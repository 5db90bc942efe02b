/* What a kernel or an API call does, as far as its name tells. */
#ifndef GT_ANALYZE_CLASSES_H
#define GT_ANALYZE_CLASSES_H

#include "trace/reader.h"

enum gt_work_class {
    GT_MATRIX_WORK,
    GT_ATTENTION_WORK,
    GT_OTHER_WORK,
    GT_COLLECTIVE_WORK,
    GT_COPY_WORK,
    GT_WORK_CLASS_COUNT
};

enum gt_call_class { GT_OTHER_CALL, GT_WAITING_CALL, GT_ALLOCATING_CALL, GT_COMPILING_CALL };

enum gt_work_class gt_kernel_class(const char *name);
enum gt_call_class gt_call_class(const char *name);

#endif
