/* The records of all vendors, as they lie in a ring and as the reader hands them out.
 *
 * A record is its struct, and then record.size bytes of text or arguments. Times are ticks in a
 * ring and nanoseconds in the reader. A field marked "-> kind" refers to a definition, by its id in
 * a ring and by its index in the reader; 0 means none.
 *
 * A trace names its kinds and fields (fields.c), so both may be added and moved freely. The values
 * of the enumerations other than gt_kind are stored: only add to their ends. */
#ifndef GT_TRACE_SCHEMA_H
#define GT_TRACE_SCHEMA_H

#include "base/base.h"

enum gt_kind {
    GT_NO_KIND,
    /* Definitions. Each refers only to earlier ones. */
    GT_STRING,
    GT_FUNCTION,
    GT_PROCESS,
    GT_DEVICE,
    GT_LABEL,
    GT_SYMBOL,
    GT_SCOPE,
    GT_COUNTER,
    GT_SITE,
    /* Events. */
    GT_CALL,
    GT_KERNEL,
    GT_COPY,
    GT_RANGE,
    GT_MEMORY,
    GT_COLLECTIVE,
    GT_LOSS,
    GT_NOTE,
    GT_STATE,
    GT_SUMMARY,
    GT_VALUES,
    GT_READING,
    /* These exist in rings only. */
    GT_FINISH,
    GT_CLOCK_PAIR,
    GT_KIND_COUNT,
    GT_FIRST_EVENT = GT_CALL,
    GT_FIRST_RING_ONLY = GT_FINISH,
};
#define GT_BIT(kind) (UINT64_C(1) << (kind))

enum {
    GT_MAX_BYTES = 128 << 10,     /* of text after a record; more is cut */
    GT_FIRST_DYNAMIC_ID = 1 << 13 /* lower definition ids are the API functions */
};

enum gt_flag {
    GT_UNFINISHED = 1 << 0, /* begun or launched, and not seen to end */
    GT_CUT = 1 << 1,        /* the text was longer than GT_MAX_BYTES */
    GT_NESTED = 1 << 2,     /* a call made inside another recorded call */
    GT_IN_ORDER = 1 << 3,   /* work that cannot start until earlier work of its stream has ended */
    GT_SHIFTED = 1 << 4,    /* device times moved to follow the launch or the work before */
    GT_BAD_TIME = 1 << 5,   /* device times were impossible; begin and end are the launch's */
    GT_RELEASE = 1 << 6,    /* memory: a free */
};

/* How every record starts. A call is this alone: type -> function, and the bytes are its
 * arguments if those are captured. */
struct gt_record {
    uint8_t kind, flags;
    uint16_t type;   /* one of the kind's enumeration */
    uint32_t thread; /* the system's thread id; for work, of the thread that launched it */
    uint64_t begin, end;
    uint64_t id; /* of a definition; else unique in the process, and a call's correlation id */
    int32_t result;
    uint32_t size;
};

/* The type of a function, device or range. A function's text is its name, and may go on after a
 * NUL with what is needed to print its arguments. */
enum gt_api {
    GT_API_NONE,
    GT_API_HIP,
    GT_API_HIP_COMPILER,
    GT_API_HSA_CORE,
    GT_API_HSA_AMD,
    GT_API_HSA_IMAGE,
    GT_API_HSA_FINALIZER,
    GT_API_CUDA_RUNTIME,
    GT_API_CUDA_DRIVER,
    GT_API_OPENCL,
    GT_API_NCCL,
    GT_API_RCCL,
    GT_API_ROCTX,
    GT_API_NVTX,
    GT_API_COUNT
};

/* One program image: an exec starts another. The text is the command line, each word ended by a
 * NUL. begin is its first use of a GPU API. */
struct gt_process {
    struct gt_record record;
    uint32_t pid, parent_pid;
    int32_t rank;        /* -1 for none */
    uint32_t capture;    /* the gt_capture bits that were asked for */
    uint32_t host, boot; /* -> string: the host's name, and the id of its boot */
    int64_t wall_offset; /* the wall clock less the host's timeline */
    uint64_t wall_error; /* the kernel's bound on the wall clock's error; 0 if it has none */
};

/* A device as one process sees it. type is the API that found it, and the text is its short name,
 * such as gfx90a. */
struct gt_device {
    struct gt_record record;
    uint32_t process;    /* -> process */
    uint32_t index;      /* the one that the program uses */
    uint32_t identity;   /* -> string: the same in every process of the host */
    uint32_t product;    /* -> string */
    uint32_t properties; /* -> string: lines of "name value"; names as in the KFD topology */
    uint32_t is_host;    /* a CPU agent, which runs no work of its own */
};

enum gt_label_type {
    GT_LABEL_THREAD,      /* subject is the thread id */
    GT_LABEL_STREAM,      /* subject is the stream's number */
    GT_LABEL_DEVICE,      /* subject is the device's index */
    GT_LABEL_RUNTIME,     /* subject is a gt_api; the text is "version path" */
    GT_LABEL_ENVIRONMENT, /* the text is NAME=value */
    GT_LABEL_SELECTION,   /* an option that left work out, such as "--kernel gemm" */
    GT_LABEL_TYPE_COUNT
};

/* A name or a fact that holds for a process. */
struct gt_label {
    struct gt_record record;
    uint32_t process; /* -> process */
    uint64_t subject;
};

/* A compiled kernel. The text is its exact symbol; a count is 0 where the runtime does not tell. */
struct gt_symbol {
    struct gt_record record;
    uint32_t registers, accumulation_registers, scalar_registers;
    uint32_t shared_bytes, scratch_bytes, argument_bytes;
};

/* The names of a stack of open ranges. The text is the innermost. */
struct gt_scope {
    struct gt_record record;
    uint32_t parent; /* -> scope */
    uint32_t domain; /* -> string */
};

enum gt_counter_type {
    GT_MEASURED_COUNTER, /* a GPU counts it for each kernel */
    GT_DERIVED_COUNTER,  /* its expression names other counters of the same device */
    GT_SUMMING_COUNTER,  /* the same, and a bare name there stands for the counter's total */
    GT_SAMPLED_COUNTER,  /* a quantity of a whole GPU, read over time */
    GT_COUNTER_TYPE_COUNT
};

/* The text is its name. docs/counters.md gives the language of expressions. */
struct gt_counter {
    struct gt_record record;
    uint32_t process, device;               /* -> process, device; 0 if it is sampled */
    uint32_t identity;                      /* -> string: that of the GPU, if it is sampled */
    uint32_t unit, description, expression; /* -> string */
    uint32_t block;                         /* -> string: the part of the GPU that counts it */
    uint32_t event;                         /* its number there */
    uint32_t position; /* from 1, in the user's list; 0 if it only serves other counters */
    uint32_t passes;   /* that the list needs on this device */
};

enum gt_site_type {
    GT_SITE_OPERATOR, /* of PyTorch; the text is its name */
    GT_SITE_FRAME,    /* a return address, within its caller's or the innermost operator */
    /* What the frames of this object and address mean. The text is the function's symbol, and the
     * parent is what that was inlined into. */
    GT_SITE_SOURCE,
    GT_SITE_TYPE_COUNT
};

/* A link in the chain of who launched some work. */
struct gt_site {
    struct gt_record record;
    uint32_t parent; /* -> site */
    uint32_t object; /* -> string: the file's path, a NUL and its build id or mtime */
    uint32_t file;   /* -> string */
    uint32_t line;
    uint64_t address; /* as in the object's file */
};

/* The clock whose ticks are in the begin and end of work. */
enum { GT_HOST_TICKS, GT_HOST_NANOSECONDS, GT_FIRST_DEVICE_CLOCK };

/* What kernels and copies share. */
struct gt_work {
    struct gt_record record;
    uint64_t call;          /* the id of the outermost call that launched it, or 0 */
    uint64_t launched;      /* when, in host time */
    uint64_t range;         /* the id of the innermost range open then, or 0 */
    uint32_t scope;         /* -> scope: the ranges open then */
    uint32_t device;        /* -> device */
    uint32_t stream;        /* a small number in the process; 0 is the default stream */
    uint32_t queue;         /* the hardware queue's, from 1; 0 where unknown */
    uint32_t graph, node;   /* from 1, and the same in every replay; 0 outside graphs */
    uint32_t capture_scope; /* -> scope: the ranges open when the node was captured */
    uint32_t site;          /* -> site: who launched it, or captured its node */
    uint32_t clock;         /* in rings only */
};

enum gt_kernel_type {
    GT_FREE_KERNEL,
    GT_SERIALIZED_KERNEL, /* it had the GPU to itself, so its times are not those of a free run */
    GT_COUNTED_KERNEL,    /* the same, and a counter that has no values for it was not measured */
    GT_KERNEL_TYPE_COUNT
};

struct gt_kernel {
    struct gt_work work;
    uint64_t grid[3]; /* in work-items */
    uint32_t block[3];
    uint32_t symbol;        /* -> symbol */
    uint32_t shared_bytes;  /* static and dynamic, per block */
    uint32_t scratch_bytes; /* per work-item */
};

enum gt_copy_type {
    GT_COPY_OTHER,
    GT_HOST_TO_HOST,
    GT_HOST_TO_DEVICE,
    GT_DEVICE_TO_HOST,
    GT_DEVICE_TO_DEVICE,
    GT_PEER_TO_PEER,
    GT_FILL,
    GT_COPY_TYPE_COUNT
};

struct gt_copy {
    struct gt_work work;
    uint64_t bytes;
    uint32_t source, target; /* -> device; 0 or a host agent for host memory */
    uint32_t pageable;       /* the host's side is known not to be pinned */
};

enum gt_range_type { GT_PUSH_POP, GT_START_STOP, GT_MARK, GT_RANGE_TYPE_COUNT };

/* The text is the message. */
struct gt_range {
    struct gt_record record;
    uint64_t parent; /* the id of the range around it on its thread, or 0 */
    uint32_t domain; /* -> string */
    uint32_t api;
};

enum gt_memory_type {
    GT_DEVICE_MEMORY,
    GT_PINNED_MEMORY,
    GT_MANAGED_MEMORY,
    GT_POOLED_MEMORY,
    GT_SCRATCH_MEMORY,
    GT_MEMORY_TYPE_COUNT
};

/* An allocation or, with GT_RELEASE, its free, which repeats its type, size and device. */
struct gt_memory {
    struct gt_record record;
    uint64_t call, address, bytes;
    uint32_t device; /* -> device */
    uint32_t queue;  /* for scratch */
};

/* A call that communicates. type -> function, and id is that of the call itself. Its kernels have
 * the same call. */
struct gt_collective {
    struct gt_record record;
    uint64_t call;         /* the call that launches its work: itself, or the end of its group */
    uint64_t communicator; /* the same on all its ranks; 0 if unknown */
    /* From 1, and equal on all ranks: collectives are counted per communicator, sends and receives
     * per peer and direction. 0 if the call was refused. */
    uint64_t sequence;
    uint64_t elements, bytes;
    int32_t rank, ranks;
    int32_t peer;                     /* or root; -1 for none */
    uint32_t element_type, reduction; /* -> string */
    uint32_t stream;
};

enum gt_loss_type {
    GT_LOST_RING_FULL,      /* the collector was dead or stuck */
    GT_LOST_NO_RESOURCES,   /* memory, shared memory or descriptors */
    GT_LOST_BY_VENDOR,      /* the vendor's library dropped or withheld them */
    GT_LOST_TO_OTHER_TOOL,  /* another profiler held the vendor's interface */
    GT_LOST_NOT_UNDERSTOOD, /* a packet, record or runtime that we do not know */
    GT_LOST_SCRIBBLED,      /* the program overwrote its ring */
    GT_LOST_NOT_WRITTEN,    /* the trace could not be written, or the collector died */
    GT_LOSS_TYPE_COUNT
};

/* Operations that are missing between begin and end. The text says more. */
struct gt_loss {
    struct gt_record record;
    uint64_t count; /* 0 for a stretch whose operations could not be counted */
};

/* A note is a gt_record whose text is for the user. */
enum gt_note_type {
    GT_NOTE_WARNING, /* a feature is off, a selection matched nothing */
    GT_NOTE_STARTED, /* capture went on at begin */
    GT_NOTE_STOPPED,
    GT_NOTE_TYPE_COUNT
};

enum gt_state_type {
    GT_RUNNING,
    GT_EXITED,   /* result is the status, or -1 where it is not known */
    GT_KILLED,   /* result is the signal */
    GT_VANISHED, /* without its exit handlers; result is the status given to _exit, or -1 */
    GT_REPLACED, /* by exec */
    GT_STATE_TYPE_COUNT
};

/* Where a process stood at end. id is the snapshot that holds what it had not finished. */
struct gt_state {
    struct gt_record record;
    uint64_t waited_ns; /* that its threads spent on full rings, in all */
};

enum gt_summary_type {
    GT_SUM_CALLS,
    GT_SUM_KERNELS,
    GT_SUM_COPIES,
    GT_SUM_RANGES, /* the text is their message */
    GT_SUM_BUSY,   /* total_ns is the time in which the process had any work on the device */
    GT_SUMMARY_TYPE_COUNT
};

/* Stands for the events of one name between begin and end, in a process that keeps no detail. */
struct gt_summary {
    struct gt_record record;
    uint64_t count, untimed; /* untimed of them had GT_BAD_TIME */
    uint64_t total_ns, min_ns, max_ns, bytes;
    uint32_t function; /* -> function */
    uint32_t symbol;   /* -> symbol */
    uint32_t device;   /* -> device */
    uint32_t copy_type;
};

/* What one counter measured for one kernel; begin and end are the kernel's launch. The bytes are
 * doubles, one for each combination of the dimensions, of which the last varies fastest. */
struct gt_values {
    struct gt_record record;
    uint64_t kernel;     /* its id */
    uint32_t counter;    /* -> counter */
    uint32_t dimensions; /* -> string, such as "XCC=8 INSTANCE=16"; 0 for a single value */
    uint32_t pass;       /* from 0 */
};

/* A sampled counter at end or, for a rate, its mean from begin to end. */
struct gt_reading {
    struct gt_record record;
    double value;
    uint32_t counter; /* -> counter */
};

/* GT_FINISH is a gt_record that gives the unfinished record of the same id its end, its result and,
 * for work, its begin. Its type is the clock, or this to withdraw the unfinished record. */
enum { GT_WITHDRAWN = UINT16_MAX };

/* GT_CLOCK_PAIR: at host nanosecond end, the device clock in type stood at begin. */
struct gt_clock_pair {
    struct gt_record record;
    uint64_t ticks_per_second; /* nominal */
};

/* What a recording captures. */
enum gt_capture {
    GT_CAPTURE_KERNELS = 1 << 0,
    GT_CAPTURE_COPIES = 1 << 1,
    GT_CAPTURE_API = 1 << 2,      /* the HIP runtime, the CUDA runtime and OpenCL */
    GT_CAPTURE_COMPILER = 1 << 3, /* the calls that HIP's compiler generates */
    GT_CAPTURE_DRIVER = 1 << 4,   /* HSA and the CUDA driver */
    GT_CAPTURE_ARGUMENTS = 1 << 5,
    GT_CAPTURE_MEMORY = 1 << 6,
    GT_CAPTURE_MARKERS = 1 << 7,
    GT_CAPTURE_COLLECTIVES = 1 << 8,
    GT_CAPTURE_ALL = (1 << 9) - 1,
    /* Options of their own ask for these. */
    GT_CAPTURE_OPERATORS = 1 << 22,
    GT_CAPTURE_STACKS = 1 << 23,
    GT_CAPTURE_SITES = GT_CAPTURE_OPERATORS | GT_CAPTURE_STACKS,
};

#endif
