#include "support/ranks.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool read_number(const char **text, long *number)
{
    char *end;
    *text += strspn(*text, " ");
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtol(*text, &end, 10);
    *text = end + strspn(end, " ");
    return true;
}

bool gt_find_rank(const char *list, int32_t rank, bool *listed)
{
    *listed = false;
    do {
        long first, last;
        if (!read_number(&list, &first))
            return false;
        last = first;
        if (*list == '-' && (list++, !read_number(&list, &last) || last < first))
            return false;
        *listed |= first <= rank && rank <= last;
    } while (*list++ == ',');
    return !list[-1];
}
