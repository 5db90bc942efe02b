/* Settings taken from the environment. */
#include "fakekfd.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct arch archs[] = {
    {"gfx90a", "Stand-in MI210", 90010, 0x740f, 104, 8, 1, 25000},
    {"gfx942", "Stand-in MI300X", 90402, 0x74a1, 304, 32, 8, 100000},
};

static struct config settings;

void die(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("fakekfd: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    _exit(70);
}

static const char *word(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? strdup(text) : NULL;
}

static int64_t number(const char *name, int64_t fallback, int64_t min, int64_t max)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    int64_t value = strtoll(text, &end, 10);
    if (*end || value < min || value > max)
        die("%s must be a number from %ld to %ld", name, min, max);
    return value;
}

static void read_settings(void)
{
    const char *arch = getenv("FAKEKFD_ARCH");
    for (size_t i = 0; i < COUNT(archs) && !settings.arch; i++)
        if (!arch || !*arch || !strcmp(arch, archs[i].name))
            settings.arch = &archs[i];
    if (!settings.arch)
        die("FAKEKFD_ARCH must be gfx90a or gfx942");
    settings.cpus = number("FAKEKFD_CPUS", 1, 1, 2);
    settings.gpus = number("FAKEKFD_GPUS", 1, 1, MAX_GPUS);
    settings.kernel_ns = number("FAKEKFD_KERNEL_NS", 10000, 0, 60000000000);
    settings.poll_ns = number("FAKEKFD_POLL_NS", 50000, 1000, 100000000);
    settings.spin_ns = number("FAKEKFD_SPIN_NS", 20000, 0, 1000000000);
    settings.slow_ns = number("FAKEKFD_SLOW_NS", 50000000, 0, 3600000000000);
    settings.drift_ppm = number("FAKEKFD_DRIFT_PPM", 0, -100000, 100000);
    settings.log_path = word("FAKEKFD_LOG");
    settings.pci_folder = word("FAKEKFD_PCI");
    settings.slow_kernel = word("FAKEKFD_SLOW");
    settings.zero_kernel = word("FAKEKFD_ZERO");
    settings.reversed_kernel = word("FAKEKFD_REVERSED");
}

const struct config *config(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}
