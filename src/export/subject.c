/* What is known of the process being written. */
#include "export/job.h"

#include <string.h>

enum { PID_LIMIT = 1 << 22 }; /* Linux gives out none from here on */

static uint64_t label_key(enum gt_label_type type, uint32_t number)
{
    return (uint64_t)(type + 1) << 32 | number;
}

static void find_labels(struct gt_job *job)
{
    for (uint32_t index = gt_definition_count(job->trace, GT_LABEL); index; index--) {
        const struct gt_label *label = gt_definition(job->trace, GT_LABEL, index);
        if (label->process != job->subject.index)
            continue;
        uint64_t key = label_key(label->record.type, (uint32_t)label->subject);
        struct gt_map_entry *entry = gt_map_entry(&job->subject.labels, key);
        entry->value = GT_MAX(entry->value, index);
    }
}

const char *gt_subject_label(const struct gt_job *job, enum gt_label_type type, uint32_t number)
{
    const struct gt_map_entry *entry = gt_map_find(&job->subject.labels, label_key(type, number));
    return entry ? gt_text(job->trace, GT_LABEL, (uint32_t)entry->value) : NULL;
}

uint32_t gt_invented_pid(struct gt_job *job)
{
    return PID_LIMIT + job->invented_pids++;
}

uint32_t gt_unique_pid(struct gt_job *job, uint32_t wanted)
{
    bool taken = gt_map_entry(&job->pids, (uint64_t)wanted + 1)->value++ || wanted >= PID_LIMIT;
    return taken ? gt_invented_pid(job) : wanted;
}

char *gt_subject_command(const struct gt_job *job)
{
    size_t size = job->subject.process->record.size;
    char *line = memcpy(gt_zeroed(size + 1, 1), job->subject.command, size);
    for (size_t at = 0; at + 1 < size; at++)
        if (!line[at])
            line[at] = ' ';
    return line;
}

char *gt_subject_title(const struct gt_job *job)
{
    const struct gt_subject *subject = &job->subject;
    if (subject->process->rank < 0 && subject->shown_pid == subject->process->pid)
        return gt_format("%s", subject->command);
    if (subject->process->rank < 0)
        return gt_format("%s (pid %u on %s)", subject->command, subject->process->pid,
                         subject->host);
    return gt_format("%s (rank %d on %s)", subject->command, subject->process->rank, subject->host);
}

struct gt_thread *gt_subject_thread(struct gt_job *job, uint32_t id)
{
    struct gt_subject *subject = &job->subject;
    struct gt_map_entry *entry = gt_map_entry(&subject->threads, (uint64_t)id + 1);
    if (!entry->pointer) {
        struct gt_thread *thread = entry->pointer = gt_zeroed(1, sizeof *thread);
        thread->id = id;
        thread->ordinal = id == subject->process->pid ? 0 : ++subject->other_threads;
    }
    return entry->pointer;
}

void gt_end_process(struct gt_job *job)
{
    struct gt_subject *subject = &job->subject;
    gt_forget_names(job);
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&subject->threads, entry));) {
        free(((struct gt_thread *)entry->pointer)->open.items);
        free(entry->pointer);
    }
    gt_map_free(&subject->threads);
    gt_map_free(&subject->labels);
    gt_map_free(&subject->kernel_ids);
    free(subject->symbols.items);
    gt_free_agents(&subject->agents);
    job->selected[subject->index] = false;
    *subject = (struct gt_subject){0};
}

bool gt_next_process(struct gt_job *job)
{
    gt_end_process(job);
    if (job->processes_begun == job->processes.count || !gt_job_goes_on(job))
        return false;
    struct gt_subject *subject = &job->subject;
    subject->index = job->processes.items[job->processes_begun++];
    subject->process = gt_definition(job->trace, GT_PROCESS, subject->index);
    subject->command = gt_text(job->trace, GT_PROCESS, subject->index);
    subject->host = gt_text(job->trace, GT_STRING, subject->process->host);
    subject->shown_pid = gt_unique_pid(job, subject->process->pid);
    job->selected[subject->index] = true;
    find_labels(job);
    gt_find_agents(&subject->agents, job->trace, subject->index, job->options->agent_index);
    return true;
}
