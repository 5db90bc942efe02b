/* What a GPU program did, in the same form for every vendor. gputap.h gives these events to tools
 * as they happen, and read.h reads them from stored traces.
 *
 * Structs grow at their ends and enumerations gain values, so ignore what you do not know. */
#ifndef GPUTAP_EVENTS_H
#define GPUTAP_EVENTS_H

#include <stddef.h>
#include <stdint.h>

/* These are bits, so that several can be asked for at once. */
enum gputap_kind {
    GPUTAP_CALL = 1,     /* operation is the function's number */
    GPUTAP_KERNEL = 2,   /* operation is 0 */
    GPUTAP_COPY = 4,     /* operation is a gputap_copy_operation */
    GPUTAP_RANGE = 8,    /* operation is a gputap_range_operation */
    GPUTAP_MEMORY = 16,  /* operation is a gputap_memory_operation */
    GPUTAP_RUNTIME = 32, /* a runtime starts; operation is its gputap_api. Not in traces */
    GPUTAP_ALL_KINDS = 63
};

enum gputap_api {
    GPUTAP_NO_API,
    GPUTAP_HIP,
    GPUTAP_HIP_COMPILER,
    GPUTAP_HSA_CORE,
    GPUTAP_HSA_AMD,
    GPUTAP_HSA_IMAGE,
    GPUTAP_HSA_FINALIZER,
    GPUTAP_CUDA_RUNTIME,
    GPUTAP_CUDA_DRIVER,
    GPUTAP_OPENCL,
    GPUTAP_NCCL,
    GPUTAP_RCCL,
    GPUTAP_ROCTX,
    GPUTAP_NVTX
};

enum gputap_copy_operation {
    GPUTAP_OTHER_COPY,
    GPUTAP_HOST_TO_HOST,
    GPUTAP_HOST_TO_DEVICE,
    GPUTAP_DEVICE_TO_HOST,
    GPUTAP_DEVICE_TO_DEVICE,
    GPUTAP_PEER_TO_PEER,
    GPUTAP_FILL
};

enum gputap_range_operation { GPUTAP_PUSH_POP, GPUTAP_START_STOP, GPUTAP_MARK };

enum gputap_memory_operation {
    GPUTAP_DEVICE_MEMORY,
    GPUTAP_PINNED_MEMORY,
    GPUTAP_MANAGED_MEMORY,
    GPUTAP_POOLED_MEMORY,
    GPUTAP_SCRATCH_MEMORY
};

enum gputap_flag {
    GPUTAP_UNTIMED = 1,   /* the device gave no usable times; begin and end are the launch's */
    GPUTAP_WITHDRAWN = 2, /* a launch that came to nothing; it is in no batch and no trace */
    GPUTAP_FREED = 4      /* memory: a free, not an allocation */
};

struct gputap_device {
    const char *name;     /* "gfx90a", "sm_90" */
    const char *product;  /* "AMD Instinct MI210" */
    const char *identity; /* the same in all processes of a host, such as a PCI address */
    uint32_t api;         /* that found it */
    uint32_t index;       /* the one that the program uses */
    uint32_t is_host;     /* a CPU agent */
    uint64_t handle;      /* on AMD GPUs its hsa_agent_t; else, and in traces, 0 */
};

/* A compiled kernel. A count is 0 where the runtime does not tell. */
struct gputap_symbol {
    const char *name; /* exact, so mangled */
    uint32_t registers, accumulation_registers, scalar_registers;
    uint32_t shared_bytes, scratch_bytes, argument_bytes;
    uint64_t handle; /* on AMD GPUs its kernel object; else, and in traces, 0 */
};

struct gputap_kernel {
    const struct gputap_symbol *symbol; /* never NULL */
    uint64_t grid[3];                   /* in work-items */
    uint32_t block[3];
    uint32_t shared_bytes;  /* static and dynamic, for each block */
    uint32_t scratch_bytes; /* for each work-item */
};

struct gputap_copy {
    uint64_t bytes;
    const struct gputap_device *source, *target; /* NULL or a host agent for host memory */
    uint64_t source_address, target_address;     /* on AMD GPUs; else, and in traces, 0 */
};

struct gputap_memory {
    uint64_t address, bytes;
};

struct gputap_runtime {
    /* AMD's HsaApiTable, HipDispatchTable or HipCompilerDispatchTable, or an array of
     * ROCTx's three tables; else NULL. A tool may put functions of its own in, in the exit phase.
     */
    void *table;
};

/* Times are nanoseconds of CLOCK_BOOTTIME. A field that does not apply is 0. */
struct gputap_event {
    uint32_t kind, operation, api, flags;
    uint32_t process, thread; /* the system's ids; for kernels and copies, of the launcher */
    uint64_t begin, end;
    uint64_t id;       /* unique in the process. A call's is its correlation id */
    uint64_t call;     /* the id of the outermost call around it or its launch */
    uint64_t parent;   /* the id of the innermost such call; for a range, of the range around it */
    uint64_t external; /* see gputap_push_external */
    const char *name;  /* the function, demangled kernel, direction or message; never NULL */
    int32_t result;    /* a call's status */

    /* These are for kernels and copies; memory has device and queue too. */
    uint32_t stream;      /* a small number; 0 is the default stream */
    uint32_t queue;       /* the hardware's, from 1 */
    uint32_t graph, node; /* from 1, and the same in every replay */
    uint64_t launched;
    const struct gputap_device *device;

    /* Only the member of the event's kind is set. */
    union {
        struct gputap_kernel kernel;
        struct gputap_copy copy;
        struct gputap_memory memory;
        struct gputap_runtime runtime;
    };
};

#endif
