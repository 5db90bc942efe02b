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
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    json_object *value = gt_json_text(gt_allocated(length < 0 ? NULL : text), (size_t)length);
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

size_t gt_length(const json_object *list)
{
    return list ? json_object_array_length(list) : 0;
}

json_object *gt_item(const json_object *list, size_t index)
{
    return list ? json_object_array_get_idx(list, index) : NULL;
}

uint64_t gt_sum(const json_object *list, const char *key)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < gt_length(list); i++)
        sum += gt_get_number(gt_item(list, i), key);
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
static const char *serialized(json_object *document)
{
    const int flags =
        JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    for (int tries = 0; tries < 2; tries++) {
        errno = 0;
        const char *text = json_object_to_json_string_ext(document, flags);
        if (errno != ENOMEM)
            return text;
    }
    return NULL;
}

void gt_print_json(FILE *out, json_object *document)
{
    gt_write_json_text(out, gt_allocated((void *)serialized(document)));
    fputc('\n', out);
}
