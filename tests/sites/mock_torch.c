/* PyTorch's observers, for the tests that run without PyTorch. The same tests run on the real one.
 */
#include <stdbool.h>
#include <stddef.h>

/* Large enough to be returned through memory, as a std::unique_ptr is. */
struct context {
    void *pointer, *padding[2];
};

struct function {
    const char *name;
    int scope;
};

struct callback {
    struct context (*start)(const struct function *);
    void (*end)(const struct function *, void *);
    double probability;
    bool scopes[10], needs[3];
};

#ifdef MOCK_new
static struct callback callbacks[4];
static size_t count;

size_t
add(struct callback callback) __asm__("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
const char *name(const struct function *function) __asm__("_ZNK2at14RecordFunction4nameEv");
bool is_async(void) __asm__("_ZNK2at14RecordFunction7isAsyncEv");
void step(void) __asm__("_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE");
void observe(const struct function *function, bool starts);

size_t add(struct callback callback)
{
    callbacks[count] = callback;
    return ++count;
}

const char *name(const struct function *function)
{
    return function->name;
}

bool is_async(void)
{
    return false;
}

void step(void)
{
}

void observe(const struct function *function, bool starts)
{
    for (size_t i = 0; i < count; i++)
        if (callbacks[i].scopes[function->scope] && starts)
            callbacks[i].start(function);
        else if (callbacks[i].scopes[function->scope])
            callbacks[i].end(function, NULL);
}
#endif
