/* api_hip_positions LIBRARY: asks a real HIP library which entry of its dispatch table each
 * exported function goes to, since no header that can be installed says so. Prints "name 1" where
 * the table agrees and "name 0" where it does not. */
#include "api/api.h"
#include "check.h"

#include <dlfcn.h>
#include <link.h>

enum { FEWEST_ENTRIES = 400, MOST_ENTRIES = 1000, ENTRIES_CHECKED = 100 };
typedef void *(*entry)(void *);
static uintptr_t *table;
static bool was_hit;

static void *hit(void *first)
{
    was_hit = true;
    return first;
}

static void *miss(void *first)
{
    return first;
}

static bool is_table(const uintptr_t *words, uintptr_t base)
{
    if (words[0] < FEWEST_ENTRIES * sizeof *words || words[0] > MOST_ENTRIES * sizeof *words)
        return false;
    for (size_t i = 1; i <= ENTRIES_CHECKED; i++)
        if ((words[i] || i == 1) && (words[i] < base || words[i] > (uintptr_t)words))
            return false;
    return true;
}

static int find_table(struct dl_phdr_info *object, size_t size, void *base)
{
    (void)size;
    for (size_t i = 0; object->dlpi_addr == (uintptr_t)base && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t *words = (uintptr_t *)((object->dlpi_addr + segment->p_vaddr) & ~(uintptr_t)7);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        for (size_t at = 0; at + FEWEST_ENTRIES < segment->p_memsz / sizeof *words; at++)
            if (is_table(words + at, object->dlpi_addr))
                table = words + at;
    }
    return 0;
}

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    CHECK(library);
    entry api_name = (entry)dlsym(library, "hipApiName");
    Dl_info info;
    CHECK(api_name && dladdr((void *)api_name, &info));
    api_name(NULL);
    dl_iterate_phdr(find_table, info.dli_fbase);
    CHECK(table);

    size_t count = table[0] / sizeof *table - 1;
    for (size_t position = 0; position < count; position++) {
        const struct gt_function *function = gt_function(gt_function_at(GT_API_HIP, position));
        CHECK(function);
        entry exported = (entry)dlsym(library, function->name);
        char result[32];
        for (size_t i = 0; i < count; i++)
            table[1 + i] = (uintptr_t)(i == position ? hit : miss);
        was_hit = false;
        if (exported) {
            exported(result);
            printf("%s %d\n", function->name, was_hit);
        }
    }
    return 0;
}
