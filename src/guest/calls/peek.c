#include "guest/calls/peek.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* What a pointer names need not be an object of its type, and sanitizers would object. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))

struct span {
    uintptr_t begin, end;
};

enum { MAX_SEGMENTS = 8 };
static struct span segments[MAX_SEGMENTS];
static uintptr_t heap_begin = UINTPTR_MAX;
static _Thread_local struct span stack __attribute__((tls_model("initial-exec")));

/* The first object is the program, which is never unloaded. */
static int note_program(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    size_t count = 0;
    for (size_t i = 0; i < object->dlpi_phnum && count < MAX_SEGMENTS; i++) {
        const ElfW(Phdr) *header = &object->dlpi_phdr[i];
        uintptr_t begin = object->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && header->p_flags & PF_R)
            segments[count++] = (struct span){begin, begin + header->p_memsz};
    }
    return 1;
}

__attribute__((constructor)) static void note_image(void)
{
    dl_iterate_phdr(note_program, NULL);
    heap_begin = (uintptr_t)sbrk(0);
}

__attribute__((noinline)) static void note_stack(void)
{
    int saved_errno = errno;
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    stack = (struct span){1, 1};
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        if (pthread_attr_getstack(&attributes, &lowest, &size) == 0)
            stack = (struct span){(uintptr_t)lowest, (uintptr_t)lowest + size};
        pthread_attr_destroy(&attributes);
    }
    errno = saved_errno;
}

static inline size_t room_in(struct span span, uintptr_t address)
{
    return address >= span.begin && address < span.end ? span.end - address : 0;
}

/* How many bytes from address on are known to be there. */
static inline size_t known_bytes(uintptr_t address, bool accepted)
{
    if (GT_UNLIKELY(!stack.end))
        note_stack();
    /* A coroutine runs on another stack. */
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    size_t room = here >= stack.begin ? room_in((struct span){here, stack.end}, address) : 0;
    if (GT_LIKELY(room) || !accepted)
        return room;
    for (size_t i = 0; i < MAX_SEGMENTS && !room; i++)
        room = room_in(segments[i], address);
    return room ? room : room_in((struct span){heap_begin, (uintptr_t)sbrk(0)}, address);
}

static bool ask_kernel(void *copy, uintptr_t address, size_t size)
{
    int saved_errno = errno;
    struct iovec to = {copy, size}, from = {(void *)address, size};
    bool whole = process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)size;
    errno = saved_errno;
    return whole;
}

UNCHECKED bool gt_peek(void *copy, uintptr_t address, size_t size, bool accepted)
{
    typedef uint32_t __attribute__((may_alias, aligned(1))) unit;
    if (size > known_bytes(address, accepted))
        return ask_kernel(copy, address, size);
    /* Volatile keeps this from becoming a call of memcpy, which costs more than most copies. */
    const volatile char *from = (const volatile char *)address;
    size_t at = 0;
    for (; at + sizeof(unit) <= size; at += sizeof(unit))
        *(unit *)((char *)copy + at) = *(const volatile unit *)(from + at);
    for (; at < size; at++)
        ((char *)copy)[at] = from[at];
    return true;
}

UNCHECKED bool gt_peek_string(void *copy, uintptr_t address, size_t size, bool accepted,
                              size_t *length)
{
    size_t known = known_bytes(address, accepted);
    const volatile char *from = (const volatile char *)address;
    char *to = copy;
    for (*length = 0; *length < GT_MIN(known, size); ++*length) {
        to[*length] = from[*length];
        if (!to[*length])
            return true;
    }
    if (*length < size && !ask_kernel(copy, address, size))
        return false;
    *length = strnlen(copy, size);
    return true;
}
