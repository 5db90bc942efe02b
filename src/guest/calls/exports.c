#include "guest/calls/exports.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The head of DT_GNU_HASH. The filter, the buckets and the chains follow it. */
struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    ElfW(Addr) filter[];
};

static void *dynamic_table(const struct link_map *map, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates these only where the section is writable. */
        ElfW(Addr) address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return (void *)(address < map->l_addr ? map->l_addr + address : address);
    }
    return NULL;
}

/* The symbols that may have this name: its chain, or with an old hash table all of them. */
static void find_candidates(const struct link_map *map, const char *name, uint32_t *first,
                            uint32_t *end)
{
    const struct gnu_hash *table = dynamic_table(map, DT_GNU_HASH);
    if (!table) {
        const uint32_t *buckets_and_symbols = dynamic_table(map, DT_HASH);
        *first = 0;
        *end = buckets_and_symbols ? buckets_and_symbols[1] : 0;
        return;
    }
    enum { SEED = 5381, FACTOR = 33, LAST_IN_CHAIN = 1 };
    uint32_t hash = SEED;
    for (; *name; name++)
        hash = hash * FACTOR + (unsigned char)*name;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->bucket_count;
    *first = *end = buckets[hash % table->bucket_count];
    while (*first && !(chains[(*end)++ - table->first_symbol] & LAST_IN_CHAIN))
        continue;
}

static ElfW(Sym) * find_function(void *library, const char *name, ElfW(Addr) * base)
{
    struct link_map *map;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map))
        return NULL;
    *base = map->l_addr;
    ElfW(Sym) *symbols = dynamic_table(map, DT_SYMTAB);
    const char *names = dynamic_table(map, DT_STRTAB);
    uint32_t at, end;
    for (find_candidates(map, name, &at, &end); symbols && names && at < end; at++) {
        ElfW(Sym) *symbol = &symbols[at];
        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            !strcmp(names + symbol->st_name, name))
            return symbol;
    }
    return NULL;
}

void *gt_exported_function(void *library, const char *name)
{
    ElfW(Addr) base;
    const ElfW(Sym) *symbol = find_function(library, name, &base);
    return symbol ? (void *)(base + symbol->st_value) : NULL;
}

/* Returns the protection of the segment that holds the address, which is never PROT_NONE. */
static int protection_at(struct dl_phdr_info *object, size_t size, void *address)
{
    (void)size;
    for (size_t at = 0; at < object->dlpi_phnum; at++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[at];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                   (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return 0;
}

bool gt_divert_export(void *library, const char *name, void *replacement)
{
    ElfW(Addr) base;
    ElfW(Sym) *symbol = find_function(library, name, &base);
    if (!symbol)
        return false;
    uintptr_t page_size = (uintptr_t)getpagesize();
    void *page = (void *)((uintptr_t)&symbol->st_value & ~(page_size - 1));
    int protection = dl_iterate_phdr(protection_at, symbol);
    if (!protection || mprotect(page, page_size, protection | PROT_WRITE))
        return false;
    __atomic_store_n(&symbol->st_value, (uintptr_t)replacement - base, __ATOMIC_RELEASE);
    mprotect(page, page_size, protection);
    return true;
}
