/* Kernel names for the log. The runtime publishes its code objects for debuggers as a link map
 * of URIs; the name is the ELF symbol at the address of the kernel descriptor. */
#include "fakekfd.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static const struct r_debug *debug;
static struct {
    uint64_t kernel_object;
    char *name;
} cache[1021];

static int find_runtime(struct dl_phdr_info *info, size_t size, void *path)
{
    (void)size;
    if (!strstr(info->dlpi_name, "libhsa-runtime64"))
        return 0;
    *(const char **)path = info->dlpi_name;
    return 1;
}

void names_attach(void)
{
    const char *path;
    if (LOAD(&debug) || !dl_iterate_phdr(find_runtime, &path))
        return;
    void *runtime = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (runtime) {
        STORE(&debug, dlsym(runtime, "_amdgpu_r_debug"));
        dlclose(runtime);
    }
}

void names_invalidate(void)
{
    for (size_t i = 0; i < COUNT(cache); i++)
        cache[i].kernel_object = 0;
}

/* Other threads change the link map and free code objects, so reads must be able to fail. */
static ssize_t peek(void *target, const void *source, size_t size)
{
    return process_vm_readv(getpid(), &(struct iovec){target, size}, 1,
                            &(struct iovec){(void *)source, size}, 1, 0);
}

static void unescape(char *text)
{
    char *out = text;
    for (unsigned byte; *text; text++)
        if (*text == '%' && sscanf(text + 1, "%2x", &byte) == 1 && text[2])
            *out++ = byte, text += 2;
        else
            *out++ = *text;
    *out = 0;
}

/* Takes file://PATH, with or without #offset=N&size=N, or memory://PID#offset=N&size=N. */
static char *read_image(char *uri, size_t *size)
{
    long offset = 0, bytes = 0;
    char *fragment = strchr(uri, '#');
    if (fragment) {
        sscanf(fragment, "#offset=%li&size=%li", &offset, &bytes);
        *fragment = 0;
    }
    unescape(uri);
    int fd = strncmp(uri, "file://", 7) ? -1 : open(uri + 7, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && !bytes)
        bytes = lseek(fd, 0, SEEK_END);
    char *image = bytes > 0 ? calloc(1, bytes + 1) : NULL;
    ssize_t got = !image    ? 0
                  : fd >= 0 ? pread(fd, image, bytes, offset)
                            : peek(image, (void *)offset, bytes);
    if (fd >= 0)
        close(fd);
    *size = got > 0 ? got : 0;
    return image;
}

static bool inside(uint64_t offset, uint64_t bytes, size_t size)
{
    return offset <= size && bytes <= size - offset;
}

static char *symbol_at(const char *image, size_t size, uint64_t address)
{
    const Elf64_Ehdr *elf = (const void *)image;
    if (size < sizeof *elf || memcmp(image, ELFMAG, SELFMAG) ||
        !inside(elf->e_shoff, elf->e_shnum * sizeof(Elf64_Shdr), size))
        return NULL;
    const Elf64_Shdr *sections = (const void *)(image + elf->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + elf->e_shnum; table++) {
        if (table->sh_type != SHT_DYNSYM || table->sh_link >= elf->e_shnum ||
            !inside(table->sh_offset, table->sh_size, size))
            continue;
        const Elf64_Sym *symbols = (const void *)(image + table->sh_offset);
        for (size_t i = 1; i < table->sh_size / sizeof *symbols; i++) {
            uint64_t name = sections[table->sh_link].sh_offset + symbols[i].st_name;
            if (symbols[i].st_value == address && name < size)
                return strndup(image + name, strcspn(image + name, ".\"\\"));
        }
    }
    return NULL;
}

static char *look_up(uint64_t kernel_object)
{
    struct link_map entry = {.l_next = debug ? debug->r_map : NULL}, best = {0};
    while (entry.l_next && peek(&entry, entry.l_next, sizeof entry) == sizeof entry)
        if (entry.l_addr <= kernel_object && entry.l_addr >= best.l_addr)
            best = entry;
    char uri[PATH_MAX] = "";
    if (peek(uri, best.l_name, sizeof uri - 1) <= 0)
        return NULL;
    size_t size;
    char *image = read_image(uri, &size);
    char *name = symbol_at(image, size, kernel_object - best.l_addr);
    free(image);
    return name;
}

const char *kernel_name(uint64_t kernel_object)
{
    size_t slot = kernel_object % COUNT(cache);
    if (cache[slot].kernel_object != kernel_object) {
        free(cache[slot].name);
        cache[slot].name = look_up(kernel_object);
        cache[slot].kernel_object = kernel_object;
    }
    return cache[slot].name ? cache[slot].name : "";
}

bool kernel_is(uint64_t kernel_object, const char *name)
{
    return name && !strcmp(kernel_name(kernel_object), name);
}
