/* A layout is a line such as "loss flags:x type:x ... count:x": a kind and its columns. */
#include "trace/columns.h"

#include <xxhash.h>

void gt_describe_layout(enum gt_kind kind, gt_buffer *text)
{
    const struct gt_kind_info *info = &gt_kinds[kind];
    gt_append(text, info->name, strlen(info->name));
    for (size_t i = 0; i < info->field_count; i++) {
        gt_append(text, " ", 1);
        gt_append(text, info->fields[i].name, strlen(info->fields[i].name));
        gt_append(text, (char[]){':', (char)info->fields[i].coding}, 2);
    }
    gt_append(text, "\n", 1);
}

static enum gt_kind kind_named(const char *name)
{
    for (enum gt_kind kind = GT_STRING; name && kind < GT_FIRST_RING_ONLY; kind++)
        if (!strcmp(gt_kinds[kind].name, name))
            return kind;
    return GT_NO_KIND;
}

static bool parse_column(const struct gt_kind_info *info, char *word, struct gt_column *column)
{
    char *colon = strchr(word, ':');
    if (!colon || !colon[1])
        return false;
    *colon = '\0';
    *column = (struct gt_column){.coding = (enum gt_coding)colon[1]};
    for (size_t i = 0; i < info->field_count; i++)
        if (!strcmp(info->fields[i].name, word))
            column->field = &info->fields[i];
    if (!column->field || column->coding == GT_SAME || column->coding == GT_DELTA)
        return true;
    return column->coding == column->field->coding;
}

struct gt_layout gt_parse_layout(const char *line, size_t size)
{
    char *words = gt_allocated(strndup(line, size)), *rest = NULL;
    struct gt_layout layout = {.hash = XXH32(line, size, 0),
                               .kind = kind_named(strtok_r(words, " ", &rest))};
    for (char *word; layout.kind && (word = strtok_r(NULL, " ", &rest));)
        if (layout.column_count == GT_MAX_FIELDS ||
            !parse_column(&gt_kinds[layout.kind], word, &layout.columns[layout.column_count++]))
            layout.kind = GT_NO_KIND;
    free(words);
    return layout;
}

const struct gt_layout *gt_current_layout(enum gt_kind kind)
{
    static struct gt_layout layouts[GT_FIRST_RING_ONLY];
    if (!layouts[kind].kind) {
        gt_buffer line = {0};
        gt_describe_layout(kind, &line);
        layouts[kind] = gt_parse_layout((const char *)line.items, line.count - 1);
        free(line.items);
    }
    return &layouts[kind];
}
