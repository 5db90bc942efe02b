/* The two YAML schemas: that of ROCm 6.3, by name, and that of ROCm 7, with lists. */
#include "counters/definitions.h"
#include "support/document.h"

#if GT_HAVE_YAML
#include <strings.h>

/* Aliases can make a small file stand for a huge one. */
enum { MOST_WORK = 16 << 20 };

struct reader {
    struct gt_metrics *metrics;
    const char *path;
    yaml_document_t document;
    struct gt_error *error;
    size_t work;
};

/* One counter, while its definitions are gone through. */
struct choice {
    const yaml_node_t *name, *counter;
    int closeness;
};

static const yaml_node_t *node_at(struct reader *reader, int index)
{
    const yaml_node_t *node = yaml_document_get_node(&reader->document, index);
    reader->work += 1 + (node && node->type == YAML_SCALAR_NODE ? node->data.scalar.length : 0);
    return reader->work > MOST_WORK ? NULL : node;
}

static bool is(const yaml_node_t *node, yaml_node_type_t type)
{
    return node && node->type == type;
}

static char *text_of(const yaml_node_t *node)
{
    return node && node->type == YAML_SCALAR_NODE ? (char *)node->data.scalar.value : NULL;
}

#define EACH_PAIR(pair, node)                                             \
    for (const yaml_node_pair_t *pair = (node)->data.mapping.pairs.start; \
         pair < (node)->data.mapping.pairs.top && reader->work <= MOST_WORK; pair++)
#define EACH_ITEM(item, node)                                              \
    for (const yaml_node_item_t *item = (node)->data.sequence.items.start; \
         item < (node)->data.sequence.items.top && reader->work <= MOST_WORK; item++)

static const yaml_node_t *member(struct reader *reader, const yaml_node_t *node, const char *key)
{
    if (!is(node, YAML_MAPPING_NODE))
        return NULL;
    EACH_PAIR(pair, node)
    {
        const char *name = text_of(node_at(reader, pair->key));
        if (name && !strcasecmp(name, key))
            return node_at(reader, pair->value);
    }
    return NULL;
}

static bool refuse(struct reader *reader, const yaml_node_t *node, const char *cause)
{
    return gt_fail(reader->error, "%s:%zu: %s", reader->path, node ? node->start_mark.line + 1 : 1,
                   cause);
}

/* 2 if a list such as gfx90a/gfx942 names the architecture, 1 if it names its family, or 0. */
static int closeness_of(const struct reader *reader, const char *list)
{
    const char *names[] = {gt_family_of(reader->metrics->architecture),
                           reader->metrics->architecture};
    int closeness = 0;
    for (size_t length; list && *(list += strspn(list, "/, ")); list += length) {
        length = strcspn(list, "/, ");
        for (int i = closeness; i < 2; i++)
            if (!strncasecmp(list, names[i], length) && !names[i][length])
                closeness = i + 1;
    }
    return closeness;
}

static bool consider(struct reader *reader, struct choice *choice, const yaml_node_t *definition,
                     int closeness)
{
    const yaml_node_t *expression = member(reader, definition, "expression");
    const yaml_node_t *place = expression ? expression : definition ? definition : choice->counter;
    char *description = text_of(member(reader, definition, "description"));
    struct gt_metric metric = {
        .type = GT_DERIVED_COUNTER,
        .name = text_of(choice->name),
        .unit = text_of(member(reader, choice->counter, "unit")),
        .description =
            description ? description : text_of(member(reader, choice->counter, "description")),
        .block = text_of(member(reader, definition, "block")),
        .expression = text_of(expression),
        .file = reader->path,
        .line = place->start_mark.line + 1};
    if (!gt_check_definition(&metric, text_of(member(reader, definition, "event")), reader->error))
        return false;
    if (closeness && closeness >= choice->closeness) {
        choice->closeness = closeness;
        gt_add_metric(reader->metrics, metric);
    }
    return true;
}

static bool read_listed(struct reader *reader, const yaml_node_t *counter)
{
    struct choice choice = {member(reader, counter, "name"), counter, 0};
    const yaml_node_t *definitions = member(reader, counter, "definitions");
    if (!is(definitions, YAML_SEQUENCE_NODE))
        return refuse(reader, counter, "a counter needs a list 'definitions'");
    EACH_ITEM(item, definitions)
    {
        const yaml_node_t *definition = node_at(reader, *item);
        const yaml_node_t *architectures = member(reader, definition, "architectures");
        if (!is(architectures, YAML_SEQUENCE_NODE))
            return refuse(reader, definition, "a definition needs a list 'architectures'");
        int closeness = 0;
        EACH_ITEM(name, architectures)
        {
            int this = closeness_of(reader, text_of(node_at(reader, *name)));
            closeness = GT_MAX(closeness, this);
        }
        if (!consider(reader, &choice, definition, closeness))
            return false;
    }
    return true;
}

static bool read_named(struct reader *reader, const yaml_node_t *name, const yaml_node_t *counter)
{
    struct choice choice = {name, counter, 0};
    const yaml_node_t *architectures = member(reader, counter, "architectures");
    if (!is(architectures, YAML_MAPPING_NODE))
        return refuse(reader, name, "a counter needs a mapping 'architectures'");
    EACH_PAIR(pair, architectures)
    {
        int closeness = closeness_of(reader, text_of(node_at(reader, pair->key)));
        if (!consider(reader, &choice, node_at(reader, pair->value), closeness))
            return false;
    }
    return true;
}

static bool read_root(struct reader *reader, const yaml_node_t *root)
{
    if (!is(root, YAML_MAPPING_NODE))
        return refuse(reader, root, "this defines no counters, in YAML or in XML");
    const yaml_node_t *sdk = member(reader, root, "rocprofiler-sdk");
    const yaml_node_t *counters = member(reader, sdk, "counters");
    if (!sdk) {
        EACH_PAIR(pair, root)
        {
            const yaml_node_t *name = node_at(reader, pair->key);
            const yaml_node_t *counter = node_at(reader, pair->value);
            if (!(text_of(name) && strstr(text_of(name), "schema-version")) &&
                !read_named(reader, name, counter))
                return false;
        }
        return true;
    }
    if (!is(counters, YAML_SEQUENCE_NODE))
        return refuse(reader, sdk, "rocprofiler-sdk needs a list 'counters'");
    EACH_ITEM(item, counters)
    {
        if (!read_listed(reader, node_at(reader, *item)))
            return false;
    }
    return true;
}

bool gt_read_yaml_definitions(struct gt_metrics *metrics, const char *path, const char *text,
                              struct gt_error *error)
{
    struct reader reader = {.metrics = metrics, .path = path, .error = error};
    if (!gt_parse_yaml(path, text, &reader.document, error))
        return false;
    bool is_good = read_root(&reader, yaml_document_get_root_node(&reader.document));
    if (reader.work > MOST_WORK)
        is_good = refuse(&reader, NULL, "it stands for more than the limit of 16 MiB of text");
    yaml_document_delete(&reader.document);
    return is_good;
}
#else
bool gt_read_yaml_definitions(struct gt_metrics *metrics, const char *path, const char *text,
                              struct gt_error *error)
{
    (void)metrics, (void)text;
    return gt_fail(error, "cannot read %s: gputap was built without libyaml", path);
}
#endif
