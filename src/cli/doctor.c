/* gputap doctor: what is here, what works as a result, and the remedy for what does not. */
#include "analyze/layout.h"
#include "cli/cli.h"
#include "cli/survey.h"
#include "collect/host.h"
#include "ring/session.h"
#include "ring/ticks.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum state { WORKS, ABSENT, LIMITED, BROKEN };
static const char *const states[] = {"works", "absent", "limited", "broken"};

struct visit {
    json_object *checks, *survey, *facts;
    const char *topic;
};

static void GT_PRINTF(3) find(struct visit *visit, enum state state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = gt_vformat(format, arguments);
    va_end(arguments);
    json_object *check = gt_add(visit->checks, gt_new_object());
    gt_put_text(check, "topic", visit->topic);
    gt_put_text(check, "state", states[state]);
    gt_put_text(check, "found", text);
    gt_put_text(check, "remedy", NULL);
    free(text);
}

/* For the last finding. */
#define ADVISE(visit, ...)                                                     \
    gt_put(gt_item((visit)->checks, gt_length((visit)->checks) - 1), "remedy", \
           gt_json_format(__VA_ARGS__))

static const char *fact(const struct visit *visit, const char *key)
{
    return gt_get_text(visit->facts, key);
}

static size_t count_devices(const struct visit *visit, const char *runtime)
{
    const json_object *devices = gt_get(visit->survey, "devices");
    size_t count = 0;
    for (size_t i = 0; i < gt_length(devices); i++)
        count += !strcmp(gt_get_text(gt_item(devices, i), "runtime"), runtime);
    return count;
}

static bool crashed(struct visit *visit, const char *key)
{
    if (!*fact(visit, key))
        return false;
    find(visit, BROKEN, "The runtime crashed as it started.");
    ADVISE(visit, "Run 'gputap devices --probe', which starts it untraced. If that crashes too, "
                  "the driver and the runtime do not fit each other.");
    return true;
}

/* Reports the first of the device files that exists and cannot be opened. */
static bool is_denied(struct visit *visit, const char *pattern)
{
    glob_t files = {0};
    bool denied = false;
    glob(pattern, GLOB_BRACE, NULL, &files);
    for (size_t i = 0; !denied && i < files.gl_pathc; i++) {
        struct stat status;
        const char *path = files.gl_pathv[i];
        if (stat(path, &status) || !access(path, R_OK | W_OK))
            continue;
        denied = true;
        const struct group *group = getgrgid(status.st_gid);
        find(visit, BROKEN, "You may not open %s.", path);
        if (group && status.st_gid)
            ADVISE(visit, "Run 'sudo usermod -aG %s $USER' and log in again.", group->gr_name);
        else
            ADVISE(visit, "Get read and write access to it. In a container, add its group %u.",
                   status.st_gid);
    }
    globfree(&files);
    return denied;
}

static bool is_masked(struct visit *visit, const char *variable)
{
    const char *mask = getenv(variable);
    if (mask) {
        find(visit, BROKEN, "No GPU is visible, and %s is \"%s\".", variable, mask);
        ADVISE(visit, "Run 'unset %s', or name a GPU that exists in it.", variable);
    }
    return mask;
}

static bool has_amd_driver(void)
{
    int fd = open("/dev/kfd", O_RDWR | O_CLOEXEC);
    return fd >= 0 ? !close(fd) : errno != ENOENT;
}

static void check_amd(struct visit *visit)
{
    const char *hip = fact(visit, "libamdhip64"), *hsa = fact(visit, "libhsa-runtime64");
    unsigned version = (unsigned)gt_get_number(visit->facts, "amd.version");
    size_t gpus = count_devices(visit, "AMD");
    if (crashed(visit, "amd.crashed"))
        return;
    if (gpus && *hip) {
        find(visit, WORKS, "%s can be traced. HIP %u.%u is %s, and ROCr is %s.",
             gt_counted(gpus, "GPU", "GPUs").text, version / 10000000, version / 100000 % 100, hip,
             hsa);
    } else if (gpus) {
        find(visit, WORKS, "%s can be traced. ROCr is %s. No HIP is installed beside it.",
             gt_counted(gpus, "GPU", "GPUs").text, hsa);
    } else if (!has_amd_driver()) {
        find(visit, ABSENT, "There is no driver: /dev/kfd does not exist.");
        ADVISE(visit, "With an AMD GPU, load the amdgpu module, or start the container with "
                      "'--device /dev/kfd --device /dev/dri'.");
    } else if (is_denied(visit, "/dev/{kfd,dri/renderD*}") ||
               is_masked(visit, "ROCR_VISIBLE_DEVICES") ||
               is_masked(visit, "HIP_VISIBLE_DEVICES")) {
        return;
    } else if (!*hsa) {
        find(visit, LIMITED,
             "There is a driver and no ROCm. A program that brings its own, as "
             "PyTorch does, can be traced.");
        ADVISE(visit, "Set ROCM_PATH to the folder of your ROCm, if it is not /opt/rocm.");
    } else {
        find(visit, BROKEN, "ROCr (%s) finds no GPU: the runtime answers %s.", hsa,
             fact(visit, "amd.status"));
        ADVISE(visit, "Install a ROCm that supports this GPU; 'rocminfo' must list it.");
    }
}

static void check_nvidia(struct visit *visit)
{
    const char *driver = fact(visit, "libcuda"), *cupti = fact(visit, "libcupti");
    unsigned version = (unsigned)gt_get_number(visit->facts, "cuda.version");
    size_t gpus = count_devices(visit, "CUDA");
    if (crashed(visit, "cuda.crashed"))
        return;
    if (gpus && *cupti) {
        find(visit, WORKS, "%s can be traced. The driver, for CUDA %u.%u, is %s, and CUPTI is %s.",
             gt_counted(gpus, "GPU", "GPUs").text, version / 1000, version / 10 % 100, driver,
             cupti);
    } else if (*driver && !gt_get_number(visit->facts, "cuda.status")) {
        find(visit, LIMITED,
             "The driver, for CUDA %u.%u, is %s, and no CUPTI is in use. Kernels "
             "are recorded only of programs that bring a CUPTI, as PyTorch does.",
             version / 1000, version / 10 % 100, driver);
        ADVISE(visit,
               "Run 'pip install nvidia-cuda-cupti%s', and set GPUTAP_CUPTI to the path "
               "of its libcupti.so.%u.",
               version < 13000 ? "-cu12" : "", version / 1000);
    } else if (!*driver) {
        find(visit, access("/dev/nvidiactl", F_OK) ? ABSENT : BROKEN,
             "There is no driver: libcuda.so.1 is not on the library path.");
        ADVISE(visit, "With an NVIDIA GPU, install its driver, or start the container with "
                      "'--gpus all'.");
    } else if (!is_masked(visit, "CUDA_VISIBLE_DEVICES") &&
               !is_denied(visit, "/dev/nvidia{ctl,-uvm,[0-9]*}")) {
        find(visit, access("/dev/nvidiactl", F_OK) ? ABSENT : BROKEN,
             "The driver (%s) finds no GPU: cuInit answers %s.", driver,
             fact(visit, "cuda.status"));
        ADVISE(visit, "'nvidia-smi' must list the GPU. After a driver update, reboot.");
    }
}

static void check_opencl(struct visit *visit)
{
    const char *loader = fact(visit, "libOpenCL");
    size_t devices = count_devices(visit, "OpenCL");
    if (crashed(visit, "opencl.crashed"))
        return;
    if (devices) {
        find(visit, WORKS, "%s can be traced. The loader is %s.",
             gt_counted(devices, "device", "devices").text, loader);
    } else if (gt_get_number(visit->facts, "opencl.devices")) {
        find(visit, LIMITED,
             "The loader (%s) takes no layers, so programs that use it are not recorded.", loader);
        ADVISE(visit, "Install ocl-icd 2.3 or later, and put its folder first in LD_LIBRARY_PATH.");
    } else if (*loader) {
        find(visit, ABSENT, "The loader (%s) finds no device.", loader);
        ADVISE(visit, "Install your GPU's OpenCL driver, or pocl-opencl-icd to use the processor.");
    } else {
        find(visit, ABSENT, "There is no loader: libOpenCL.so.1 is not on the library path.");
        ADVISE(visit, "Install ocl-icd and a driver, such as pocl-opencl-icd for the processor.");
    }
}

static void check_shared_memory(struct visit *visit)
{
    enum { AMPLE_BYTES = 32 << 20 };
    const char *root = gt_session_roots[0];
    struct statvfs space;
    bool is_open = !access(root, W_OK) && !statvfs(root, &space);
    uint64_t bytes = is_open ? (uint64_t)space.f_bavail * space.f_frsize : 0;
    if (bytes >= AMPLE_BYTES) {
        find(visit, WORKS, "%s has %s free.", root, gt_bytes_text(bytes).text);
        return;
    }
    find(visit, LIMITED,
         "%s has %s free for you. Rings stay small or go to %s, and busy threads "
         "may wait.",
         root, gt_bytes_text(bytes).text, gt_session_roots[1]);
    ADVISE(visit, "Free some of it, or start the container with '--shm-size 256m'.");
}

static void check_clock(struct visit *visit)
{
    if (gt_host_counts_cycles()) {
        find(visit, WORKS,
             "The kernel keeps time by " GT_CYCLE_CLOCK_SOURCE ", the cheapest source.");
    } else {
        find(visit, LIMITED,
             "The kernel does not keep time by " GT_CYCLE_CLOCK_SOURCE
             ", so each call costs two clock_gettime calls.");
        ADVISE(visit,
               "Where the hardware allows, boot with clocksource=" GT_CYCLE_CLOCK_SOURCE ".");
    }
    if (!gt_this_host().wall_error) {
        find(visit, LIMITED,
             "No daemon keeps the wall clock, so traces of several hosts are "
             "aligned with an unknown error.");
        ADVISE(visit, "For jobs on several hosts, run chrony or another NTP or PTP daemon.");
    }
}

static void check_rivals(struct visit *visit)
{
    static const struct {
        const char *variable, *effect;
        enum state state;
    } rivals[] = {
        {"CUDA_INJECTION64_PATH", "takes the place of gputap in CUDA programs", BROKEN},
        {"NVTX_INJECTION64_PATH", "gets the NVTX ranges", LIMITED},
        {"HSA_TOOLS_LIB", "runs beside gputap and adds to the times", LIMITED},
        {"ROCPROFILER_REGISTER_LIBRARY", "gets the tables of AMD's runtimes first", LIMITED},
        {"OPENCL_LAYERS", "runs beside gputap and adds to the times", LIMITED},
    };
    size_t before = gt_length(visit->checks);
    for (size_t i = 0; i < GT_COUNT(rivals); i++) {
        const char *value = getenv(rivals[i].variable);
        if (!value || !*value || strstr(value, "libgputap"))
            continue;
        find(visit, rivals[i].state, "%s is %s, which %s.", rivals[i].variable, value,
             rivals[i].effect);
        ADVISE(visit, "Run 'unset %s', and do not start gputap under another profiler.",
               rivals[i].variable);
    }
    if (gt_length(visit->checks) == before)
        find(visit, WORKS, "No other profiler is set in the environment.");
}

static void check_build(struct visit *visit)
{
    static const struct {
        bool is_there;
        const char *library, *feature;
    } parts[] = {{GT_HAVE_SQLITE3, "SQLite", "the rocpd format"},
                 {GT_HAVE_DW, "elfutils", "names and lines for --stacks"},
                 {GT_HAVE_YAML, "libyaml", "YAML input"},
                 {GT_HAVE_OTF2, "OTF2", "the OTF2 format"}};
    for (size_t i = 0; i < GT_COUNT(parts); i++) {
        if (parts[i].is_there)
            continue;
        find(visit, LIMITED, "This build lacks %s.", parts[i].feature);
        ADVISE(visit, "Install the development files of %s, and build again.", parts[i].library);
    }
    const json_object *troubles = gt_get(visit->survey, "troubles");
    for (size_t i = 0; i < gt_length(troubles); i++)
        find(visit, LIMITED, "A trial recording says: %s",
             json_object_get_string(gt_item(troubles, i)));
}

static void print_checks(const json_object *checks)
{
    for (size_t i = 0; i < gt_length(checks); i++) {
        const json_object *check = gt_item(checks, i);
        char *lead =
            gt_format("%-8s %-14s ", gt_get_text(check, "state"), gt_get_text(check, "topic"));
        gt_print_paragraph(stdout, lead, "%s", gt_get_text(check, "found"));
        memset(lead, ' ', strlen(lead));
        if (gt_get(check, "remedy"))
            gt_print_paragraph(stdout, lead, "-> %s", gt_get_text(check, "remedy"));
        free(lead);
    }
}

static void examine(struct visit *visit)
{
    static const struct {
        const char *topic;
        void (*check)(struct visit *visit);
        bool needs_survey;
    } topics[] = {{"gputap", check_build, false},
                  {"AMD", check_amd, true},
                  {"NVIDIA", check_nvidia, true},
                  {"OpenCL", check_opencl, true},
                  {"Shared memory", check_shared_memory, false},
                  {"Clock", check_clock, false},
                  {"Other tools", check_rivals, false}};
    struct gt_error error;
    visit->topic = "gputap";
    visit->survey = gt_survey(&error);
    visit->facts = gt_get(visit->survey, "facts");
    if (visit->survey) {
        find(visit, WORKS, "Version " GT_VERSION " has recorded and read a trial trace.");
    } else {
        find(visit, BROKEN, "A trial recording failed: %s.", error.text);
        ADVISE(visit, "Set TMPDIR to a folder that you can write to, and keep gputap's bin and "
                      "lib folders side by side.");
    }
    for (size_t i = 0; i < GT_COUNT(topics); i++) {
        visit->topic = topics[i].topic;
        if (visit->survey || !topics[i].needs_survey)
            topics[i].check(visit);
    }
    json_object_put(visit->survey);
}

static int run(const char *const *values, char **operands, size_t operand_count)
{
    if (operand_count)
        return gt_usage_error("doctor takes no operand, but got '%s'", operands[0]);
    json_object *result = gt_new_object();
    struct visit visit = {.checks = gt_put(result, "checks", gt_new_list())};
    examine(&visit);
    if (values[0])
        gt_print_json(stdout, result);
    else
        print_checks(visit.checks);
    bool broken = false;
    for (size_t i = 0; i < gt_length(visit.checks); i++)
        broken |= !strcmp(gt_get_text(gt_item(visit.checks, i), "state"), states[BROKEN]);
    json_object_put(result);
    return broken ? GT_EXIT_FAILURE : EXIT_SUCCESS;
}

const struct gt_command gt_doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Say what can be traced here, and the remedy for what cannot.\nExits with 1 if "
               "something is broken.",
    .example = "gputap doctor",
    .options = (const struct gt_option[]){{"json", 0, NULL, "print JSON"}},
    .option_count = 1,
    .run = run,
};
