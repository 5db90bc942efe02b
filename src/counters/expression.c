/* Compiles an expression into a program. */
#include "counters/expression.h"

#include <ctype.h>
#include <strings.h>

#define SPACES " \t\r\n"

struct parser {
    const char *at;
    gt_program *program;
    struct gt_error *error;
    int depth;
};

static const char *const reductions[] = {"sum", "avr", "min", "max"};

static char peek(struct parser *parser)
{
    return *(parser->at += strspn(parser->at, SPACES));
}

static bool accept(struct parser *parser, char sign)
{
    return peek(parser) == sign && parser->at++;
}

static bool missing(struct parser *parser, const char *what)
{
    return peek(parser) ? gt_fail(parser->error, "%s must come before '%.20s'", what, parser->at)
                        : gt_fail(parser->error, "%s is missing at the end", what);
}

static bool expect(struct parser *parser, char sign)
{
    return accept(parser, sign) || missing(parser, (char[]){'\'', sign, '\'', '\0'});
}

static size_t word_length(struct parser *parser)
{
    size_t length = 0;
    if (!isdigit((uint8_t)peek(parser)))
        while (isalnum((uint8_t)parser->at[length]) || parser->at[length] == '_')
            length++;
    return length;
}

/* Takes the next word if it is one of these, and gives its index, or else -1. */
static int accept_word(struct parser *parser, const char *const *words, size_t count)
{
    size_t length = word_length(parser);
    for (size_t i = 0; i < count; i++)
        if (!strncasecmp(parser->at, words[i], length) && !words[i][length]) {
            parser->at += length;
            return (int)i;
        }
    return -1;
}

static bool emit(struct parser *parser, struct gt_step step)
{
    *GT_PUSH(parser->program) = step;
    return true;
}

static bool read_index(struct parser *parser, uint32_t *index)
{
    if (!isdigit((uint8_t)peek(parser)))
        return missing(parser, "a whole number");
    unsigned long number = strtoul(parser->at, (char **)&parser->at, 10);
    *index = (uint32_t)GT_MIN(number, UINT32_MAX);
    return true;
}

static bool read_dimension(struct parser *parser, unsigned *dimension)
{
    if (peek(parser) && !strncasecmp(parser->at, "DIMENSION_", strlen("DIMENSION_")))
        parser->at += strlen("DIMENSION_");
    int found = accept_word(parser, gt_dimension_names, GT_DIMENSION_COUNT);
    *dimension = (unsigned)found;
    return found >= 0 || missing(parser, "a dimension such as DIMENSION_XCC");
}

static bool read_name(struct parser *parser)
{
    size_t length = word_length(parser);
    if (!length)
        return missing(parser, "a name, a number or '('");
    char *name = gt_allocated(strndup(parser->at, length));
    parser->at += length;
    return emit(parser, (struct gt_step){.kind = GT_NAME, .name = name});
}

static struct gt_step *last_step(struct parser *parser)
{
    return &parser->program->items[parser->program->count - 1];
}

static bool read_sum(struct parser *parser);

static bool read_operand(struct parser *parser)
{
    size_t first = parser->program->count;
    if (!read_sum(parser))
        return false;
    for (size_t i = first; i < parser->program->count; i++)
        parser->program->items[i].is_bare = false;
    return expect(parser, ',');
}

static bool read_reduce(struct parser *parser)
{
    if (!read_operand(parser))
        return false;
    int how = accept_word(parser, reductions, GT_COUNT(reductions));
    if (how < 0)
        return missing(parser, "sum, avr, min or max");
    unsigned dimensions = 0, dimension;
    if (!accept(parser, ','))
        dimensions = GT_EVERY_DIMENSION;
    else if (!expect(parser, '['))
        return false;
    for (bool more = !dimensions; more;) {
        if (!read_dimension(parser, &dimension) ||
            !((more = accept(parser, ',')) || expect(parser, ']')))
            return false;
        dimensions |= 1u << dimension;
    }
    return emit(parser,
                (struct gt_step){.kind = GT_REDUCE, .reduction = how, .dimensions = dimensions});
}

static bool read_select(struct parser *parser)
{
    if (!read_operand(parser) || !expect(parser, '['))
        return false;
    do {
        struct gt_step step = {.kind = GT_SLICE, .count = 1};
        if (!read_dimension(parser, &step.dimensions) || !expect(parser, '=') ||
            !expect(parser, '[') || !read_index(parser, &step.first) || !expect(parser, ']'))
            return false;
        emit(parser, step);
    } while (accept(parser, ','));
    return expect(parser, ']');
}

static bool read_accumulate(struct parser *parser)
{
    static const char *const resolutions[] = {"NONE", "LOW_RES", "HIGH_RES"};
    if (!read_name(parser) || !expect(parser, ','))
        return false;
    int resolution = accept_word(parser, resolutions, GT_COUNT(resolutions));
    if (resolution > 0) {
        char *level = last_step(parser)->name;
        last_step(parser)->name = gt_format("accumulate(%s,%s)", level, resolutions[resolution]);
        free(level);
    }
    return resolution >= 0 || missing(parser, "NONE, LOW_RES or HIGH_RES");
}

/* The older forms take instances, each summed over the shader engines. */
static bool emit_instances(struct parser *parser, uint32_t first, uint32_t count,
                           enum gt_reduction how)
{
    struct gt_step reduce = {.kind = GT_REDUCE,
                             .dimensions =
                                 1 << GT_SHADER_ENGINE | 1 << GT_SHADER_ARRAY | 1 << GT_WGP};
    emit(parser, (struct gt_step){
                     .kind = GT_SLICE, .dimensions = GT_INSTANCE, .first = first, .count = count});
    emit(parser, reduce);
    reduce.reduction = how;
    reduce.dimensions = GT_EVERY_DIMENSION;
    return emit(parser, reduce);
}

static bool read_call(struct parser *parser)
{
    static const char *const names[] = {"reduce", "select", "accumulate"};
    static bool (*const readers[])(struct parser *) = {read_reduce, read_select, read_accumulate};
    int function = accept_word(parser, names, GT_COUNT(names));
    if (function >= 0)
        return expect(parser, '(') && readers[function](parser);
    uint32_t count = 0;
    int how = accept_word(parser, reductions, GT_COUNT(reductions));
    if (how < 0)
        return gt_fail(parser->error, "there is no function %.*s",
                       (int)GT_MIN(word_length(parser), 40), parser->at);
    return expect(parser, '(') && read_name(parser) && expect(parser, ',') &&
           read_index(parser, &count) && emit_instances(parser, 0, count, how);
}

static bool read_factor(struct parser *parser)
{
    if (accept(parser, '('))
        return read_sum(parser) && expect(parser, ')');
    if (isdigit((uint8_t)parser->at[parser->at[0] == '.']))
        return emit(parser, (struct gt_step){.number = strtod(parser->at, (char **)&parser->at)});
    const char *after = parser->at + word_length(parser);
    if (after != parser->at && after[strspn(after, SPACES)] == '(')
        return read_call(parser) && expect(parser, ')');
    if (!read_name(parser))
        return false;
    uint32_t index = 0;
    if (accept(parser, '['))
        return read_index(parser, &index) && expect(parser, ']') &&
               emit_instances(parser, index, 1, GT_SUM);
    return last_step(parser)->is_bare = true;
}

static bool read_chain(struct parser *parser, const char signs[2], bool (*read)(struct parser *))
{
    bool is_good = read(parser);
    for (char sign;
         is_good && (accept(parser, sign = signs[0]) || accept(parser, sign = signs[1]));)
        is_good = read(parser) && emit(parser, (struct gt_step){GT_ARITHMETIC, .sign = sign});
    return is_good;
}

static bool read_product(struct parser *parser)
{
    return read_chain(parser, "*/", read_factor);
}

static bool read_sum(struct parser *parser)
{
    if (parser->depth++ > GT_MOST_NESTING)
        return gt_fail(parser->error, "it nests deeper than the limit of %d", GT_MOST_NESTING);
    bool is_good = read_chain(parser, "+-", read_product);
    parser->depth--;
    return is_good;
}

bool gt_compile(const char *expression, gt_program *program, struct gt_error *error)
{
    struct parser parser = {expression, program, error, 0};
    return read_sum(&parser) && (!peek(&parser) || missing(&parser, "an operator"));
}

void gt_free_program(gt_program *program)
{
    for (size_t i = 0; i < program->count; i++)
        free(program->items[i].name);
    free(program->items);
    *program = (gt_program){0};
}
