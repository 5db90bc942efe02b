#include "services/services.h"

#include "base/base.h"
#include "support/demangle.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <regex.h>
#include <stdlib.h>
#include <unwind.h>

static enum gt_verdict search(const char *pattern, const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static regex_t expression;
    static const char *compiled;
    pthread_mutex_lock(&lock);
    if (compiled && compiled != pattern)
        regfree(&expression);
    if (compiled != pattern)
        compiled = regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) ? NULL : pattern;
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

struct walk {
    struct gt_frame *next, *end;
};

static uintptr_t frame_pointer(struct _Unwind_Context *context)
{
#if defined(__x86_64__)
    enum { RBP = 6 };
    return _Unwind_GetGR(context, RBP);
#else
    (void)context;
    return 0;
#endif
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *data)
{
    struct walk *walk = data;
    if (walk->next == walk->end || !_Unwind_GetIP(context))
        return _URC_END_OF_STACK;
    *walk->next++ =
        (struct gt_frame){_Unwind_GetIP(context), _Unwind_GetCFA(context), frame_pointer(context)};
    return _URC_NO_REASON;
}

static size_t unwind(struct gt_frame *frames, size_t most)
{
    struct walk walk = {frames, frames + most};
    _Unwind_Backtrace(take_frame, &walk);
    return (size_t)(walk.next - frames);
}

static char *demangle(const char *symbol)
{
    int saved = errno;
    char *name = gt_demangle(symbol);
    errno = saved;
    return name;
}

GT_EXPORT const struct gt_services gputap_services = {.version = GT_VERSION,
                                                      .kernel_matches = kernel_matches,
                                                      .demangle = demangle,
                                                      .unwind = unwind};
