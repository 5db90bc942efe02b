/* The format of ROCm up to 6.2. It only looks like XML: values need no quotes, '#' starts a comment
 * or an include, and a section inherits from the one that its base names. */
#include "counters/definitions.h"
#include "support/document.h"

#include <strings.h>

#define SPACES " \t\r\n"
enum { MOST_INCLUDES = 16, MOST_BASES = 16 };

enum attribute { NAME, BLOCK, EVENT, EXPRESSION, DESCRIPTION, UNIT, BASE, ATTRIBUTE_COUNT };
static const char *const attribute_names[ATTRIBUTE_COUNT] = {"name",  "block", "event", "expr",
                                                             "descr", "unit",  "base"};

/* The start of a section, or a metric in it. */
struct element {
    char *tag, *values[ATTRIBUTE_COUNT];
    const char *section;
    struct gt_metric metric;
};

struct reader {
    struct gt_metrics *metrics;
    struct gt_error *error;
    GT_ARRAY(struct element) elements;
    size_t includes;
};

struct source {
    const char *path, *at, *counted, *section;
    size_t line;
};

static size_t line_of(struct source *source)
{
    for (; source->counted < source->at; source->counted++)
        source->line += *source->counted == '\n';
    return source->line;
}

static bool refuse(struct reader *reader, struct source *source, const char *cause)
{
    return gt_fail(reader->error, "%s:%zu: %s", source->path, line_of(source), cause);
}

static char *take_until(struct source *source, const char *ends)
{
    size_t length = strcspn(source->at, ends);
    source->at += length;
    return gt_allocated(strndup(source->at - length, length));
}

static bool accept(struct source *source, const char *text)
{
    source->at += strspn(source->at, SPACES);
    return !strncmp(source->at, text, strlen(text)) && (source->at += strlen(text));
}

/* NULL if its quotes are not closed. */
static char *take_value(struct source *source)
{
    const char *quote = accept(source, "\"") ? "\"" : accept(source, "'") ? "'" : NULL;
    if (quote && !strchr(source->at, *quote))
        return NULL;
    char *value = take_until(source, quote ? quote : SPACES ">");
    size_t length = strlen(value);
    if (quote)
        source->at++;
    else if (length && value[length - 1] == '/' && *source->at == '>')
        value[length - 1] = '\0';
    return value;
}

static bool read_element(struct reader *reader, struct source *source)
{
    struct element *element = GT_PUSH(&reader->elements);
    *element = (struct element){
        .metric = {.type = GT_SUMMING_COUNTER, .file = source->path, .line = line_of(source)}};
    element->tag = take_until(source, SPACES "/>");
    while (!accept(source, ">") && !accept(source, "/>")) {
        char *key = take_until(source, SPACES "=<>");
        char *value = accept(source, "=") ? take_value(source) : NULL;
        size_t i = 0;
        while (i < ATTRIBUTE_COUNT && strcasecmp(key, attribute_names[i]) != 0)
            i++;
        free(key);
        if (!value)
            return refuse(reader, source, "a tag holds NAME=VALUE or NAME=\"VALUE\" up to its '>'");
        if (i < ATTRIBUTE_COUNT && !element->values[i])
            element->values[i] = value;
        else
            free(value);
    }
    if (strcasecmp(element->tag, "metric") != 0) {
        element->section = source->section = element->tag;
        return true;
    }
    element->section = source->section;
    element->metric.name = element->values[NAME];
    element->metric.block = element->values[BLOCK];
    element->metric.expression = element->values[EXPRESSION];
    element->metric.description = element->values[DESCRIPTION];
    element->metric.unit = element->values[UNIT];
    return gt_check_definition(&element->metric, element->values[EVENT], reader->error);
}

static bool read_text(struct reader *reader, const char *path, const char *text);

static bool read_include(struct reader *reader, struct source *source)
{
    if (++reader->includes > MOST_INCLUDES)
        return refuse(reader, source, "this include is past the limit of 16, or part of a cycle");
    char *name = take_value(source);
    if (!name)
        return refuse(reader, source, "a quotation mark is not closed");
    int folder = *name == '/' ? 0 : (int)(basename(source->path) - source->path);
    char *beside = gt_format("%.*s%s", folder, source->path, name);
    const char *path = beside;
    struct gt_error cause;
    char *text = gt_load_definition_file(reader->metrics, &path, &cause);
    bool is_good = text ? read_text(reader, path, text) : refuse(reader, source, cause.text);
    free(text);
    free(beside);
    free(name);
    return is_good;
}

static bool skip_past(struct reader *reader, struct source *source, const char *end)
{
    const char *found = strstr(source->at, end);
    return found ? (source->at = found + strlen(end)) != NULL
                 : refuse(reader, source, "this is not closed");
}

static bool read_text(struct reader *reader, const char *path, const char *text)
{
    struct source source = {path, text, text, "global", 1};
    bool is_good = true;
    while (is_good && *(source.at += strspn(source.at, SPACES))) {
        if (accept(&source, "#include")) {
            is_good = read_include(reader, &source);
        } else if (accept(&source, "<!--")) {
            is_good = skip_past(reader, &source, "-->");
        } else if (accept(&source, "</") || accept(&source, "<?")) {
            is_good = skip_past(reader, &source, ">");
        } else if (accept(&source, "<")) {
            is_good = read_element(reader, &source);
        } else {
            source.at += strcspn(source.at, *source.at == '#' ? "\n" : "<#");
        }
    }
    return is_good;
}

struct lineage {
    const char *names[MOST_BASES + 1];
    size_t count;
};

static bool inherit(struct lineage *lineage, const char *name)
{
    for (size_t i = 0; i < lineage->count; i++)
        if (!strcasecmp(lineage->names[i], name))
            return true;
    return lineage->count < MOST_BASES && (lineage->names[lineage->count++] = name);
}

static bool add_metrics(struct reader *reader)
{
    const struct element *first = reader->elements.items, *end = first + reader->elements.count;
    const char *architecture = reader->metrics->architecture;
    struct lineage lineage = {{architecture}, 1};
    inherit(&lineage, gt_family_of(architecture));
    for (size_t i = 0; i < lineage.count; i++)
        for (const struct element *at = first; at < end; at++)
            if (at->values[BASE] && !strcasecmp(at->tag, lineage.names[i]) &&
                !inherit(&lineage, at->values[BASE]))
                return gt_fail(reader->error, "%s:%zu: this base is past the limit of %d",
                               at->metric.file, at->metric.line, MOST_BASES);
    lineage.names[lineage.count++] = "global";
    while (lineage.count--)
        for (const struct element *at = first; at < end; at++)
            if (at->metric.name && !strcasecmp(at->section, lineage.names[lineage.count]))
                gt_add_metric(reader->metrics, at->metric);
    return true;
}

bool gt_read_xml_definitions(struct gt_metrics *metrics, const char *path, const char *text,
                             struct gt_error *error)
{
    struct reader reader = {.metrics = metrics, .error = error};
    GT_RESERVE(&reader.elements, 1);
    bool is_good = read_text(&reader, path, text) && add_metrics(&reader);
    for (size_t i = 0; i < reader.elements.count; i++) {
        free(reader.elements.items[i].tag);
        for (size_t value = 0; value < ATTRIBUTE_COUNT; value++)
            free(reader.elements.items[i].values[value]);
    }
    free(reader.elements.items);
    return is_good;
}
