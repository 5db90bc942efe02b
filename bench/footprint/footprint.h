/* The life of a program, for any runtime: PROGRAM CALLS LAUNCHES. It starts, works, idles and ends,
 * and prints what it saw of each stage. */
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { STAGES = 10, LAUNCHES_PER_WAIT = 1000, SETTLE_US = 200000, IDLE_US = 500000 };

struct runtime {
    void (*call)(void), (*launch)(void), (*wait)(void);
};

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static double peak_mib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024.0;
}

/* The stand-in driver's thread polls all the time, as no real GPU does on a CPU. */
static double stand_in_cpu_ns(void)
{
    glob_t threads;
    double ns = 0;
    glob("/proc/self/task/*/comm", 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char name[32];
        FILE *file = fopen(threads.gl_pathv[i], "r");
        unsigned id = atoi(threads.gl_pathv[i] + strlen("/proc/self/task/"));
        if (file && fgets(name, sizeof name, file) && !strcmp(name, "fakekfd\n"))
            ns = read_clock(~id << 3 | 6); /* Linux's CPU clock of a thread */
        if (file)
            fclose(file);
    }
    globfree(&threads);
    return ns;
}

/* The collector and the signal witness are this process's siblings. */
static double siblings_cpu_ns(void)
{
    char path[64], list[256] = "", *end = list;
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", getppid(), getppid());
    FILE *file = fopen(path, "r");
    bool has_list = file && fgets(list, sizeof list, file);
    double ns = 0;
    clockid_t clock;
    for (pid_t pid; has_list && (pid = (pid_t)strtol(end, &end, 10));)
        if (pid != getpid() && !clock_getcpuclockid(pid, &clock))
            ns += read_clock(clock);
    if (file)
        fclose(file);
    return ns;
}

/* Microseconds of CPU a second. */
static void print_idle_cpu(void)
{
    usleep(SETTLE_US);
    double stand_in = stand_in_cpu_ns(), theirs = siblings_cpu_ns();
    double ours = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    usleep(IDLE_US);
    ours = read_clock(CLOCK_PROCESS_CPUTIME_ID) - ours;
    ours -= stand_in_cpu_ns() - stand_in;
    theirs = siblings_cpu_ns() - theirs;
    printf("{\"idle_us\": %f, \"collector_idle_us\": %f}\n", ours * 1e3 / IDLE_US,
           theirs * 1e3 / IDLE_US);
}

static void work(struct runtime runtime, long calls, long launches)
{
    for (long i = 0; i < calls; i++)
        runtime.call();
    for (long i = 1; i <= launches; i++) {
        runtime.launch();
        if (i % LAUNCHES_PER_WAIT == 0 || i == launches)
            runtime.wait();
    }
}

static int live(struct runtime runtime, int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long calls = atol(argv[1]) / STAGES, launches = atol(argv[2]) / STAGES;
    work(runtime, 0, 1);
    printf("{\"ready_ns\": %f}\n", read_clock(CLOCK_MONOTONIC));
    print_idle_cpu();

    double halfway_mib = 0;
    for (int stage = 1; stage <= STAGES; stage++) {
        work(runtime, calls, launches);
        if (stage == STAGES / 2)
            halfway_mib = peak_mib();
    }
    printf("{\"peak_mib\": %f, \"growth_mib\": %f, \"done_ns\": %f}\n", peak_mib(),
           peak_mib() - halfway_mib, read_clock(CLOCK_MONOTONIC));
    return 0;
}
