#include "export/output.h"

#include <xxhash.h>

/* Beside its bytes a name costs its quoted form, malloc's headers and its entries in the maps. */
enum { NAME_OVERHEAD = 256, NAME_COPIES = 2 };

struct gt_name *gt_intern(struct gt_job *job, enum gt_domain domain, const char *bytes, size_t size)
{
    uint64_t hash = XXH3_64bits_withSeed(bytes, size, domain) | 1;
    struct gt_map_entry *entry = gt_map_entry(&job->names.by_hash, hash);
    for (struct gt_name *name = entry->pointer; name; name = name->next)
        if (name->total->domain == domain && name->total->size == size &&
            !memcmp(name->total->name, bytes, size))
            return name;
    struct gt_name *name = gt_zeroed(1, sizeof *name + sizeof *name->total + size + 1);
    name->next = entry->pointer;
    name->total = (struct gt_total *)(name + 1);
    name->total->domain = domain;
    name->total->size = (uint32_t)size;
    memcpy(name->total->name, bytes, size);
    job->names.bytes += NAME_OVERHEAD + NAME_COPIES * size;
    return entry->pointer = name;
}

void gt_forget_names(struct gt_job *job)
{
    struct gt_names *names = &job->names;
    GT_ARRAY(struct gt_total *) totals = {0};
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&names->by_hash, entry));)
        for (const struct gt_name *name = entry->pointer; name; name = name->next)
            if (job->keeps_totals && name->total->times.calls)
                *GT_PUSH(&totals) = name->total;
    gt_save_totals(job, totals.items, totals.count);
    free(totals.items);
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&names->by_hash, entry));) {
        for (struct gt_name *name = entry->pointer, *next; name; name = next) {
            next = name->next;
            free(name->quoted);
            free(name);
        }
    }
    gt_map_free(&names->by_hash);
    gt_map_free(&names->by_source);
    *names = (struct gt_names){0};
}

void gt_quote_name(struct gt_name *name, gt_quoter *quote)
{
    struct gt_output text = {0};
    quote(&text, name->total->name, name->total->size);
    name->quoted_size = text.at - text.start;
    name->quoted =
        memcpy(gt_allocated(malloc(name->quoted_size + 1)), text.start, name->quoted_size);
    gt_output_close(&text);
}

/* Where the text ends without the spaces and the groups in brackets at its end. */
static size_t without_groups(const char *text, size_t end)
{
    static const char closing[] = ")>]", opening[] = "(<[";
    for (const char *bracket; end;) {
        if (text[end - 1] == ' ') {
            end--;
            continue;
        }
        if (!(bracket = memchr(closing, text[end - 1], sizeof closing - 1)))
            break;
        int depth = 0;
        do {
            end--;
            depth += (text[end] == *bracket) - (text[end] == opening[bracket - closing]);
        } while (depth && end);
    }
    return end;
}

const char *gt_truncated_name(const char *name, size_t *size)
{
    size_t end = without_groups(name, *size), begin = end;
    while (begin && name[begin - 1] != ' ' && name[begin - 1] != ':')
        begin--;
    if (begin == end)
        return name;
    *size = end - begin;
    return name + begin;
}

const char *gt_symbol_name(struct gt_trace *trace, uint32_t symbol, enum gt_kernel_names form,
                           size_t *size)
{
    if (form == GT_MANGLED_NAMES && symbol) {
        *size = ((const struct gt_record *)gt_definition(trace, GT_SYMBOL, symbol))->size;
        return gt_text(trace, GT_SYMBOL, symbol);
    }
    const char *name = gt_kernel_name(trace, symbol);
    *size = strlen(name);
    return form == GT_TRUNCATED_NAMES ? gt_truncated_name(name, size) : name;
}
