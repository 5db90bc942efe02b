/* librocprofiler-sdk-roctx.so.1. A tool that is there when it is loaded gets to wrap its tables. */
#include "compat/roctx/levels.h"
#include "guest/markers/roctx_abi.h"

#include <rocprofiler-sdk-roctx/roctx.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma weak rocprofiler_register_library_api_table

static void ignore_mark(const char *message)
{
    (void)message;
}

static void ignore_stop(uint64_t id)
{
    (void)id;
}

static int get_thread_id(uint64_t *thread)
{
    if (!thread)
        return -1;
    *thread = (uint64_t)syscall(SYS_gettid);
    return 0;
}

static int accept_control(uint64_t thread)
{
    (void)thread;
    return 0;
}

static int accept_name(const char *name)
{
    (void)name;
    return 0;
}

static int accept_agent_name(const char *name, const struct hsa_agent_s *agent)
{
    (void)agent;
    return accept_name(name);
}

static int accept_device_name(const char *name, int device)
{
    (void)device;
    return accept_name(name);
}

static int accept_stream_name(const char *name, const struct ihipStream_t *stream)
{
    (void)stream;
    return accept_name(name);
}

static struct gt_roctx_core core = {sizeof core,  ignore_mark, push_level,   pop_level,
                                    new_range_id, ignore_stop, get_thread_id};
static struct gt_roctx_control control = {sizeof control, accept_control, accept_control};
static struct gt_roctx_names names = {sizeof names, accept_name, accept_agent_name,
                                      accept_device_name, accept_stream_name};

static uint32_t version(void)
{
    return ROCTX_VERSION;
}

static __attribute__((constructor)) void register_tables(void)
{
    void *tables[GT_ROCTX_TABLES] = {&core, &control, &names};
    uint64_t handle;
    if (rocprofiler_register_library_api_table)
        rocprofiler_register_library_api_table("roctx", version, version(), tables, GT_ROCTX_TABLES,
                                               &handle);
}

void roctxMarkA(const char *message)
{
    core.mark(message);
}

int roctxRangePushA(const char *message)
{
    return core.push(message);
}

int roctxRangePop(void)
{
    return core.pop();
}

roctx_range_id_t roctxRangeStartA(const char *message)
{
    return core.start(message);
}

void roctxRangeStop(roctx_range_id_t id)
{
    core.stop(id);
}

int roctxGetThreadId(roctx_thread_id_t *tid)
{
    return core.thread_id(tid);
}

int roctxProfilerPause(roctx_thread_id_t tid)
{
    return control.pause(tid);
}

int roctxProfilerResume(roctx_thread_id_t tid)
{
    return control.resume(tid);
}

int roctxNameOsThread(const char *name)
{
    return names.thread(name);
}

int roctxNameHsaAgent(const char *name, const struct hsa_agent_s *agent)
{
    return names.agent(name, agent);
}

int roctxNameHipDevice(const char *name, int device_id)
{
    return names.device(name, device_id);
}

int roctxNameHipStream(const char *name, const struct ihipStream_t *stream)
{
    return names.stream(name, stream);
}
