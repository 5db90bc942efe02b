/* The call stack of a launch, as return addresses within object files.
 *
 * Unwinding takes microseconds, so a thread remembers where on its stack each return address lay.
 * The way so far, as a hash of the places and of what they hold, leads to the next place or to the
 * finished site. A stack that was seen before costs a look-up a frame. */
#include "base/hash.h"
#include "guest/calls/library.h"
#include "guest/services.h"
#include "guest/sites/sites.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MOST_FRAMES = 128, LONGEST_BUILD_ID = 64, IS_SITE = 1 };

static _Atomic uint64_t unloads; /* after one, an address may mean something else */

void gt_note_unloads(uint64_t count)
{
    atomic_store_explicit(&unloads, count, memory_order_relaxed);
}

struct search {
    uintptr_t address;
    struct dl_phdr_info object;
};

static int find_object(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    search->object = (struct dl_phdr_info){.dlpi_addr = object->dlpi_addr,
                                           .dlpi_name = object->dlpi_name,
                                           .dlpi_phdr = object->dlpi_phdr,
                                           .dlpi_phnum = object->dlpi_phnum};
    return gt_object_holds(object, search->address);
}

/* Returns the number of bytes copied. */
static size_t copy_build_id(const struct dl_phdr_info *object, char *to)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        const char *notes = (const char *)(object->dlpi_addr + segment->p_vaddr);
        size_t mask = segment->p_align == 8 ? 7 : 3;
        for (size_t at = 0;
             segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) < segment->p_memsz;) {
            const ElfW(Nhdr) *note = (const void *)(notes + at);
            size_t content = (at + sizeof *note + note->n_namesz + mask) & ~mask;
            at = (content + note->n_descsz + mask) & ~mask;
            if (at <= segment->p_memsz && note->n_type == NT_GNU_BUILD_ID &&
                note->n_namesz == sizeof ELF_NOTE_GNU && note->n_descsz <= LONGEST_BUILD_ID &&
                !memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU)) {
                memcpy(to, notes + content, note->n_descsz);
                return note->n_descsz;
            }
        }
    }
    return 0;
}

static uint32_t object_string(struct gt_site_memory *memory, const struct dl_phdr_info *object)
{
    uint64_t key = gt_hash(unloads, &object->dlpi_addr, sizeof object->dlpi_addr);
    const struct gt_map_entry *known = gt_map_find(&memory->objects, key);
    if (known)
        return (uint32_t)known->value;
    char *text = malloc(PATH_MAX + LONGEST_BUILD_ID);
    if (!text)
        return 0;
    const char *name = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
    if (!realpath(name, text))
        snprintf(text, PATH_MAX, "%s", name);
    size_t size = strlen(text) + 1;
    size_t id_size = copy_build_id(object, text + size);
    struct stat status;
    if (!id_size && !stat(text, &status))
        memcpy(text + size, &status.st_mtim, id_size = sizeof status.st_mtim);
    size += id_size;
    struct gt_record string = {.kind = GT_STRING};
    uint32_t id = gt_define(&string, sizeof string, text, size);
    free(text);
    if (id)
        gt_remember(&memory->objects, key, id);
    return id;
}

/* Returns 0 if it could not be stored. */
static uint32_t frame_within(struct gt_site_memory *memory, uint32_t parent, uintptr_t address)
{
    uint64_t key = gt_hash(unloads << 32 | parent, &address, sizeof address);
    const struct gt_map_entry *known = gt_map_find(&memory->sites, key);
    if (known)
        return (uint32_t)known->value;
    struct search search = {.address = address};
    struct gt_site site = {
        .record = {.kind = GT_SITE, .type = GT_SITE_FRAME}, .parent = parent, .address = address};
    if (dl_iterate_phdr(find_object, &search)) {
        site.object = object_string(memory, &search.object);
        site.address -= search.object.dlpi_addr;
    }
    uint32_t id = gt_define(&site, sizeof site, NULL, 0);
    if (id)
        gt_remember(&memory->sites, key, id);
    return id;
}

/* Other functions' frames are none of the sanitizer's business here. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t word_at(uintptr_t place)
{
    return *(const uintptr_t *)place;
}

static uint64_t way_on(uint64_t way, uintptr_t place)
{
    return gt_mix(gt_mix(way + place) + word_at(place)) | 1;
}

/* Where the frame pointer of a frame was saved by the function within it that next changed it. */
static uintptr_t saved_pointer_place(const struct gt_frame *frames, size_t index)
{
    uintptr_t pointer = frames[index].pointer;
    while (index && frames[index - 1].pointer == pointer)
        index--;
    for (uintptr_t place = frames[index].base - sizeof place;
         index && place >= frames[index - 1].base; place -= sizeof place)
        if (word_at(place) == pointer)
            return place;
    return 0;
}

/* The places whose contents prove that the stack is this one. Returns 0 if there are none such. */
static size_t find_places(const struct gt_frame *frames, size_t count, uintptr_t here,
                          uintptr_t *places)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const struct gt_frame *frame = &frames[i];
        uintptr_t place = frame->base - sizeof place;
        if (place < here)
            continue;
        /* Only x86-64 keeps a return address just below its frame, and a signal does not. */
        if (place % sizeof place || frame->base < frames[i - !!i].base ||
            word_at(place) != frame->address)
            return 0;
        places[found++] = place;
        /* With a frame pointer, the frame may have another size next time. */
        if (i + 1 < count && frame->pointer - frame->base < frame[1].base - frame->base &&
            (places[found++] = saved_pointer_place(frames, i)) < here)
            return 0;
    }
    return found;
}

static void remember_walk(struct gt_site_memory *memory, uint64_t way, uintptr_t here,
                          const struct gt_frame *frames, size_t count, uint32_t site)
{
    uintptr_t places[2 * MOST_FRAMES];
    size_t found = find_places(frames, count, here, places);
    for (size_t i = 0; i < found; i++) {
        gt_remember(&memory->walks, way, places[i]);
        way = way_on(way, places[i]);
    }
    if (found)
        gt_remember(&memory->walks, way, (uint64_t)site << 1 | IS_SITE);
}

__attribute__((noinline)) static uint32_t unwind(struct gt_site_memory *memory, uint32_t parent,
                                                 uint64_t way, uintptr_t here)
{
    const struct gt_services *services = gt_services();
    struct gt_frame frames[MOST_FRAMES];
    size_t count = services ? services->unwind(frames, MOST_FRAMES) : 0;
    uint32_t site = parent;
    for (size_t i = count; i-- && frames[i].base > here;)
        if (!(site = frame_within(memory, site, frames[i].address)))
            return parent;
    remember_walk(memory, way, here, frames, count, site);
    return site;
}

__attribute__((noinline)) uint32_t gt_stack_site(struct gt_site_memory *memory, uint32_t parent)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    uint64_t start = gt_hash(unloads << 32 | parent, &here, sizeof here), way = start;
    for (const struct gt_map_entry *next; (next = gt_map_find(&memory->walks, way));) {
        if (next->value & IS_SITE)
            return (uint32_t)(next->value >> 1);
        way = way_on(way, next->value);
    }
    return unwind(memory, parent, start, here);
}
