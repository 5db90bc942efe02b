/* Short forms for building and reading the JSON documents from which all reports are printed. Keys
 * must be string constants. What is missing or null reads as 0, "" or an empty list. */
#ifndef GT_ANALYZE_JSON_H
#define GT_ANALYZE_JSON_H

#include "base/base.h"

#include <json-c/json.h>
#include <stdio.h>

json_object *gt_new_object(void);
json_object *gt_new_list(void);

/* A list whose rows are made when they are read, as a row of json-c takes over a kilobyte. Only the
 * functions here can read it, and none can change it. */
struct gt_lazy_list {
    json_object *source; /* which lasts as long as any of its lists */
    void (*fill)(json_object *row, json_object *source, size_t index);
    size_t first, count; /* the indexes */
};
json_object *gt_new_lazy_list(struct gt_lazy_list rows);
/* Holds the data, for json_object_get_userdata. The caller releases it. */
json_object *gt_new_source(void *data, json_object_delete_fn *release);

/* These take the value, which may be NULL for null, and return it. */
json_object *gt_put(json_object *object, const char *key, json_object *value);
json_object *gt_add(json_object *list, json_object *value);

void gt_put_number(json_object *object, const char *key, uint64_t number);
void gt_put_signed(json_object *object, const char *key, int64_t number);
/* Null unless the number is known. */
void gt_put_known(json_object *object, const char *key, uint64_t number, bool known);
/* Rounded to a whole number that is not negative. */
void gt_put_rounded(json_object *object, const char *key, double number);
void gt_put_flag(json_object *object, const char *key, bool flag);
/* Null for NULL. */
void gt_put_text(json_object *object, const char *key, const char *text);
json_object *gt_json_text(const char *bytes, size_t size);
json_object *gt_json_format(const char *format, ...) GT_PRINTF(1);

json_object *gt_get(const json_object *object, const char *key);
int64_t gt_get_signed(const json_object *object, const char *key);
uint64_t gt_get_number(const json_object *object, const char *key);
const char *gt_get_text(const json_object *object, const char *key);
size_t gt_length(const json_object *list);
/* NULL past the end. */
json_object *gt_item(const json_object *list, size_t index);
/* The same for a walk over many rows, which a lazy list does not keep. The caller releases it. */
json_object *gt_take_item(const json_object *list, size_t index);
/* The sum of one key over a list of objects. */
uint64_t gt_sum(const json_object *list, const char *key);
/* Puts the greatest total_ns first. */
void gt_sort_by_total(json_object *list);

void gt_print_json(FILE *out, json_object *document);

#endif
