/* call_paths SEED: fills memory from random paths of calls. The size of each fill spells its path:
 * after a leading 1, two bits for each function, from the outermost. */
#include <alloca.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>

enum { FILLS = 3000, LONGEST_PATH = 5, BYTES = 1 << 12 };

static void *memory;
static volatile int sink;
static int (*const steps[4])(size_t path, int left);

static inline __attribute__((always_inline)) int go_on(size_t path, int left)
{
    size_t next = (size_t)random() % 4;
    sink = left ? steps[next](path << 2 | next, left - 1)
                : (int)cudaMemsetAsync(memory, 0, path, NULL);
    return sink;
}

/* The first two have frames of one size, and those of the last have none. */
static int step0(size_t path, int left)
{
    return go_on(path, left) + 1;
}

static int step1(size_t path, int left)
{
    return go_on(path, left) + 2;
}

static int step2(size_t path, int left)
{
    volatile char untouched[200];
    untouched[0] = 0;
    return go_on(path, left) + untouched[0];
}

static int step3(size_t path, int left)
{
    volatile char *untouched = alloca(1 + (size_t)random() % 256);
    untouched[0] = 0;
    return go_on(path, left) + untouched[0];
}

static int (*const steps[4])(size_t, int) = {step0, step1, step2, step3};

int main(int argc, char **argv)
{
    if (argc != 2 || cudaMalloc(&memory, BYTES))
        return 1;
    srandom((unsigned)strtoul(argv[1], NULL, 10));
    for (int i = 0; i < FILLS; i++)
        go_on(1, (int)(random() % (LONGEST_PATH + 1)));
    return cudaDeviceSynchronize() != cudaSuccess;
}
