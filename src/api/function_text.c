/* Gathers a function's row and the rows of all types that it leads to. */
#include "api/api.h"
#include "api/description.h"

#include <stdlib.h>
#include <string.h>

static const struct type_row {
    const char *name, *description;
    uint8_t table, last_major;
} types[] = {
#define GT_TYPE_ROW(table, name, last_major, description) {name, description, table, last_major},
#include "api/rows.h"
};

struct gathering {
    enum gt_api table;
    unsigned major;
    size_t count;
    uint16_t found[GT_COUNT(types)];
};

static enum gt_api table_of(enum gt_api api)
{
    switch (api) {
    case GT_API_HIP_COMPILER: return GT_API_HIP;
    case GT_API_HSA_AMD:
    case GT_API_HSA_IMAGE:
    case GT_API_HSA_FINALIZER: return GT_API_HSA_CORE;
    case GT_API_RCCL: return GT_API_NCCL;
    default: return api;
    }
}

static void gather_type(struct gathering *gathering, const char *name, const char *end)
{
    size_t length = (size_t)(end - name);
    for (size_t row = 0; row < GT_COUNT(types); row++) {
        const struct type_row *type = &types[row];
        if (type->table != gathering->table || type->last_major < gathering->major ||
            type->name[0] != name[0] || strncmp(type->name, name, length) != 0 ||
            type->name[length])
            continue;
        for (size_t i = 0; i < gathering->count; i++)
            if (gathering->found[i] == row)
                return;
        gathering->found[gathering->count++] = (uint16_t)row;
        return;
    }
}

static void gather_members(struct gathering *gathering, const char *list)
{
    while (*list) {
        struct gt_member_text member = gt_split_member(list + strspn(list, "; "));
        const char *naming = gt_member_note(&member, " :as=");
        gather_type(gathering, member.base, member.base_end);
        if (naming)
            gather_type(gathering, naming, gt_word_end(naming));
        list = member.end;
    }
}

char *gt_function_text(uint32_t id, size_t *size)
{
    const struct gt_function *function = gt_function(id);
    struct gathering gathering = {.table = table_of(function->api), .major = function->last_major};
    gather_members(&gathering, function->signature);

    size_t capacity = strlen(function->name) + strlen(function->signature) + 2;
    for (size_t i = 0; i < gathering.count; i++) {
        const struct type_row *type = &types[gathering.found[i]];
        const char *body = strchrnul(type->description, ';');
        if (strstr(body, " :at="))
            gather_members(&gathering, body);
        capacity += strlen("\n: ") + strlen(type->name) + strlen(type->description);
    }

    char *text = malloc(capacity);
    if (!text)
        return NULL;
    char *end = stpcpy(stpcpy(text, function->name) + 1, function->signature);
    for (size_t i = 0; i < gathering.count; i++) {
        const struct type_row *type = &types[gathering.found[i]];
        end = stpcpy(stpcpy(stpcpy(stpcpy(end, "\n"), type->name), ": "), type->description);
    }
    *size = (size_t)(end - text);
    return text;
}
