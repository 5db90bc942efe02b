/* rocprofv3's input files. JSON is checked by json-c, and then read like YAML, which it nearly is
 * and whose parser tells the line of every value. */
#include "compat/rocprofv3/v3_options.h"

#include "compat/rocprofv3/counters.h"
#include "support/document.h"

#include <json-c/json.h>
#include <strings.h>

enum { MOST_MEBIBYTES = 1, MOST_DEPTH = 8 };

struct input {
    const char *path;
    char *text;
    gt_v3_jobs *jobs;
    struct gt_error *error;
};

static bool refuse(const struct input *input, size_t line, const char *subject, const char *cause)
{
    struct gt_error whole;
    gt_fail(&whole, "%s:%zu: %.100s%s%s", input->path, line, subject, *subject ? " " : "", cause);
    *input->error = whole;
    return false;
}

static bool set(const struct input *input, size_t line, const char *name, const char *value)
{
    const struct gt_v3_option *option = gt_v3_find(name, input->error);
    return (option &&
            gt_v3_set(&input->jobs->items[input->jobs->count - 1], option, value, input->error)) ||
           refuse(input, line, name, input->error->text);
}

static bool add_job(const struct input *input, size_t line, const char *folder)
{
    if (input->jobs->count == GT_V3_MOST_JOBS)
        return refuse(input, line, "", "is past the limit of 256 jobs");
    *GT_PUSH(input->jobs) = (struct gt_v3_job){.folder = folder};
    return true;
}

/* Each "pmc:" line is a job. As with AMD, other lines say nothing. */
static bool read_lines(const struct input *input, char **kernel_line)
{
    char *rest = input->text;
    for (size_t number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        const char *names = gt_counters_of_line(line);
        if (names && !(add_job(input, number, "pmc") && set(input, number, "pmc", names)))
            return false;
        line += strspn(line, " \t");
        if (kernel_line && !strncasecmp(line, "kernel", strlen("kernel")) && strchr(line, ':')) {
            free(*kernel_line);
            *kernel_line = gt_format("%s", strchr(line, ':') + 1);
        }
    }
    return true;
}

/* People write comments into JSON, in all three ways. */
static void blank_comments(char *text)
{
    for (bool is_quoted = false; *text; text++) {
        const char *end = is_quoted                 ? NULL
                          : !strncmp(text, "//", 2) ? text + strcspn(text, "\n")
                          : !strncmp(text, "/*", 2) ? strstr(text + 2, "*/")
                                                    : NULL;
        if (end)
            for (end += text[1] == '*' ? 2 : 0; text < end; text++)
                *text = *text == '\n' ? '\n' : ' ';
        if (end)
            text--;
        else if (*text == '#' && !is_quoted)
            memset(text, ' ', strcspn(text, "\n"));
        else if (*text == '\\' && is_quoted && text[1])
            text++;
        else if (*text == '"')
            is_quoted = !is_quoted;
    }
}

static bool check_json(const struct input *input)
{
    blank_comments(input->text);
    json_tokener *tokener = gt_allocated(json_tokener_new_ex(MOST_DEPTH));
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object_put(json_tokener_parse_ex(tokener, input->text, (int)strlen(input->text) + 1));
    enum json_tokener_error problem = json_tokener_get_error(tokener);
    size_t line = gt_line_at(input->text, json_tokener_get_parse_end(tokener));
    json_tokener_free(tokener);
    return problem == json_tokener_success ||
           refuse(input, line, "", json_tokener_error_desc(problem));
}

#if GT_HAVE_YAML
/* YAML forbids indenting with tabs, but people do. */
static void expand_leading_tabs(struct input *input)
{
    gt_buffer text = {0};
    bool is_leading = true;
    for (const char *letter = input->text; *letter; letter++) {
        bool expands = is_leading && *letter == '\t';
        gt_append(&text, expands ? "  " : letter, expands ? 2 : 1);
        is_leading = *letter == '\n' || (is_leading && strchr(" \t-", *letter));
    }
    *GT_PUSH(&text) = '\0';
    free(input->text);
    input->text = (char *)text.items;
}

static size_t line_of(const yaml_node_t *node)
{
    return node->start_mark.line + 1;
}

static const char *scalar(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static bool is_null(const yaml_node_t *node)
{
    const char *text = scalar(node);
    return text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!*text || !strcmp(text, "~") || !strcasecmp(text, "null"));
}

/* A list within a list, such as a group of counters, becomes one item. NULL if it is neither that
 * nor a plain value. */
static char *item_text(yaml_document_t *document, const yaml_node_t *item)
{
    if (item->type != YAML_SEQUENCE_NODE)
        return scalar(item) ? gt_format("%s", scalar(item)) : NULL;
    gt_buffer text = {0};
    for (const yaml_node_item_t *at = item->data.sequence.items.start;
         at < item->data.sequence.items.top; at++) {
        const char *word = scalar(yaml_document_get_node(document, *at));
        if (!word || text.count > MOST_MEBIBYTES << 20) {
            free(text.items);
            return NULL;
        }
        gt_append(&text, " ", text.count > 0);
        gt_append(&text, word, strlen(word));
    }
    *GT_PUSH(&text) = '\0';
    return (char *)text.items;
}

static bool read_value(const struct input *input, yaml_document_t *document, const char *name,
                       const yaml_node_t *node)
{
    const struct gt_v3_option *option = gt_v3_find(name, input->error);
    if (!option)
        return refuse(input, line_of(node), name, input->error->text);
    if (scalar(node))
        return is_null(node) || set(input, line_of(node), name, scalar(node));
    if (node->type != YAML_SEQUENCE_NODE)
        return refuse(input, line_of(node), name, "takes no mapping");
    const yaml_node_item_t *first = node->data.sequence.items.start,
                           *end = node->data.sequence.items.top;
    if (option->form != GT_V3_LIST && end - first > 1)
        return refuse(input, line_of(node), name, "takes one value");
    for (const yaml_node_item_t *at = first; at < end; at++) {
        const yaml_node_t *item = yaml_document_get_node(document, *at);
        char *text = item_text(document, item);
        bool is_good = text || option->lacking
                           ? set(input, line_of(item), name, text ? text : "")
                           : refuse(input, line_of(item), name, "takes a list of plain values");
        free(text);
        if (!is_good)
            return false;
    }
    return true;
}

static bool read_job(const struct input *input, yaml_document_t *document, const yaml_node_t *job)
{
    if (job->type != YAML_MAPPING_NODE)
        return refuse(input, line_of(job), "a job", "must map options to their values");
    bool is_good = add_job(input, line_of(job), "pass");
    for (const yaml_node_pair_t *pair = job->data.mapping.pairs.start;
         is_good && pair < job->data.mapping.pairs.top; pair++) {
        const char *name = scalar(yaml_document_get_node(document, pair->key));
        is_good = read_value(input, document, name ? name : "",
                             yaml_document_get_node(document, pair->value));
    }
    return is_good;
}

static bool read_jobs(const struct input *input, yaml_document_t *document)
{
    const yaml_node_t *root = yaml_document_get_root_node(document), *list = NULL;
    if (root && root->type == YAML_MAPPING_NODE)
        for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
             pair < root->data.mapping.pairs.top; pair++) {
            const char *name = scalar(yaml_document_get_node(document, pair->key));
            if (name && !strcasecmp(name, "jobs"))
                list = yaml_document_get_node(document, pair->value);
        }
    if (!list || list->type != YAML_SEQUENCE_NODE ||
        list->data.sequence.items.start == list->data.sequence.items.top)
        return refuse(input, list ? line_of(list) : 1, "jobs",
                      "must be there, as a list of one or more");
    bool is_good = true;
    for (const yaml_node_item_t *at = list->data.sequence.items.start;
         is_good && at < list->data.sequence.items.top; at++)
        is_good = read_job(input, document, yaml_document_get_node(document, *at));
    return is_good;
}

static bool read_yaml(struct input *input)
{
    yaml_document_t document;
    expand_leading_tabs(input);
    if (!gt_parse_yaml(input->path, input->text, &document, input->error))
        return false;
    bool is_good = read_jobs(input, &document);
    yaml_document_delete(&document);
    return is_good;
}
#else
static bool read_yaml(struct input *input)
{
    return gt_fail(input->error, "cannot read %s: gputap was built without libyaml", input->path);
}
#endif

bool gt_read_counter_file(const char *path, gt_v3_jobs *jobs, char **kernel_line,
                          struct gt_error *error)
{
    struct input input = {path, gt_load_text(path, MOST_MEBIBYTES, error), jobs, error};
    bool is_good = input.text && read_lines(&input, kernel_line) &&
                   (jobs->count || gt_fail(error, "%s has no pmc: line", path));
    free(input.text);
    return is_good;
}

bool gt_v3_read_input(const char *path, gt_v3_jobs *jobs, struct gt_error *error)
{
    const char *suffix = strrchr(path, '.') ? strrchr(path, '.') : "";
    bool is_json = !strcasecmp(suffix, ".json");
    if (!strcasecmp(suffix, ".txt"))
        return gt_read_counter_file(path, jobs, NULL, error);
    if (!is_json && strcasecmp(suffix, ".yaml") != 0 && strcasecmp(suffix, ".yml") != 0)
        return gt_fail(
            error, "the name of the input file %s must end in .txt, .json, .yaml or .yml", path);
    struct input input = {path, gt_load_text(path, MOST_MEBIBYTES, error), jobs, error};
    bool is_good = input.text && (!is_json || check_json(&input)) && read_yaml(&input);
    free(input.text);
    if (is_good && jobs->count == 1 && !gt_v3_get(jobs->items, "pmc"))
        jobs->items->folder = NULL;
    return is_good;
}
