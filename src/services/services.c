#include "services/services.h"

#include "base/base.h"
#include "support/demangle.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <regex.h>
#include <stdlib.h>

static enum gt_verdict search(const char *pattern, const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static regex_t expression;
    static bool compiled;
    pthread_mutex_lock(&lock);
    compiled = compiled || regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) == 0;
    int status = compiled ? regexec(&expression, name, 0, NULL, 0) : REG_BADPAT;
    pthread_mutex_unlock(&lock);
    return status == 0 ? GT_MATCHES : status == REG_NOMATCH ? GT_DIFFERS : GT_UNDECIDED;
}

static enum gt_verdict kernel_matches(const char *pattern, const char *symbol)
{
    int saved = errno;
    enum gt_verdict verdict = GT_UNDECIDED;
    /* The program's locale must not change what the user's pattern means. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (plain) {
        locale_t programs = uselocale(plain);
        char *name = gt_demangle(symbol);
        verdict = search(pattern, name ? name : symbol);
        free(name);
        uselocale(programs);
        freelocale(plain);
    }
    errno = saved;
    return verdict;
}

GT_EXPORT const struct gt_services gputap_services = {.version = GT_VERSION,
                                                      .kernel_matches = kernel_matches};
