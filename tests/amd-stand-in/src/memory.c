/* GPU memory. One sparse memory file stands behind every device node, so the runtime's own
 * mmap calls work unchanged. The doorbell pages come first in it, then the buffers. */
#include "fakekfd.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_BYTES (1ull << 56)

struct buffer {
    uint64_t address, size, offset; /* offset is the host address of user memory */
    uint32_t flags;
    unsigned gpu;
    struct buffer *next_alias;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int file = -1;
static struct stat identity;
static uint64_t *doorbells[MAX_GPUS];
static uint64_t next_offset, vram_used[MAX_GPUS];
static struct buffer *aliases; /* user memory that the GPU sees at another address */

static void create_file(void)
{
    file = memfd_create("fakekfd", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, FILE_BYTES) || fstat(file, &identity))
        die("cannot create the memory file: %m");
    next_offset = doorbell_page_offset(MAX_GPUS);
    for (unsigned gpu = 0; gpu < config()->gpus; gpu++) {
        doorbells[gpu] = mmap(NULL, DOORBELL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file,
                              doorbell_page_offset(gpu));
        if (doorbells[gpu] == MAP_FAILED)
            die("cannot map the doorbells: %m");
    }
}

int device_open(void)
{
    pthread_mutex_lock(&lock);
    if (file < 0)
        create_file();
    pthread_mutex_unlock(&lock);
    return fcntl(file, F_DUPFD_CLOEXEC, 3);
}

bool is_device(int fd)
{
    struct stat status;
    return file >= 0 && !fstat(fd, &status) && status.st_ino == identity.st_ino &&
           status.st_dev == identity.st_dev;
}

/* ROCm 5.2 takes the low 32 bits of a doorbell's offset as its place within the page. */
uint64_t doorbell_page_offset(unsigned gpu)
{
    return (uint64_t)gpu << 32;
}

uint64_t *doorbell_page(unsigned gpu)
{
    return doorbells[gpu];
}

void *host_pointer(uint64_t gpu_address)
{
    pthread_mutex_lock(&lock);
    struct buffer *alias = aliases;
    while (alias && gpu_address - alias->address >= alias->size)
        alias = alias->next_alias;
    uint64_t host = alias ? alias->offset + (gpu_address - alias->address) : gpu_address;
    pthread_mutex_unlock(&lock);
    return (void *)host;
}

static bool is_user(const struct buffer *buffer)
{
    return buffer->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR;
}

static uint64_t vram_size(const struct buffer *buffer)
{
    return buffer->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM ? buffer->size : 0;
}

uint64_t memory_available(unsigned gpu)
{
    return VRAM_BYTES - LOAD(&vram_used[gpu]);
}

int memory_alloc(struct kfd_ioctl_alloc_memory_of_gpu_args *args)
{
    unsigned gpu = args->gpu_id - FIRST_GPU_ID;
    if (gpu >= config()->gpus)
        return -EINVAL;
    struct buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return -ENOMEM;
    *buffer = (struct buffer){args->va_addr, args->size, args->mmap_offset, args->flags, gpu, NULL};
    pthread_mutex_lock(&lock);
    if (vram_size(buffer) > memory_available(gpu)) {
        pthread_mutex_unlock(&lock);
        free(buffer);
        return -ENOMEM;
    }
    vram_used[gpu] += vram_size(buffer);
    if (!is_user(buffer)) {
        args->mmap_offset = buffer->offset = next_offset;
        next_offset += (buffer->size + PAGE - 1) / PAGE * PAGE;
    } else if (buffer->offset != buffer->address) {
        buffer->next_alias = aliases;
        aliases = buffer;
    }
    pthread_mutex_unlock(&lock);
    args->handle = (uintptr_t)buffer;
    return 0;
}

/* The packet processor is a host thread, so whatever a GPU may touch the host may too. */
int memory_map(struct kfd_ioctl_map_memory_to_gpu_args *args)
{
    const struct buffer *buffer = (void *)(uintptr_t)args->handle;
    if (!is_user(buffer) && buffer->address)
        mprotect((void *)buffer->address, buffer->size, PROT_READ | PROT_WRITE);
    args->n_success = args->n_devices;
    return 0;
}

int memory_free(uint64_t handle)
{
    struct buffer *buffer = (void *)handle;
    pthread_mutex_lock(&lock);
    vram_used[buffer->gpu] -= vram_size(buffer);
    for (struct buffer **link = &aliases; *link; link = &(*link)->next_alias)
        if (*link == buffer) {
            *link = buffer->next_alias;
            break;
        }
    pthread_mutex_unlock(&lock);
    if (!is_user(buffer))
        fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, buffer->offset, buffer->size);
    free(buffer);
    return 0;
}

void memory_forget(void)
{
    pthread_mutex_init(&lock, NULL);
    if (file >= 0)
        close(file);
    file = -1;
    aliases = NULL;
    for (unsigned gpu = 0; gpu < MAX_GPUS; gpu++)
        vram_used[gpu] = 0;
}
