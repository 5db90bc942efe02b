#include "compat/rocprofv3/keys.h"

#include "compat/rocprofv3/request.h"

#include <ctype.h>
#include <unistd.h>

struct subject {
    const struct gt_trace *trace;
    const struct gt_process *process;
    const char *command; /* words that each end in a NUL */
};

/* Words first to last of the command line, joined and made fit for a file's name. */
static char *words_of(const struct subject *subject, size_t first, size_t last)
{
    gt_buffer text = {0};
    const char *word = subject->command, *end = word + subject->process->record.size;
    for (size_t i = 0; word < end && i <= last; word += strlen(word) + 1, i++) {
        if (i < first)
            continue;
        if (i > first)
            *GT_PUSH(&text) = '_';
        for (const char *letter = word + strspn(word, "./_"); *letter; letter++)
            *GT_PUSH(&text) = (uint8_t)(*letter == '/' ? '_' : *letter);
    }
    *GT_PUSH(&text) = '\0';
    return (char *)text.items;
}

static char *launch_moment(const struct gt_process *process, const char *format)
{
    char text[256] = "";
    struct tm parts;
    time_t seconds = (time_t)((process->record.begin + (uint64_t)process->wall_offset) / GT_SECOND);
    size_t length = localtime_r(&seconds, &parts) ? strftime(text, sizeof text, format, &parts) : 0;
    return gt_format("%.*s", (int)length, text);
}

static uint32_t count_siblings(const struct subject *subject)
{
    uint32_t count = 0;
    for (uint32_t i = 1; i <= gt_definition_count(subject->trace, GT_PROCESS); i++)
        count +=
            ((const struct gt_process *)gt_definition(subject->trace, GT_PROCESS, i))->parent_pid ==
            subject->process->parent_pid;
    return count;
}

/* The value of the variable that another one names, or NULL. */
static const char *named_variable(const char *name)
{
    return gt_variable(gt_variable(name, ""), NULL);
}

int32_t gt_rocprof_rank(int32_t known)
{
    const char *text = named_variable("ROCPROF_MPI_RANK_VAR");
    if (!text && known < 0)
        text = gt_variable("MPI_RANKID",
                           gt_variable("MPI_LOCALRANKID", gt_variable("MPI_RANK", NULL)));
    return text && isdigit((unsigned char)*text) ? (int32_t)strtol(text, NULL, 10) : known;
}

static const char *job_size(const struct subject *subject)
{
    const char *chosen = named_variable("ROCPROF_MPI_SIZE_VAR");
    if (chosen)
        return chosen;
    static const char *const names[] = {"SLURM_NTASKS=", "OMPI_COMM_WORLD_SIZE=", "WORLD_SIZE="};
    const char *size =
        gt_variable("MV2_COMM_WORLD_SIZE", gt_variable("PMI_SIZE", gt_variable("MPI_SIZE", "1")));
    for (size_t name = 0; name < GT_COUNT(names); name++)
        for (uint32_t i = 1; i <= gt_definition_count(subject->trace, GT_LABEL); i++) {
            const struct gt_label *label = gt_definition(subject->trace, GT_LABEL, i);
            const char *text = gt_text(subject->trace, GT_LABEL, i);
            if (label->process == subject->process->record.id &&
                label->record.type == GT_LABEL_ENVIRONMENT &&
                !strncmp(text, names[name], strlen(names[name])))
                size = text + strlen(names[name]);
        }
    return size;
}

static char *command_value(const struct subject *subject, const char *key)
{
    char *end;
    if (!strcmp(key, "tag"))
        return gt_format("%s", basename(subject->command));
    if (!strcmp(key, "argv") || !strcmp(key, "args"))
        return words_of(subject, !strcmp(key, "args"), SIZE_MAX);
    if (!strcmp(key, "argt")) {
        char *arguments = words_of(subject, 1, SIZE_MAX),
             *text = gt_format("%s%s", basename(subject->command), arguments);
        free(arguments);
        return text;
    }
    if (strncmp(key, "arg", strlen("arg")) != 0 || !isdigit((unsigned char)key[strlen("arg")]))
        return NULL;
    size_t number = strtoul(key + strlen("arg"), &end, 10);
    return *end ? NULL : words_of(subject, number, number);
}

/* NULL for what is no key. */
static char *value_of(const struct subject *subject, const char *key)
{
    const struct gt_process *process = subject->process;
    int32_t rank = gt_rocprof_rank(process->rank);
    const struct {
        const char *key;
        long value;
    } numbers[] = {{"pid", process->pid},     {"ppid", process->parent_pid},
                   {"pgid", getpgrp()},       {"psid", getsid(0)},
                   {"rank", GT_MAX(rank, 0)}, {"nid", rank < 0 ? (long)process->pid : rank}};
    for (size_t i = 0; i < GT_COUNT(numbers); i++)
        if (!strcmp(key, numbers[i].key))
            return gt_format("%ld", numbers[i].value);
    if (!strcmp(key, "psize"))
        return gt_format("%u", count_siblings(subject));
    if (!strcmp(key, "hostname"))
        return gt_format("%s", gt_text(subject->trace, GT_STRING, process->host));
    if (!strcmp(key, "job"))
        return gt_format("%s", gt_variable("SLURM_JOB_ID", "0"));
    if (!strcmp(key, "size"))
        return gt_format("%s", job_size(subject));
    if (!strcmp(key, "cwd"))
        return get_current_dir_name();
    if (!strcmp(key, "launch_date"))
        return launch_moment(process, gt_variable("ROCPROF_DATE_FORMAT", "%F"));
    if (!strcmp(key, "launch_time"))
        return launch_moment(process, gt_variable("ROCPROF_TIME_FORMAT", "%F_%H.%M"));
    return command_value(subject, key);
}

/* The value of the key at the start of the text, whose length goes to *length, or NULL. */
static char *match(const struct subject *subject, const char *text, size_t *length)
{
    static const struct {
        const char *open, *close;
        bool is_variable;
    } forms[] = {{"%env{", "}%", true}, {"%ENV{", "}%", true}, {"$env{", "}", true},
                 {"$ENV{", "}", true},  {"%q{", "}", true},    {"%", "%", false},
                 {"{", "}", false}};
    static const char *const letters[][2] = {
        {"%h", "hostname"}, {"%p", "pid"}, {"%j", "job"}, {"%r", "rank"}, {"%s", "size"}};
    for (size_t i = 0; i < GT_COUNT(forms); i++) {
        size_t open = strlen(forms[i].open);
        const char *close =
            strncmp(text, forms[i].open, open) ? NULL : strstr(text + open, forms[i].close);
        if (!close)
            continue;
        char *key = gt_format("%.*s", (int)(close - text - (ptrdiff_t)open), text + open);
        char *value =
            forms[i].is_variable ? gt_format("%s", gt_variable(key, "")) : value_of(subject, key);
        free(key);
        *length = (size_t)(close - text) + strlen(forms[i].close);
        if (value)
            return value;
    }
    *length = strlen(letters[0][0]);
    for (size_t i = 0; i < GT_COUNT(letters); i++)
        if (!strncmp(text, letters[i][0], *length))
            return value_of(subject, letters[i][1]);
    return NULL;
}

char *gt_expand_keys(const char *path, const struct gt_trace *trace, uint32_t process)
{
    struct subject subject = {trace, gt_definition(trace, GT_PROCESS, process),
                              gt_text(trace, GT_PROCESS, process)};
    gt_buffer text = {0};
    for (size_t length; *path; path += length) {
        char *value = match(&subject, path, &length);
        length = value ? length : 1;
        gt_append(&text, value ? value : path, value ? strlen(value) : 1);
        free(value);
    }
    *GT_PUSH(&text) = '\0';
    return (char *)text.items;
}

char *gt_fixed_folder(const char *path)
{
    size_t length = strcspn(path, "%{$");
    while (path[length] && length && path[length] != '/')
        length--;
    return length ? gt_format("%.*s", (int)length, path)
                  : gt_format("%s", *path == '/' ? "/" : ".");
}
