/* The functions of all vendor APIs, as the tables in api/ list them. For guest and tool. */
#ifndef GT_API_API_H
#define GT_API_API_H

#include "trace/schema.h"

/* GT_FN_hipMalloc and so on. These ids change between releases: a trace stores names. */
enum gt_function_id {
    GT_FN_NONE,
#define GT_ROW(id, ...) GT_FN_##id,
#include "api/rows.h"
    GT_FN_COUNT
};

enum { GT_NO_POSITION = -1 };

struct gt_function {
    const char *name;
    const char *signature; /* as in the table */
    uint8_t api;           /* a gt_api */
    /* The major versions of the runtime that the row describes. Where an older one differs under
     * the same name, it has a row of its own, which only the wrappers need to know of. */
    uint8_t first_major, last_major;
    int16_t position; /* in the API's dispatch table, or CUPTI's callback id */
};

/* NULL unless 0 < id < GT_FN_COUNT. */
const struct gt_function *gt_function(uint32_t id);

/* The gt_capture bit that selects an API's calls. */
uint32_t gt_api_capture(enum gt_api api);

/* The text of the function's GT_FUNCTION definition when arguments are captured: its name, a NUL,
 * and all that is needed to print them. Otherwise the name alone will do. Free the text; it is NULL
 * when memory has run out. */
char *gt_function_text(uint32_t id, size_t *size);

/* The row that describes the function in this major version of its runtime. */
uint16_t gt_function_in_major(uint16_t id, unsigned major);
/* Where a dispatch table of count entries holds the function, or GT_NO_POSITION. */
int gt_function_position(uint16_t id, size_t count);

/* The look-ups are linear searches, and give GT_FN_NONE for what the tables lack. With
 * GT_API_NONE, a name is searched in all APIs. */
uint16_t gt_function_named(enum gt_api api, const char *name);
/* position counts function pointers from 0, after the table's size or version words. For HSA it is
 * the position in the newest layout. */
uint16_t gt_function_at(enum gt_api api, size_t position);
/* api is GT_API_CUDA_RUNTIME or GT_API_CUDA_DRIVER, and major is CUDA's, such as 12. */
uint16_t gt_function_of_callback(enum gt_api api, uint32_t callback, unsigned major);

#endif
