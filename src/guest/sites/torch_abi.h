/* What we use of PyTorch's ATen/record_function.h. */
#ifndef GT_GUEST_SITES_TORCH_ABI_H
#define GT_GUEST_SITES_TORCH_ABI_H

#include <stdbool.h>

#define GT_TORCH_ADD "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"
#define GT_TORCH_NAME "_ZNK2at14RecordFunction4nameEv"
#define GT_TORCH_IS_ASYNC "_ZNK2at14RecordFunction7isAsyncEv"
/* Not called. Releases that lack it have another gt_torch_callback. */
#define GT_TORCH_STEP_CALLBACKS "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE"

enum { GT_TORCH_FUNCTION, GT_TORCH_BACKWARD_FUNCTION, GT_TORCH_USER_SCOPE = 7 };

/* A start callback returns a std::unique_ptr, and so through memory that the caller points to. */
#if defined(__x86_64__)
typedef void **gt_torch_start(void **result, const void *function);
#define GT_TORCH_START_CALLBACK(name, action)               \
    static void **name(void **result, const void *function) \
    {                                                       \
        action(function);                                   \
        *result = NULL;                                     \
        return result;                                      \
    }
#else
/* That pointer is in x8, which C cannot name. */
typedef void gt_torch_start(const void *function);
#define GT_TORCH_START_CALLBACK(name, action)                                            \
    __attribute__((visibility("hidden"), used)) void name##_in_c(const void *function);  \
    void name##_in_c(const void *function)                                               \
    {                                                                                    \
        action(function);                                                                \
    }                                                                                    \
    __attribute__((visibility("hidden"))) gt_torch_start name;                           \
    __asm__(".pushsection .text; .balign 4; .globl " #name "; .hidden " #name "; " #name \
            ": hint 34; str xzr, [x8]; b " #name "_in_c; .popsection");
#endif

struct gt_torch_callback {
    gt_torch_start *start;
    void (*end)(const void *function, void *context);
    double probability;
    /* Ten scopes, and then what the callback needs, which is nothing. More scopes would fit. */
    bool scopes[16];
};

#endif
