#include "guest/amd/gates.h"

#include "base/map.h"
#include "base/thread.h"
#include "guest/amd/profiles.h"
#include "guest/counting.h"
#include "guest/poller.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define SHORTEST_NAP_NS (10 * GT_MICROSECOND)
#define LONGEST_NAP_NS GT_MILLISECOND
#define VALUE_PATIENCE_NS GT_SECOND
/* A kernel that holds its turn for so long may be waiting for one that we hold back. */
#define TURN_PATIENCE_NS (10 * GT_SECOND)
enum { NAPS_PER_WAIT = 8 };

struct turn {
    struct turn *next;
    uint64_t sequence, began_ns;    /* the second is 0 until the gate opens */
    struct gt_amd_profile *profile; /* NULL if the kernel is not counted */
    struct gt_values kernel;
    bool is_overdue, was_awaited;
};

struct gpu {
    struct gpu *next;
    struct gt_amd_device *device;
    struct gt_amd_profiles profiles;
    struct gt_amd_gate *gates;
    struct gt_map launches; /* by the kernel's name */
    uint64_t counted, turns;
};

struct gt_amd_gate {
    struct gt_amd_gate *next;
    struct gpu *gpu;
    /* Sinks by 1 when a kernel is ready, and again when its turn is over. */
    struct gt_hsa_signal *progress;
    /* Open at 0. The packet that waits for it lowers it, and so shuts it again. */
    struct gt_hsa_signal *latch;
    int64_t ready_at;
    struct turn *first, **last;
    struct turn selected; /* for the kernel in hand */
    bool is_enabled;
};

/* It is taken inside ROCr's lock of a queue, so no doorbell is rung under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_turns = PTHREAD_COND_INITIALIZER;
static struct gpu *gpus;
static size_t waiting_turns;
static bool has_thread;

static int64_t progress_of(const struct gt_amd_gate *gate)
{
    return atomic_load_explicit(&gate->progress->value, memory_order_acquire);
}

static void end_turn(struct gt_amd_gate *gate)
{
    struct turn *turn = gate->first;
    if (!(gate->first = turn->next))
        gate->last = &gate->first;
    gate->ready_at -= 2;
    waiting_turns--;
    free(turn);
}

static void overlap(struct gpu *gpu, struct turn *next)
{
    static bool has_warned;
    if (!has_warned)
        gt_warn("a kernel held its GPU for 10 s while others waited. It may depend on them, so "
                "they were let run beside it, and counters were not measured meanwhile");
    has_warned = true;
    next->profile = NULL;
    for (struct gt_amd_gate *gate = gpu->gates; gate; gate = gate->next)
        if (gate->first && gate->first->began_ns) {
            gate->first->profile = NULL;
            gate->first->is_overdue = true;
        }
    next->is_overdue = true;
}

/* Ends the turns that are over, and begins the oldest that is ready. Says whether it did any. */
static bool advance(struct gpu *gpu, uint64_t now)
{
    struct gt_amd_gate *oldest = NULL;
    bool moved = false, is_taken = false, is_overdue = false;
    for (struct gt_amd_gate *gate = gpu->gates; gate; gate = gate->next) {
        if (gate->first && progress_of(gate) < gate->ready_at) {
            if (gate->first->profile)
                gt_amd_store_values(gate->first->profile, &gate->first->kernel);
            end_turn(gate);
            moved = true;
        }
        const struct turn *turn = gate->first;
        if (turn && turn->began_ns) {
            is_taken = true;
            is_overdue |= turn->is_overdue || now - turn->began_ns > TURN_PATIENCE_NS;
        } else if (turn && progress_of(gate) == gate->ready_at &&
                   (!oldest || turn->sequence < oldest->first->sequence)) {
            oldest = gate;
        }
    }
    if (!oldest || (is_taken && !is_overdue))
        return moved;
    if (is_taken)
        overlap(gpu, oldest->first);
    if (oldest->first->profile)
        gt_amd_clear_values(oldest->first->profile);
    oldest->first->began_ns = now;
    atomic_store_explicit(&oldest->latch->value, 0, memory_order_release);
    return true;
}

/* Not ROCr's thread for signal handlers: the program's own may keep that one waiting. */
static void *keep_gates(void *unused)
{
    pthread_setname_np(pthread_self(), "gputap-counters");
    prctl(PR_SET_TIMERSLACK, GT_MICROSECOND);
    for (uint64_t moved_at = 0;;) {
        pthread_mutex_lock(&lock);
        for (; !waiting_turns; moved_at = gt_now_ns())
            pthread_cond_wait(&has_turns, &lock);
        uint64_t now = gt_now_ns();
        for (struct gpu *gpu = gpus; gpu; gpu = gpu->next)
            moved_at = advance(gpu, now) ? now : moved_at;
        pthread_mutex_unlock(&lock);
        gt_sleep_ns(GT_MIN(SHORTEST_NAP_NS + (now - moved_at) / NAPS_PER_WAIT, LONGEST_NAP_NS));
    }
    return unused;
}

void gt_amd_await_values(const struct gt_amd_gate *only)
{
    uint64_t begin = gt_now_ns();
    for (bool waits = has_thread; waits; gt_sleep_ns(waits ? SHORTEST_NAP_NS : 0)) {
        waits = false;
        pthread_mutex_lock(&lock);
        for (struct gpu *gpu = gpus; gpu; gpu = gpu->next)
            for (struct gt_amd_gate *gate = gpu->gates; gate; gate = gate->next) {
                struct turn *turn = !only || gate == only ? gate->first : NULL;
                if (turn && turn->began_ns && turn->began_ns <= begin) {
                    turn->was_awaited |= gt_now_ns() - begin > VALUE_PATIENCE_NS;
                    waits |= !turn->was_awaited;
                }
            }
        pthread_mutex_unlock(&lock);
    }
}

static void await_all(void)
{
    gt_amd_await_values(NULL);
}

static struct gpu *find_gpu(struct gt_amd_device *device)
{
    struct gpu *gpu = gpus;
    while (gpu && gpu->device != device)
        gpu = gpu->next;
    if (gpu || !(gpu = calloc(1, sizeof *gpu)))
        return gpu;
    gpu->device = device;
    /* Handlers run last first, so this one precedes aqlprofile's own. */
    if (gt_amd_make_profiles(device, &gpu->profiles))
        atexit(await_all);
    pthread_mutex_lock(&lock);
    gpu->next = gpus;
    gpus = gpu;
    pthread_mutex_unlock(&lock);
    return gpu;
}

static void free_gate(struct gt_amd_gate *gate)
{
    if (gate && gate->progress)
        GT_AMD_CALL(hsa_signal_destroy)(gate->progress);
    if (gate && gate->latch)
        GT_AMD_CALL(hsa_signal_destroy)(gate->latch);
    free(gate);
}

static bool make_signal(int64_t value, struct gt_hsa_signal **signal)
{
    return !GT_AMD_CALL(hsa_amd_signal_create)(value, 0, NULL, GT_HSA_SIGNAL_WITHOUT_INTERRUPT,
                                               signal);
}

/* The lock of the queues keeps two threads from making a GPU's profiles. */
struct gt_amd_gate *gt_amd_new_gate(struct gt_amd_device *device)
{
    struct gpu *gpu = gt_counting_plan() ? find_gpu(device) : NULL;
    if (!gpu || !gpu->profiles.count)
        return NULL;
    struct gt_amd_gate *gate = calloc(1, sizeof *gate);
    if (!gate || !make_signal(INT64_MAX, &gate->progress) || !make_signal(-1, &gate->latch) ||
        !(has_thread || (has_thread = gt_start_thread(keep_gates, NULL)))) {
        gt_warn("counters were not measured on a queue, for lack of memory or threads");
        free_gate(gate);
        return NULL;
    }
    gate->gpu = gpu;
    gate->ready_at = INT64_MAX - 1;
    gate->last = &gate->first;
    pthread_mutex_lock(&lock);
    gate->next = gpu->gates;
    gpu->gates = gate;
    pthread_mutex_unlock(&lock);
    return gate;
}

void gt_amd_drop_gate(struct gt_amd_gate *gate)
{
    if (!gate)
        return;
    pthread_mutex_lock(&lock);
    struct gt_amd_gate **link = &gate->gpu->gates;
    while (*link != gate)
        link = &(*link)->next;
    *link = gate->next;
    while (gate->first)
        end_turn(gate);
    pthread_mutex_unlock(&lock);
    free_gate(gate);
}

void gt_amd_drop_counting(void)
{
    pthread_mutex_lock(&lock);
    for (struct gpu *gpu; (gpu = gpus); free(gpu)) {
        gpus = gpu->next;
        gt_amd_drop_profiles(&gpu->profiles);
        gt_map_free(&gpu->launches);
    }
    pthread_mutex_unlock(&lock);
}

void gt_amd_forget_counting(void)
{
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&has_turns, NULL);
    gpus = NULL;
    waiting_turns = 0;
    has_thread = false;
}

void gt_amd_select_kernel(struct gt_amd_gate *gate, const struct gt_amd_symbol *symbol,
                          struct gt_work *work)
{
    struct gpu *gpu = gate->gpu;
    work->record.type = GT_SERIALIZED_KERNEL;
    /* A tool may want kernels while the recording does not. */
    if (!symbol->is_counted || (gt_guest.is_tapped && gt_recorded_word() & GT_HOLD_ANY))
        return;
    pthread_mutex_lock(&lock);
    struct gt_map_entry *launches = gt_map_put(&gpu->launches, symbol->id + UINT64_C(1));
    if (launches && gt_counts_iteration(++launches->value)) {
        uint64_t round = gpu->counted++ / GT_MAX(gt_counting_plan()->rotation, 1);
        struct gt_amd_profile *profile = &gpu->profiles.items[round % gpu->profiles.count];
        work->record.type = GT_COUNTED_KERNEL;
        gate->selected.profile = profile->aql.event_count ? profile : NULL;
        gate->selected.kernel = (struct gt_values){{GT_VALUES, .thread = work->record.thread,
                                                    .begin = work->launched, .end = work->launched},
                                                   .kernel = work->record.id};
    }
    pthread_mutex_unlock(&lock);
}

static struct gt_hsa_packet barrier(struct gt_hsa_signal *awaited, struct gt_hsa_signal *lowered)
{
    union {
        struct gt_hsa_packet packet;
        struct gt_hsa_barrier barrier;
    } made = {.packet = {.type = GT_HSA_BARRIER_AND, .flags = GT_HSA_WAITS_FOR_EARLIER}};
    made.barrier.dependencies[0] = awaited;
    made.barrier.signal = lowered;
    return made.packet;
}

size_t gt_amd_gate_kernel(struct gt_amd_gate *gate, const struct gt_hsa_packet *kernel,
                          struct gt_hsa_packet packets[GT_AMD_GATED_PACKETS])
{
    struct turn selected = gate->selected, *turn = malloc(sizeof *turn);
    const struct gt_amd_profile *profile = selected.profile;
    struct gt_hsa_packet *next = packets;
    gate->selected.profile = NULL;
    if (!turn) {
        gt_lose(GT_LOST_NO_RESOURCES, 1);
        *next = *kernel;
        return 1;
    }
    if (!gate->is_enabled)
        *next++ = gate->gpu->profiles.enable;
    gate->is_enabled = true;
    uint64_t dependency = kernel->type == GT_HSA_VENDOR_PACKET ? kernel->dependency : 0;
    *next++ = barrier((struct gt_hsa_signal *)dependency, gate->progress);
    *next++ = barrier(gate->latch, gate->latch);
    if (profile)
        *next++ = profile->start;
    *next = *kernel;
    next++->flags |= GT_HSA_WAITS_FOR_EARLIER;
    if (profile && profile->has_read)
        *next++ = profile->read;
    *next = profile ? profile->stop : barrier(NULL, NULL);
    next++->signal = gate->progress;

    pthread_mutex_lock(&lock);
    *turn = selected;
    turn->sequence = gate->gpu->turns++;
    *gate->last = turn;
    gate->last = &turn->next;
    if (!waiting_turns++)
        pthread_cond_signal(&has_turns);
    pthread_mutex_unlock(&lock);
    return (size_t)(next - packets);
}
