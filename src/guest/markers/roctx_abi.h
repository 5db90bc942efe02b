/* The hooks that AMD's two ROCTx libraries have for tools. Ours have the same. */
#ifndef GT_GUEST_MARKERS_ROCTX_ABI_H
#define GT_GUEST_MARKERS_ROCTX_ABI_H

#include <stdbool.h>
#include <stdint.h>

/* libroctx64 reports each call to the one function given to roctxRegisterTracerCallback. */
enum { GT_ROCTX_TRACER_DOMAIN = 6 };
enum gt_roctx_operation {
    GT_ROCTX_MARK,
    GT_ROCTX_PUSH,
    GT_ROCTX_POP,
    GT_ROCTX_START,
    GT_ROCTX_STOP,
    GT_ROCTX_OPERATIONS
};

struct gt_roctx_arguments {
    const char *message;
    uint64_t id;
};
typedef int (*gt_roctx_callback)(uint32_t domain, uint32_t operation, void *arguments);
/* Older ones have RegisterApiCallback instead, which takes one of these for each operation. */
typedef void (*gt_roctx_old_callback)(uint32_t domain, uint32_t operation, void *arguments,
                                      void *context);

/* librocprofiler-sdk-roctx calls through three tables, which it hands to rocprofiler-register. */
enum { GT_ROCTX_CORE_TABLE, GT_ROCTX_CONTROL_TABLE, GT_ROCTX_NAME_TABLE, GT_ROCTX_TABLES };
struct hsa_agent_s;
struct ihipStream_t;

struct gt_roctx_core {
    uint64_t size;
    void (*mark)(const char *message);
    int (*push)(const char *message);
    int (*pop)(void);
    uint64_t (*start)(const char *message);
    void (*stop)(uint64_t id);
    int (*thread_id)(uint64_t *thread);
};

struct gt_roctx_control {
    uint64_t size;
    int (*pause)(uint64_t thread);
    int (*resume)(uint64_t thread);
};

struct gt_roctx_names {
    uint64_t size;
    int (*thread)(const char *name);
    int (*agent)(const char *name, const struct hsa_agent_s *agent);
    int (*device)(const char *name, int device);
    int (*stream)(const char *name, const struct ihipStream_t *stream);
};

enum { GT_REGISTER_NO_TOOLS = 1 };
int rocprofiler_register_library_api_table(const char *library, uint32_t (*import)(void),
                                           uint32_t version, void **tables, uint64_t table_count,
                                           uint64_t *handle);

#endif
