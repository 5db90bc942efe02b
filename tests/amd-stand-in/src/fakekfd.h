/* Declarations shared by the files of the stand-in driver. */
#ifndef FAKEKFD_H
#define FAKEKFD_H

#include <linux/kfd_ioctl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define LOAD(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define STORE(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)

enum { MAX_GPUS = 16, FIRST_GPU_ID = 0x4100, FIRST_RENDER_MINOR = 128 };
enum { PAGE = 4096, DOORBELL_BYTES = 2 * PAGE, MAX_QUEUES = DOORBELL_BYTES / 8 };
#define VRAM_BYTES (16ull << 30)

/* config.c */
struct arch {
    const char *name, *product;
    unsigned target_version, device_id, compute_units, shader_engines, xccs, clock_khz;
};
struct config {
    const struct arch *arch;
    unsigned cpus, gpus;
    uint64_t kernel_ns, slow_ns, poll_ns, spin_ns;
    int64_t drift_ppm;
    const char *log_path, *pci_folder;
    const char *slow_kernel, *zero_kernel, *reversed_kernel; /* names, or NULL */
};
const struct config *config(void);
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* clock.c */
uint64_t now_ns(void);
uint64_t gpu_ticks(unsigned gpu, uint64_t ns);
int clock_counters(struct kfd_ioctl_get_clock_counters_args *args);

/* topology.c: both return -1 for a path they do not serve. */
int topology_read(const char *path, char *text, size_t size);
int topology_entries(const char *path);

/* memory.c */
int device_open(void);
bool is_device(int fd);
uint64_t doorbell_page_offset(unsigned gpu);
uint64_t *doorbell_page(unsigned gpu);
void *host_pointer(uint64_t gpu_address);
int memory_alloc(struct kfd_ioctl_alloc_memory_of_gpu_args *args);
int memory_map(struct kfd_ioctl_map_memory_to_gpu_args *args);
int memory_free(uint64_t handle);
uint64_t memory_available(unsigned gpu);
void memory_forget(void);

/* events.c */
int event_create(struct kfd_ioctl_create_event_args *args);
int event_destroy(uint32_t id);
int event_set(uint32_t id);
int event_reset(uint32_t id);
int event_wait(struct kfd_ioctl_wait_events_args *args);
void events_forget(void);

/* queues.c */
struct queue {
    unsigned id, gpu;
    bool is_aql, paused;
    void *ring;
    uint64_t ring_bytes;
    uint64_t *read_index, *write_index, *doorbell;
    uint64_t next, limit;      /* packets for AQL, bytes for SDMA */
    uint64_t start_ns, end_ns; /* of the AQL packet in progress, else 0 */
    uint64_t packet[8];        /* a copy of that packet */
    bool asked_for_scratch;    /* for the next packet */
    bool is_counted;           /* counters see its kernels */
    bool has_straggler;        /* a slow kernel that later packets may overtake */
    uint64_t straggler[8], straggler_index, straggler_start_ns;
};
int queue_create(struct kfd_ioctl_create_queue_args *args);
int queue_update(const struct kfd_ioctl_update_queue_args *args);
int queue_destroy(uint32_t id);
bool queue_has_work(struct queue *queue);
void queues_forget(void);

/* aql.c, sdma.c: each makes at most one step and says whether it did. */
bool aql_step(struct queue *queue);
uint64_t aql_next_end_ns(const struct queue *queue); /* UINT64_MAX for none */
bool sdma_step(struct queue *queue);

/* counters.c */
void counters_execute(struct queue *queue, const void *pm4_packet);
void counters_add_waves(const struct queue *queue, uint64_t waves);

/* names.c */
void names_attach(void);
void names_invalidate(void);
const char *kernel_name(uint64_t kernel_object);
bool kernel_is(uint64_t kernel_object, const char *name);

/* log.c */
void log_open(void);
bool log_enabled(void);
void log_record(const struct queue *queue, const char *kind, uint64_t start_ns, uint64_t end_ns,
                const char *format, ...) __attribute__((format(printf, 5, 6)));

/* ioctl.c: returns 0 or a negative errno value. */
int kfd_ioctl(unsigned long request, void *args);

#endif
