#include "analyze/table.h"

#include <string.h>
#include <xxhash.h>

/* Names with equal hashes take the next odd keys. Leaves the name's key in *key. */
static struct gt_line *probe(const struct gt_table *table, uint64_t tag, const void *name,
                             size_t size, uint64_t *key)
{
    for (*key = XXH3_64bits_withSeed(name, size, tag) | 1;; *key += 2) {
        struct gt_line *line = gt_map_pointer(&table->by_hash, *key);
        if (!line ||
            (line->tag == tag && line->name_size == size && !memcmp(line->name, name, size)))
            return line;
    }
}

struct gt_line *gt_table_find(const struct gt_table *table, uint64_t tag, const void *name,
                              size_t size)
{
    uint64_t key;
    return probe(table, tag, name, size, &key);
}

struct gt_line *gt_table_line(struct gt_table *table, uint64_t tag, const void *name, size_t size)
{
    uint64_t key;
    struct gt_line *line = probe(table, tag, name, size, &key);
    if (line)
        return line;
    line = gt_zeroed(1, sizeof *line + size + 1);
    line->index = (uint32_t)table->lines.count;
    line->tag = tag;
    line->name_size = size;
    line->name = memcpy(line + 1, name, size);
    gt_map_entry(&table->by_hash, key)->pointer = line;
    *GT_PUSH(&table->lines) = line;
    return line;
}

struct gt_line *gt_table_try(struct gt_table *table, uint64_t tag, const void *name, size_t size)
{
    return table->lines.count < GT_MOST_LINES ? gt_table_line(table, tag, name, size)
                                              : gt_table_find(table, tag, name, size);
}

static int compare_lines(const void *left, const void *right)
{
    const struct gt_line *a = *(struct gt_line *const *)left, *b = *(struct gt_line *const *)right;
    if (a->times.total != b->times.total)
        return a->times.total > b->times.total ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

void gt_table_sort(struct gt_table *table)
{
    if (table->lines.count)
        qsort(table->lines.items, table->lines.count, sizeof(struct gt_line *), compare_lines);
}

void gt_line_merge(struct gt_line *line, const struct gt_line *other)
{
    gt_times_merge(&line->times, &other->times);
    line->calls += other->calls;
    line->failures += other->failures;
    line->bytes += other->bytes;
    line->device_ns += other->device_ns;
    line->operations += other->operations;
}

struct gt_line gt_table_sum(const struct gt_table *table)
{
    struct gt_line sum = {.name = ""};
    for (size_t i = 0; i < table->lines.count; i++)
        gt_line_merge(&sum, table->lines.items[i]);
    return sum;
}

void gt_table_free(struct gt_table *table)
{
    for (size_t i = 0; i < table->lines.count; i++) {
        gt_times_free(&table->lines.items[i]->times);
        free(table->lines.items[i]);
    }
    free(table->lines.items);
    gt_map_free(&table->by_hash);
    *table = (struct gt_table){0};
}
