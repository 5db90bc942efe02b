#include "analyze/json.h"

#include "support/text.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

json_object *gt_new_object(void)
{
    return gt_allocated(json_object_new_object());
}

json_object *gt_new_list(void)
{
    return gt_allocated(json_object_new_array());
}

static void release_lazy_list(json_object *list, void *data)
{
    (void)list;
    json_object_put(((struct gt_lazy_list *)data)->source);
    free(data);
}

json_object *gt_new_lazy_list(struct gt_lazy_list rows)
{
    json_object *list = gt_new_list();
    json_object_get(rows.source);
    json_object_set_userdata(list, memcpy(gt_zeroed(1, sizeof rows), &rows, sizeof rows),
                             release_lazy_list);
    return list;
}

json_object *gt_new_source(void *data, json_object_delete_fn *release)
{
    json_object *source = gt_new_object();
    json_object_set_userdata(source, data, release);
    return source;
}

json_object *gt_put(json_object *object, const char *key, json_object *value)
{
    gt_allocated(json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT)
                     ? NULL
                     : object);
    return value;
}

json_object *gt_add(json_object *list, json_object *value)
{
    gt_allocated(json_object_array_add(list, value) ? NULL : list);
    return value;
}

void gt_put_signed(json_object *object, const char *key, int64_t number)
{
    gt_put(object, key, gt_allocated(json_object_new_int64(number)));
}

void gt_put_number(json_object *object, const char *key, uint64_t number)
{
    gt_put_signed(object, key, (int64_t)GT_MIN(number, (uint64_t)INT64_MAX));
}

void gt_put_known(json_object *object, const char *key, uint64_t number, bool known)
{
    if (known)
        gt_put_number(object, key, number);
    else
        gt_put(object, key, NULL);
}

void gt_put_rounded(json_object *object, const char *key, double number)
{
    gt_put_number(object, key, (uint64_t)fmin(fmax(round(number), 0), (double)INT64_MAX));
}

void gt_put_flag(json_object *object, const char *key, bool flag)
{
    gt_put(object, key, gt_allocated(json_object_new_boolean(flag)));
}

json_object *gt_json_text(const char *bytes, size_t size)
{
    char *text = gt_utf8(bytes, size);
    json_object *value = gt_allocated(json_object_new_string(text));
    free(text);
    return value;
}

void gt_put_text(json_object *object, const char *key, const char *text)
{
    gt_put(object, key, text ? gt_json_text(text, strlen(text)) : NULL);
}

json_object *gt_json_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = gt_vformat(format, arguments);
    va_end(arguments);
    json_object *value = gt_json_text(text, strlen(text));
    free(text);
    return value;
}

json_object *gt_get(const json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

int64_t gt_get_signed(const json_object *object, const char *key)
{
    return json_object_get_int64(gt_get(object, key));
}

uint64_t gt_get_number(const json_object *object, const char *key)
{
    return (uint64_t)gt_get_signed(object, key);
}

const char *gt_get_text(const json_object *object, const char *key)
{
    json_object *value = gt_get(object, key);
    return value ? gt_allocated((void *)json_object_get_string(value)) : "";
}

static const struct gt_lazy_list *lazy_part(const json_object *list)
{
    return json_object_get_userdata((json_object *)list);
}

size_t gt_length(const json_object *list)
{
    if (!list)
        return 0;
    return lazy_part(list) ? lazy_part(list)->count : json_object_array_length(list);
}

json_object *gt_take_item(const json_object *list, size_t index)
{
    if (index >= gt_length(list))
        return NULL;
    const struct gt_lazy_list *lazy = lazy_part(list);
    json_object *item = json_object_array_get_idx(list, index);
    if (item || !lazy)
        return json_object_get(item);
    item = gt_new_object();
    lazy->fill(item, lazy->source, lazy->first + index);
    return item;
}

json_object *gt_item(const json_object *list, size_t index)
{
    if (index >= gt_length(list))
        return NULL;
    if (lazy_part(list) && !json_object_array_get_idx(list, index) &&
        json_object_array_put_idx((json_object *)list, index, gt_take_item(list, index)))
        gt_allocated(NULL);
    return json_object_array_get_idx(list, index);
}

uint64_t gt_sum(const json_object *list, const char *key)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < gt_length(list); i++) {
        json_object *row = gt_take_item(list, i);
        sum += gt_get_number(row, key);
        json_object_put(row);
    }
    return sum;
}

static int compare_totals(const void *left, const void *right)
{
    const json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;
    uint64_t a_ns = gt_get_number(a, "total_ns"), b_ns = gt_get_number(b, "total_ns");
    if (a_ns != b_ns)
        return a_ns > b_ns ? -1 : 1;
    return strcmp(gt_get_text(a, "name"), gt_get_text(b, "name"));
}

void gt_sort_by_total(json_object *list)
{
    json_object_array_sort(list, compare_totals);
}

/* json-c leaves text out, without a word, when its buffer cannot grow. malloc may also set errno
 * and succeed, but then the buffer is there for the second try. */
static const char *serialized(json_object *value)
{
    for (int tries = 0; tries < 2; tries++) {
        errno = 0;
        const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
        if (errno != ENOMEM)
            return text;
    }
    return NULL;
}

static void start_line(FILE *out, bool after_comma, int depth)
{
    fputs(after_comma ? ",\n" : "\n", out);
    while (depth--)
        fputs("  ", out);
}

/* json-c would need all rows, and all the text, in memory at once. */
static void print_value(FILE *out, json_object *value, int depth)
{
    size_t count = 0;
    bool is_list = json_object_is_type(value, json_type_array);
    if (is_list) {
        for (fputc('[', out); count < gt_length(value); count++) {
            json_object *item = gt_take_item(value, count);
            start_line(out, count, depth + 1);
            print_value(out, item, depth + 1);
            json_object_put(item);
        }
    } else if (json_object_is_type(value, json_type_object)) {
        fputc('{', out);
        for (struct lh_entry *at = json_object_get_object(value)->head; at; at = at->next) {
            start_line(out, count++, depth + 1);
            fprintf(out, "\"%s\": ", (const char *)lh_entry_k(at));
            print_value(out, lh_entry_v(at), depth + 1);
        }
    } else {
        gt_write_json_text(out, gt_allocated((void *)serialized(value)));
        return;
    }
    if (count)
        start_line(out, false, depth);
    fputc(is_list ? ']' : '}', out);
}

void gt_print_json(FILE *out, json_object *document)
{
    print_value(out, document, 0);
    fputc('\n', out);
}
