/* A mock of NVIDIA's three libraries, built on their real headers. The runtime calls the driver,
 * and both tell CUPTI, once it has attached, of their calls and work. Streams run in real time. */
#ifndef MOCK_H
#define MOCK_H

#include <cupti.h>
#include <stdbool.h>

struct mock_kernel {
    const char *name;
};

/* One operation. Its times are on CLOCK_MONOTONIC. */
struct mock_work {
    union {
        CUpti_Activity any;
        CUpti_ActivityKernel9 kernel;
        CUpti_ActivityMemcpy5 copy;
        CUpti_ActivityMemset4 fill;
        CUpti_ActivityMemory3 memory;
        CUpti_ActivityAPI call;
    };
    uint64_t begin, end;
};

struct mock_tool {
    void (*callback)(CUpti_CallbackDomain domain, uint32_t id, const void *data);
    void (*work)(const struct mock_work *work);
};

struct mock_call {
    CUpti_CallbackData data;
    CUpti_CallbackDomain domain;
    uint32_t id;
    int result;
    uint64_t slot, begin;
};

void mock_attach(const struct mock_tool *tool);
uint64_t mock_now(void);
void mock_enter(struct mock_call *call, CUpti_CallbackDomain domain, uint32_t id, const char *name,
                const void *parameters, const char *symbol);
int mock_leave(struct mock_call *call, int result);

/* What the runtime reaches in the driver without a callback. */
void *mock_allocate(size_t bytes, CUpti_ActivityMemoryKind kind, int pooled);
void mock_free(void *memory);
CUstream mock_new_stream(void);
void mock_begin_capture(CUstream stream);
CUgraph mock_end_capture(CUstream stream);
CUgraphExec mock_instantiate(CUgraph graph);
void mock_destroy_graph(void *graph);

uint32_t mock_stream_id(CUstream stream);
uint64_t mock_node_id(CUgraphNode node);

#endif
