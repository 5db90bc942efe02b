/* The language of derived metrics, which docs/counters.md describes, and the values it works on. */
#ifndef GT_COUNTERS_EXPRESSION_H
#define GT_COUNTERS_EXPRESSION_H

#include "support/error.h"
#include "support/memory.h"

enum gt_dimension {
    GT_AGENT,
    GT_XCC,
    GT_AID,
    GT_SHADER_ENGINE,
    GT_SHADER_ARRAY,
    GT_WGP,
    GT_INSTANCE,
    GT_DIMENSION_COUNT
};
extern const char *const gt_dimension_names[GT_DIMENSION_COUNT];

enum { GT_EVERY_DIMENSION = (1 << GT_DIMENSION_COUNT) - 1, GT_MOST_NESTING = 64 };

/* A value for each combination of the dimensions, of which the last varies fastest. A dimension
 * that it lacks has the extent 1. values is NULL if it was not measured; free it. */
struct gt_tensor {
    uint32_t extents[GT_DIMENSION_COUNT];
    double *values;
};
size_t gt_tensor_size(const struct gt_tensor *tensor);
struct gt_tensor gt_scalar(double value);
struct gt_tensor gt_copy_tensor(const struct gt_tensor *tensor);
/* From a trace's row. Not measured if the size does not fit the dimensions. */
struct gt_tensor gt_stored_tensor(const char *dimensions, const void *bytes, size_t size);
double gt_tensor_sum(const struct gt_tensor *tensor);

enum gt_reduction { GT_SUM, GT_MEAN, GT_LEAST, GT_GREATEST };
/* Takes the tensor. dimensions has a bit for each. */
struct gt_tensor gt_reduce(struct gt_tensor tensor, enum gt_reduction how, unsigned dimensions);

/* One step of a program for a stack machine. */
struct gt_step {
    enum { GT_NUMBER, GT_NAME, GT_ARITHMETIC, GT_REDUCE, GT_SLICE } kind;
    double number;
    char *name;   /* accumulate(NAME,RESOLUTION) is one name, without spaces */
    bool is_bare; /* the name is no operand of a function or an index */
    char sign;
    enum gt_reduction reduction;
    unsigned dimensions; /* for GT_SLICE the one gt_dimension */
    uint32_t first, count;
    struct gt_metric *metric; /* what the name stands for; NULL for a property of the GPU */
};
typedef GT_ARRAY(struct gt_step) gt_program;

/* The program is to be freed after a failure too. */
bool gt_compile(const char *expression, gt_program *program, struct gt_error *error);
void gt_free_program(gt_program *program);
/* look_up gives a tensor of its own for each name. */
struct gt_tensor gt_run_program(const gt_program *program,
                                struct gt_tensor (*look_up)(void *, const struct gt_step *),
                                void *context);

#endif
