/* Plays rocprofiler-register for runtimes that were built without it. As the first of ROCr's tools,
 * it offers the HSA table to whoever has rocprofiler_set_api_table, and prints the answer.
 *
 * With MOCK_NEWER_ROCR it first makes the runtime look like that of ROCm 7: the AMD table is
 * longer, and an interceptor gets all the packets of a doorbell at once. */
#include "guest/amd/abi.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COPY = 15, INTERCEPT_REGISTER = 38, BATCH_COPY = 78, QUEUE_CREATE = 86, ENTRIES = 99 };
enum { MAX_BATCH = 64 };

typedef void (*code)(void);
typedef int copy_function(void *, uint64_t, const void *, uint64_t, size_t, uint32_t, void *,
                          void *);
typedef int register_function(struct gt_hsa_queue *, gt_hsa_interceptor *, void *);

static struct gt_hsa_table *longer;
static copy_function *real_copy;
static register_function *real_register;
static gt_hsa_interceptor *interceptor;

void *newer_amd_entry(size_t position)
{
    return longer->entries[position];
}

static int copy_batch(const struct gt_hsa_copy_request *copies, uint32_t count,
                      uint32_t dependency_count, void *dependencies)
{
    int status = 0;
    for (const struct gt_hsa_copy_request *c = copies; c < copies + count && !status; c++)
        status = real_copy(c->target, c->target_agent, c->source, c->source_agent, c->bytes,
                           dependency_count, dependencies, c->signal);
    return status;
}

static int refuse(void)
{
    return GT_HSA_INVALID_ARGUMENT;
}

/* The workload's batches end with a packet that has a signal. */
static void gather(const struct gt_hsa_packet *packet, uint64_t count, uint64_t index, void *data,
                   gt_hsa_writer *write)
{
    static struct gt_hsa_packet batch[MAX_BATCH];
    static uint64_t gathered;
    memcpy(batch + gathered, packet, count * sizeof *packet);
    gathered += count;
    if (batch[gathered - 1].signal) {
        interceptor(batch, gathered, index + count - gathered, data, write);
        gathered = 0;
    }
}

static int register_gathering(struct gt_hsa_queue *queue, gt_hsa_interceptor *wanted, void *data)
{
    interceptor = wanted;
    return real_register(queue, gather, data);
}

static struct gt_hsa_table *copy_of(const struct gt_hsa_table *table)
{
    struct gt_hsa_table *copy = calloc(1, sizeof *copy + ENTRIES * sizeof(code));
    if (!copy)
        abort();
    return memcpy(copy, table, table->bytes);
}

static struct gt_hsa_table *newer_root(const struct gt_hsa_table *root)
{
    static struct gt_hsa_table *copy;
    copy = copy_of(root);
    longer = copy_of((struct gt_hsa_table *)root->entries[GT_HSA_AMD]);
    longer->bytes = sizeof *longer + ENTRIES * sizeof(code);
    real_copy = (copy_function *)longer->entries[COPY];
    real_register = (register_function *)longer->entries[INTERCEPT_REGISTER];
    longer->entries[INTERCEPT_REGISTER] = (code)register_gathering;
    longer->entries[BATCH_COPY] = (code)copy_batch;
    longer->entries[QUEUE_CREATE] = longer->entries[ENTRIES - 1] = (code)refuse;
    copy->entries[GT_HSA_AMD] = (code)longer;
    return copy;
}

bool OnLoad(void *root)
{
    int (*offer)(const char *, uint64_t, uint64_t, void **, uint64_t) =
        dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
    if (getenv("MOCK_NEWER_ROCR"))
        root = newer_root(root);
    printf("offered: %d\n", offer("hsa", 11400, 0, &root, 1));
    return true;
}
