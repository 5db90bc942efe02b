/* Values with dimensions, and the machine that runs programs over them. */
#include "counters/expression.h"

#include <math.h>

enum { MOST_VALUES = 1 << 20 };

const char *const gt_dimension_names[GT_DIMENSION_COUNT] = {
    "AGENT", "XCC", "AID", "SHADER_ENGINE", "SHADER_ARRAY", "WGP", "INSTANCE"};

static const struct gt_tensor no_value = {{1, 1, 1, 1, 1, 1, 1}, NULL};

size_t gt_tensor_size(const struct gt_tensor *tensor)
{
    size_t size = 1;
    for (int i = 0; i < GT_DIMENSION_COUNT && size <= MOST_VALUES; i++)
        size *= tensor->extents[i];
    return size;
}

static struct gt_tensor filled(struct gt_tensor shape, const void *values)
{
    size_t bytes = gt_tensor_size(&shape) * sizeof(double);
    shape.values = memcpy(gt_allocated(malloc(bytes)), values, bytes);
    return shape;
}

struct gt_tensor gt_scalar(double value)
{
    return filled(no_value, &value);
}

struct gt_tensor gt_copy_tensor(const struct gt_tensor *tensor)
{
    return tensor->values ? filled(*tensor, tensor->values) : no_value;
}

struct gt_tensor gt_stored_tensor(const char *dimensions, const void *bytes, size_t size)
{
    struct gt_tensor shape = no_value;
    for (int i = 0; i < GT_DIMENSION_COUNT; i++) {
        size_t length = strlen(gt_dimension_names[i]);
        if (strncmp(dimensions, gt_dimension_names[i], length) != 0 || dimensions[length] != '=')
            continue;
        shape.extents[i] = (uint32_t)strtoul(dimensions + length + 1, (char **)&dimensions, 10);
        dimensions += *dimensions == ' ';
    }
    return size && size == gt_tensor_size(&shape) * sizeof(double) ? filled(shape, bytes)
                                                                   : no_value;
}

double gt_tensor_sum(const struct gt_tensor *tensor)
{
    double sum = tensor->values ? 0 : NAN;
    for (size_t i = 0, size = tensor->values ? gt_tensor_size(tensor) : 0; i < size; i++)
        sum += tensor->values[i];
    return sum;
}

/* Where the value at this place of whole falls in part, which lacks some of its dimensions. */
static size_t project(const struct gt_tensor *whole, size_t place, const struct gt_tensor *part)
{
    size_t at = 0, stride = 1;
    for (int i = GT_DIMENSION_COUNT - 1; i >= 0 && place; i--) {
        if (whole->extents[i] == 1)
            continue;
        if (part->extents[i] != 1)
            at += place % whole->extents[i] * stride;
        stride *= part->extents[i];
        place /= whole->extents[i];
    }
    return at;
}

struct gt_tensor gt_reduce(struct gt_tensor tensor, enum gt_reduction how, unsigned dimensions)
{
    if (!tensor.values)
        return no_value;
    struct gt_tensor result = tensor;
    for (int i = 0; i < GT_DIMENSION_COUNT; i++)
        if (dimensions >> i & 1)
            result.extents[i] = 1;
    size_t size = gt_tensor_size(&tensor), kept = gt_tensor_size(&result);
    result.values = gt_zeroed(kept, sizeof(double));
    for (size_t i = 0; how >= GT_LEAST && i < kept; i++)
        result.values[i] = NAN;
    for (size_t i = 0; i < size; i++) {
        double *to = &result.values[kept == 1 ? 0 : project(&tensor, i, &result)];
        double value = tensor.values[i];
        *to = how < GT_LEAST ? *to + value : (how == GT_LEAST ? fmin : fmax)(*to, value);
    }
    for (size_t i = 0; how == GT_MEAN && i < kept; i++)
        result.values[i] /= (double)size / (double)kept;
    free(tensor.values);
    return result;
}

static struct gt_tensor slice(struct gt_tensor tensor, const struct gt_step *step)
{
    uint32_t extent = tensor.extents[step->dimensions];
    if (!tensor.values || step->first >= extent || !step->count) {
        free(tensor.values);
        return no_value;
    }
    size_t size = gt_tensor_size(&tensor), inner = 1, kept = 0;
    for (unsigned i = step->dimensions + 1; i < GT_DIMENSION_COUNT; i++)
        inner *= tensor.extents[i];
    uint32_t count = tensor.extents[step->dimensions] = GT_MIN(step->count, extent - step->first);
    for (size_t i = 0; i < size; i++)
        if (i / inner % extent - step->first < count)
            tensor.values[kept++] = tensor.values[i];
    return tensor;
}

static double operate(char sign, double a, double b)
{
    switch (sign) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    default: return b == 0 ? 0 : a / b;
    }
}

/* An operand is repeated along the dimensions that it lacks. */
static struct gt_tensor combine(char sign, const struct gt_tensor *a, const struct gt_tensor *b)
{
    struct gt_tensor result = no_value;
    for (int i = 0; i < GT_DIMENSION_COUNT; i++) {
        if (a->extents[i] != b->extents[i] && a->extents[i] != 1 && b->extents[i] != 1)
            return no_value;
        result.extents[i] = GT_MAX(a->extents[i], b->extents[i]);
    }
    size_t size = gt_tensor_size(&result);
    if (!a->values || !b->values || size > MOST_VALUES)
        return no_value;
    result.values = gt_zeroed(size, sizeof(double));
    for (size_t i = 0; i < size; i++)
        result.values[i] =
            operate(sign, a->values[project(&result, i, a)], b->values[project(&result, i, b)]);
    return result;
}

struct gt_tensor gt_run_program(const gt_program *program,
                                struct gt_tensor (*look_up)(void *, const struct gt_step *),
                                void *context)
{
    struct gt_tensor *stack = gt_zeroed(program->count + 1, sizeof *stack), *top = stack;
    for (size_t i = 0; i < program->count; i++) {
        const struct gt_step *step = &program->items[i];
        switch (step->kind) {
        case GT_NUMBER: *++top = gt_scalar(step->number); break;
        case GT_NAME: *++top = look_up(context, step); break;
        case GT_REDUCE: *top = gt_reduce(*top, step->reduction, step->dimensions); break;
        case GT_SLICE: *top = slice(*top, step); break;
        case GT_ARITHMETIC: {
            struct gt_tensor result = combine(step->sign, top - 1, top);
            free(top--->values);
            free(top->values);
            *top = result;
        }
        }
    }
    struct gt_tensor result = *top;
    free(stack);
    return result;
}
