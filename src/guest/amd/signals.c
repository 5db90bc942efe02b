/* Hooks on the program's use of signals. Wherever it can learn that work has ended, that work is
 * recorded first, so that a kill just after a wait loses nothing. */
#include "guest/amd/flights.h"

#include <stdlib.h>

static inline void before_reuse(struct gt_hsa_signal *signal)
{
    if (GT_UNLIKELY(gt_amd_may_be_borrowed(signal)))
        gt_amd_give_back(signal);
}

static inline void move(void (*next)(struct gt_hsa_signal *, int64_t), struct gt_hsa_signal *signal,
                        int64_t amount, int sign)
{
    if (gt_amd_may_be_borrowed(signal))
        gt_amd_move_signal(next, signal, amount, sign);
    else
        next(signal, amount);
}

/* HSA has each operation once for each memory order. */
#define STORE_HOOK(name)                                               \
    static void on_##name(struct gt_hsa_signal *signal, int64_t value) \
    {                                                                  \
        before_reuse(signal);                                          \
        GT_NEXT(hsa_signal_##name, on_##name)(signal, value);          \
    }
STORE_HOOK(store_relaxed)
STORE_HOOK(store_screlease)
STORE_HOOK(silent_store_relaxed)
STORE_HOOK(silent_store_screlease)

#define EXCHANGE_HOOK(name)                                               \
    static int64_t on_##name(struct gt_hsa_signal *signal, int64_t value) \
    {                                                                     \
        before_reuse(signal);                                             \
        return GT_NEXT(hsa_signal_##name, on_##name)(signal, value);      \
    }
EXCHANGE_HOOK(exchange_relaxed)
EXCHANGE_HOOK(exchange_scacquire)
EXCHANGE_HOOK(exchange_screlease)
EXCHANGE_HOOK(exchange_scacq_screl)

#define MOVE_HOOK(name, sign)                                              \
    static void on_##name(struct gt_hsa_signal *signal, int64_t amount)    \
    {                                                                      \
        move(GT_NEXT(hsa_signal_##name, on_##name), signal, amount, sign); \
    }
MOVE_HOOK(add_relaxed, 1)
MOVE_HOOK(add_scacquire, 1)
MOVE_HOOK(add_screlease, 1)
MOVE_HOOK(add_scacq_screl, 1)
MOVE_HOOK(subtract_relaxed, -1)
MOVE_HOOK(subtract_scacquire, -1)
MOVE_HOOK(subtract_screlease, -1)
MOVE_HOOK(subtract_scacq_screl, -1)

#define LOAD_HOOK(name)                                                \
    static int64_t on_##name(struct gt_hsa_signal *signal)             \
    {                                                                  \
        int64_t value = GT_NEXT(hsa_signal_##name, on_##name)(signal); \
        if (value <= 0)                                                \
            gt_amd_collect();                                          \
        return value;                                                  \
    }
LOAD_HOOK(load_relaxed)
LOAD_HOOK(load_scacquire)

#define WAIT_HOOK(name)                                                                        \
    static int64_t on_##name(struct gt_hsa_signal *signal, int condition, int64_t awaited,     \
                             uint64_t timeout, int state)                                      \
    {                                                                                          \
        int64_t value =                                                                        \
            GT_NEXT(hsa_signal_##name, on_##name)(signal, condition, awaited, timeout, state); \
        gt_amd_collect();                                                                      \
        return value;                                                                          \
    }
WAIT_HOOK(wait_relaxed)
WAIT_HOOK(wait_scacquire)

#define GROUP_WAIT_HOOK(name)                                                                    \
    static int on_##name(uint64_t group, const void *conditions, const void *awaited, int state, \
                         void *signal, void *value)                                              \
    {                                                                                            \
        int status = GT_NEXT(hsa_signal_##name, on_##name)(group, conditions, awaited, state,    \
                                                           signal, value);                       \
        gt_amd_collect();                                                                        \
        return status;                                                                           \
    }
GROUP_WAIT_HOOK(group_wait_any_relaxed)
GROUP_WAIT_HOOK(group_wait_any_scacquire)

#define LIST_WAIT_HOOK(name)                                                                  \
    static uint32_t on_##name(uint32_t count, void *signals, void *conditions, void *awaited, \
                              uint64_t timeout, int state, void *values)                      \
    {                                                                                         \
        uint32_t which = GT_NEXT(hsa_amd_signal_##name, on_##name)(                           \
            count, signals, conditions, awaited, timeout, state, values);                     \
        gt_amd_collect();                                                                     \
        return which;                                                                         \
    }
LIST_WAIT_HOOK(wait_any)
LIST_WAIT_HOOK(wait_all)

static int on_destroy(struct gt_hsa_signal *signal)
{
    before_reuse(signal);
    return GT_AMD_CALL(hsa_signal_destroy)(signal);
}

/* HIP marks commands as complete in a handler, and a later wait then asks no signal. */
struct handler {
    bool (*run)(int64_t value, void *data);
    void *data;
};

static _Thread_local bool in_handler __attribute__((tls_model("initial-exec")));

bool gt_amd_in_handler(void)
{
    return in_handler;
}

static bool run_handler(int64_t value, void *data)
{
    struct handler *handler = data;
    gt_amd_collect();
    in_handler = true;
    bool again = handler->run(value, handler->data);
    in_handler = false;
    if (!again)
        free(handler);
    return again;
}

static int on_async_handler(struct gt_hsa_signal *signal, int condition, int64_t value,
                            bool (*run)(int64_t value, void *data), void *data)
{
    struct handler *handler = run ? malloc(sizeof *handler) : NULL;
    if (!handler)
        return GT_AMD_CALL(hsa_amd_signal_async_handler)(signal, condition, value, run, data);
    *handler = (struct handler){run, data};
    int status =
        GT_AMD_CALL(hsa_amd_signal_async_handler)(signal, condition, value, run_handler, handler);
    if (status != GT_HSA_SUCCESS)
        free(handler);
    return status;
}

#define HOOK(name) GT_HOOK(hsa_signal_##name, on_##name)

void gt_amd_hook_signals(void)
{
    HOOK(store_relaxed), HOOK(store_screlease);
    HOOK(silent_store_relaxed), HOOK(silent_store_screlease);
    HOOK(exchange_relaxed), HOOK(exchange_scacquire);
    HOOK(exchange_screlease), HOOK(exchange_scacq_screl);
    HOOK(add_relaxed), HOOK(add_scacquire), HOOK(add_screlease), HOOK(add_scacq_screl);
    HOOK(subtract_relaxed), HOOK(subtract_scacquire);
    HOOK(subtract_screlease), HOOK(subtract_scacq_screl);
    HOOK(load_relaxed), HOOK(load_scacquire);
    HOOK(wait_relaxed), HOOK(wait_scacquire);
    HOOK(group_wait_any_relaxed), HOOK(group_wait_any_scacquire);
    HOOK(destroy);
    GT_HOOK(hsa_amd_signal_wait_any, on_wait_any);
    GT_HOOK(hsa_amd_signal_wait_all, on_wait_all);
    GT_HOOK(hsa_amd_signal_async_handler, on_async_handler);
}
