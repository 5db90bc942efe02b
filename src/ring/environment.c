#include "ring/environment.h"

#include "ring/ring.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const gt_kept_variables[] = {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                         "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                                         "LOCAL_RANK",           "WORLD_SIZE",
                                         "OMPI_COMM_WORLD_SIZE", "SLURM_JOB_ID",
                                         "SLURM_NTASKS",         NULL};

static int32_t number_in(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;
    char *end;
    long number = text ? strtol(text, &end, 10) : -1;
    return number >= 0 && number <= INT32_MAX && end != text && !*end ? (int32_t)number : -1;
}

/* Inner launchers come first. */
static const struct launcher {
    const char *rank, *size;
    bool numbers_scripts; /* a batch script or an interactive shell is its task 0 too */
} launchers[] = {{"RANK", "WORLD_SIZE", false},
                 {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false},
                 {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", false},
                 {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", false}, /* it has none of its own */
                 {"PMI_RANK", "PMI_SIZE", false},
                 {"PALS_RANKID", NULL, false},
                 {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", false},
                 {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true}};

static struct launcher our_launcher(void)
{
    for (const struct launcher *each = launchers; each < launchers + GT_COUNT(launchers); each++) {
        int32_t rank = number_in(each->rank);
        if (rank > 0 || (!rank && (!each->numbers_scripts || number_in(each->size) > 1)))
            return *each;
    }
    return (struct launcher){0};
}

int32_t gt_rank(void)
{
    return number_in(our_launcher().rank);
}

int32_t gt_job_size(void)
{
    return number_in(our_launcher().size);
}

enum place { FIRST, LAST };

static bool add_to_list(const char *name, const char *item, const char *separator, enum place place)
{
    const char *list = getenv(name);
    if (!list || !*list)
        return !setenv(name, item, 1);
    if (strstr(list, item))
        return true;
    char *longer;
    if (asprintf(&longer, "%s%s%s", place == FIRST ? item : list, separator,
                 place == FIRST ? list : item) < 0)
        return false;
    bool added = !setenv(name, longer, 1);
    free(longer);
    return added;
}

/* LD_PRELOAD has no way to quote a space, but the library path takes them. */
static bool preload(const char *guest)
{
    const char *list = getenv("LD_PRELOAD"), *name = strrchr(guest, '/');
    if (list && strstr(list, GT_GUEST_NAME))
        return true;
    if (!name || !strchr(guest, ' '))
        return add_to_list("LD_PRELOAD", guest, ":", LAST);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(name - guest), guest);
    return add_to_list("LD_LIBRARY_PATH", folder, ":", LAST) &&
           add_to_list("LD_PRELOAD", name + 1, ":", LAST);
}

bool gt_add_to_environment(const char *guest, const char *session)
{
    return preload(guest) && gt_tell_runtimes(guest) && !setenv(GT_SESSION_VARIABLE, session, 1);
}

bool gt_tell_runtimes(const char *guest)
{
    char quoted[PATH_MAX + 2];
    snprintf(quoted, sizeof quoted, strchr(guest, ' ') ? "\"%s\"" : "%s", guest);
    /* The first OpenCL layer is nearest the driver, where the user's own do not see its work. */
    return add_to_list("HSA_TOOLS_LIB", quoted, " ", LAST) &&
           add_to_list("OPENCL_LAYERS", guest, ":", FIRST) &&
           !setenv("ROCPROFILER_REGISTER_LIBRARY", guest, 0) &&
           (getenv(GT_NCU_VARIABLE) || !setenv(GT_CUDA_INJECTION, guest, 0)) &&
           !setenv("NVTX_INJECTION64_PATH", guest, 0);
}

void gt_give_way_to_ncu(void)
{
    static const char *const names[] = {GT_CUDA_INJECTION, "NVTX_INJECTION64_PATH"};
    for (size_t i = 0; i < GT_COUNT(names) && !strcmp(program_invocation_short_name, "ncu"); i++) {
        const char *value = getenv(names[i]);
        if (value && strstr(value, GT_GUEST_NAME))
            unsetenv(names[i]);
    }
}

void gt_forward_environment(void)
{
    /* The list of "--tune" files, which unlike mca_base_env_list may be used together with -x. */
    static const char list[] = "OMPI_MCA_mca_base_env_list_internal";
    if (fnmatch("@(mpirun|mpiexec|orterun|oshrun)*", program_invocation_short_name, FNM_EXTMATCH))
        return;
    char names[1024] = "";
    size_t length = 0;
    for (char **entry = environ; *entry; entry++) {
        int name_length = (int)strcspn(*entry, "=");
        bool is_ours = !fnmatch("@(GPUTAP_|ROCPROF)*", *entry, FNM_EXTMATCH) ||
                       strstr(*entry, "/" GT_GUEST_NAME);
        if (is_ours && length + (size_t)name_length + 2 < sizeof names)
            length +=
                (size_t)sprintf(names + length, "%s%.*s", length ? ";" : "", name_length, *entry);
    }
    add_to_list(list, names, ";", LAST);
}
