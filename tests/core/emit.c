/* emit STEP...: a back end without a GPU, which puts known records through the recorder.
 *
 *   calls N         N calls, whose results count up from 0
 *   kernels N       N kernels of 1 us, launched here and finished by another thread
 *   open N          N kernels that never finish
 *   text BYTES      a mark with this long a message
 *   leak BYTES      a range that never ends, with this long a message
 *   name BYTES      defines a string of this length
 *   forge ID        defines a string under an id that it was not given
 *   threads N ...   the remaining steps on N threads at once
 *   serial N ...    the same, one thread after another
 *   repeat N ...    the remaining steps N times
 *   fork ...        the remaining steps here and in a child, which is awaited
 *   daemon ...      the remaining steps in a child; the parent exits
 *   scribble SEED   overwrites a part of this thread's ring
 *   time N          prints the cost of each of N calls, for the benchmark
 *   say TEXT, read, hang, sleep MS, exit N, _exit N, kill N, exec PROGRAM..., closeall,
 *   exhaust (the descriptors) */
#include "guest/recorder.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FUNCTION = 1, KERNEL_NS = 1000, BATCH = 500 };

static void *run(void *steps);

static void make_calls(long count)
{
    for (long i = 0; i < count; i++) {
        if (!gt_capturing(GT_CAPTURE_API))
            continue;
        struct gt_record record = gt_call_leave(gt_call_enter(FUNCTION), FUNCTION, (int32_t)i);
        GT_EMIT(&record);
    }
}

static void time_calls(long count)
{
    make_calls(count / 10);
    uint64_t cpu = gt_clock_ns(CLOCK_THREAD_CPUTIME_ID), begin = gt_now_ns();
    for (long i = 0; i < count; i++) {
        struct gt_record record = gt_call_leave(gt_call_enter(FUNCTION), FUNCTION, 0);
        GT_EMIT(&record);
    }
    double wall = (double)(gt_now_ns() - begin);
    printf("{\"call_ns\": %.2f, \"cpu_ns\": %.2f}\n", wall / (double)count,
           (double)(gt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu) / (double)count);
}

static uint64_t launch(void)
{
    static _Thread_local uint32_t symbol;
    if (!gt_capturing(GT_CAPTURE_KERNELS))
        return 0;
    if (!symbol)
        symbol = GT_DEFINE(&(struct gt_symbol){.record.kind = GT_SYMBOL}, "_Z4workPf");
    struct gt_kernel kernel = {
        .work.record = {.kind = GT_KERNEL, .flags = GT_UNFINISHED, .id = gt_new_id()},
        .symbol = symbol};
    kernel.work.record.thread = gt_thread_id();
    kernel.work.launched = gt_ticks();
    return GT_EMIT(&kernel) ? kernel.work.record.id : 0;
}

static void *finish_batch(void *ids)
{
    for (size_t i = 0; i < BATCH; i++) {
        uint64_t id = ((uint64_t *)ids)[i], now = gt_now_ns();
        if (id)
            gt_finish(id, GT_HOST_NANOSECONDS, now, now + KERNEL_NS, 0);
    }
    return NULL;
}

static void run_kernels(long count)
{
    while (count > 0) {
        uint64_t ids[BATCH] = {0};
        for (size_t i = 0; i < BATCH && count-- > 0; i++)
            ids[i] = launch();
        pthread_t finisher;
        pthread_create(&finisher, NULL, finish_batch, ids);
        pthread_join(finisher, NULL);
    }
}

static void open_kernels(long count)
{
    while (count--)
        launch();
}

static const char *filler(void)
{
    static char text[GT_MAX_BYTES];
    return text[0] ? text : memset(text, 'm', sizeof text);
}

static void mark(long bytes)
{
    char *text = malloc((size_t)bytes + 1);
    memset(text, 'm', (size_t)bytes);
    gt_join();
    struct gt_range range = {.record = {.kind = GT_RANGE, .type = GT_MARK, .begin = gt_ticks()}};
    gt_emit_text(&range, sizeof range, text, (size_t)bytes);
    free(text);
}

static void leak_range(long bytes)
{
    struct gt_range range = {
        .record = {.kind = GT_RANGE, .flags = GT_UNFINISHED, .id = gt_new_id()}};
    range.record.begin = gt_ticks();
    gt_emit_text(&range, sizeof range, filler(), (size_t)bytes);
}

static void define_name(long bytes)
{
    struct gt_record string = {.kind = GT_STRING};
    gt_define(&string, sizeof string, filler(), (size_t)bytes);
}

static void forge(long id)
{
    struct gt_record string = {.kind = GT_STRING, .id = (uint64_t)id};
    gt_emit_text(&string, sizeof string, "forged", strlen("forged"));
}

static void scribble(long seed)
{
    enum { BYTES = 4096, WRITES = 40 };
    unsigned state = (unsigned)seed;
    for (int i = 0; i < WRITES; i++)
        ((char *)gt_thread.ring)[rand_r(&state) % BYTES] = (char)rand_r(&state);
}

static void sleep_ms(long ms)
{
    gt_sleep_ns((uint64_t)ms * GT_MILLISECOND);
}

static void leave(long status)
{
    exit((int)status);
}

static void leave_at_once(long status)
{
    _exit((int)status);
}

static void die(long signal)
{
    kill(getpid(), (int)signal);
}

static void run_threads(long count, char **steps, bool at_once)
{
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, run, steps) ||
            (!at_once && pthread_join(threads[i], NULL)))
            abort();
    for (long i = 0; at_once && i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

/* Returns whether the step has taken the remaining ones. */
static bool run_rest(const char *name, char **rest)
{
    if (!strcmp(name, "threads") || !strcmp(name, "serial")) {
        run_threads(strtol(*rest, NULL, 10), rest + 1, *name == 't');
    } else if (!strcmp(name, "repeat")) {
        for (long left = strtol(*rest, NULL, 10); left > 0; left--)
            run(rest + 1);
    } else if (!strcmp(name, "fork") || !strcmp(name, "daemon")) {
        pid_t child = fork();
        if (child && *name == 'd')
            exit(0);
        run(rest);
        if (!child)
            exit(0);
        waitpid(child, NULL, 0);
    } else if (!strcmp(name, "exec")) {
        execvp(*rest, rest);
    } else {
        return false;
    }
    return true;
}

static void run_plain(const char *name)
{
    if (!strcmp(name, "read")) {
        while (getchar() > '\n')
            continue;
    } else if (!strcmp(name, "hang")) {
        gt_call_enter(FUNCTION);
        puts("hanging");
        pause();
    } else if (!strcmp(name, "closeall")) {
        for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
            close(fd);
    } else if (!strcmp(name, "exhaust")) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    } else {
        abort();
    }
}

static void *run(void *steps)
{
    static const struct {
        const char *name;
        void (*run)(long number);
    } counted[] = {{"calls", make_calls},  {"time", time_calls}, {"kernels", run_kernels},
                   {"open", open_kernels}, {"text", mark},       {"scribble", scribble},
                   {"sleep", sleep_ms},    {"exit", leave},      {"_exit", leave_at_once},
                   {"kill", die},          {"leak", leak_range}, {"name", define_name},
                   {"forge", forge}};
    for (char **step = steps; *step && !run_rest(*step, step + 1); step++) {
        size_t i = 0;
        while (i < GT_COUNT(counted) && strcmp(*step, counted[i].name) != 0)
            i++;
        if (i < GT_COUNT(counted))
            counted[i].run(strtol(*++step, NULL, 10));
        else if (!strcmp(*step, "say"))
            puts(*++step);
        else
            run_plain(*step);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    (void)count;
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    run(arguments + 1);
    return 0;
}
