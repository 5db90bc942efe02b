#include "collect/guest.h"

#include "collect/host.h"

#include <stdio.h>

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Pages past the end of the file would raise SIGBUS. */
static void *map_part(int fd, uint64_t offset, size_t size)
{
    struct stat status;
    if (fstat(fd, &status) || (uint64_t)status.st_size < offset + size)
        return NULL;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
}

struct gt_watched_guest *gt_guest_attach(struct gt_archive *archive, int fd, uint32_t id)
{
    struct gt_process_page *page = map_part(fd, 0, sizeof *page);
    if (!page) {
        close(fd);
        return NULL;
    }
    struct gt_watched_guest *guest = gt_zeroed(1, sizeof *guest);
    *guest = (struct gt_watched_guest){.store = {.archive = archive, .process = id},
                                       .page = page,
                                       .fd = fd,
                                       .pid = (int32_t)page->pid,
                                       .next_ring_offset = gt_next_mapping(0, sizeof *page),
                                       .losses_seen_at = gt_archive_ticks(archive)};
    /* Snapshots must not share a number with those of a collector before us. */
    guest->store.state.record.id = page->snapshots;
    struct gt_process_status status;
    bool is_visible =
        page->pid_namespace == gt_pid_namespace() && gt_read_process_status(guest->pid, &status);
    guest->start_time = is_visible ? status.start_time : 0;
    guest->exit_watch = is_visible ? gt_watch_exit(guest->pid) : -1;
    if (page->unsaved)
        gt_store_loss(&guest->store, GT_LOST_NOT_WRITTEN, page->unsaved, guest->losses_seen_at,
                      "the collector died before it had written them");
    gt_guest_flush(guest);
    return guest;
}

void gt_guest_map_new_rings(struct gt_watched_guest *guest)
{
    size_t count =
        GT_MIN(atomic_load_explicit(&guest->page->ring_count, memory_order_acquire), GT_MAX_RINGS);
    while (guest->rings.count < count) {
        uint32_t bytes = guest->page->ring_bytes[guest->rings.count];
        bool is_possible = bytes >= GT_SMALL_RING_BYTES && bytes % GT_CACHE_LINE == 0;
        struct gt_ring *ring =
            is_possible ? map_part(guest->fd, guest->next_ring_offset, bytes) : NULL;
        if (!ring)
            return;
        *GT_PUSH(&guest->rings) = (struct gt_ring_reader){
            .ring = ring, .capacity = bytes - sizeof *ring, .tail = ring->tail & ~UINT64_C(7)};
        guest->next_ring_offset = gt_next_mapping(guest->next_ring_offset, bytes);
    }
}

void gt_store_new_losses(struct gt_store *store, const _Atomic uint64_t *counters,
                         _Atomic uint64_t *stored, uint64_t *seen_at)
{
    for (enum gt_loss_type cause = 0; cause < GT_LOSS_TYPE_COUNT; cause++) {
        uint64_t count = counters[cause], before = atomic_exchange(&stored[cause], count);
        if (count > before)
            gt_store_loss(store, cause, count - before, *seen_at, "");
    }
    *seen_at = gt_archive_ticks(store->archive);
}

void gt_guest_flush(struct gt_watched_guest *guest)
{
    if (guest->store.refused)
        gt_store_loss(&guest->store, GT_LOST_NO_RESOURCES, guest->store.refused,
                      guest->losses_seen_at, "too many operations were unfinished at once");
    guest->store.refused = 0;
    gt_store_new_losses(&guest->store, guest->page->lost, guest->page->lost_stored,
                        &guest->losses_seen_at);
    guest->page->unsaved = gt_store_unsaved(&guest->store);
    for (enum gt_kind kind = GT_FIRST_EVENT; kind < GT_FIRST_RING_ONLY; kind++) {
        gt_store_flush_kind(&guest->store, kind);
        guest->page->unsaved = gt_store_unsaved(&guest->store);
    }
}

void gt_guest_snapshot(struct gt_watched_guest *guest, bool is_forced)
{
    struct gt_rows calls = {0};
    for (size_t i = 0; i < guest->rings.count; i++) {
        struct gt_ring *ring = guest->rings.items[i].ring;
        uint32_t function = atomic_load_explicit(&ring->call_function, memory_order_acquire);
        struct gt_record call = {.kind = GT_CALL,
                                 .flags = GT_UNFINISHED,
                                 .type = (uint16_t)function,
                                 .thread = ring->thread,
                                 .begin = ring->call_begin,
                                 .id = ring->call_id};
        if (function && function == ring->call_function)
            gt_rows_add(&calls, &call, NULL);
    }
    guest->store.state.waited_ns = guest->page->waited_ns;
    gt_store_snapshot(&guest->store, &calls, is_forced);
    guest->page->snapshots = (uint32_t)guest->store.state.record.id;
    guest->page->unsaved = gt_store_unsaved(&guest->store);
    gt_rows_free(&calls);
}

bool gt_guest_has_ended(const struct gt_watched_guest *guest)
{
    return gt_try_lock(guest->fd) || (guest->page->leaving && guest->page->exited);
}

struct file_names {
    char file[32], link[32];
    bool has_link; /* a new image of the process takes it away */
};

static struct file_names find_files(const struct gt_watched_guest *guest, int folder)
{
    struct file_names names;
    char target[32] = "";
    snprintf(names.file, sizeof names.file, GT_PROCESS_FILE_PREFIX "%u", guest->store.process);
    snprintf(names.link, sizeof names.link, GT_IMAGE_LINK, guest->pid);
    names.has_link = readlinkat(folder, names.link, target, sizeof target - 1) > 0 &&
                     !strcmp(target, names.file);
    return names;
}

void gt_guest_remove_files(const struct gt_watched_guest *guest, int folder)
{
    struct file_names names = find_files(guest, folder);
    unlinkat(folder, names.file, 0);
    if (names.has_link)
        unlinkat(folder, names.link, 0);
}

void gt_guest_note_end(struct gt_watched_guest *guest, int folder)
{
    struct gt_record *state = &guest->store.state.record;
    struct gt_process_status status;
    bool lives_on = gt_read_process_status(guest->pid, &status) && !status.is_ending &&
                    status.start_time == guest->start_time;
    bool has_new_image = guest->page->has_image_link && !find_files(guest, folder).has_link;
    state->type = guest->page->exited         ? GT_EXITED
                  : lives_on || has_new_image ? GT_REPLACED
                                              : GT_VANISHED;
    state->result = guest->page->exited ? guest->page->exit_status : -1;
    if (guest->rings.count < guest->page->ring_count)
        gt_store_loss(&guest->store, GT_LOST_NO_RESOURCES, 0, guest->losses_seen_at,
                      "the collector could not map a ring");
}

void gt_guest_detach(struct gt_watched_guest *guest)
{
    for (size_t i = 0; i < guest->rings.count; i++)
        munmap(guest->rings.items[i].ring, sizeof(struct gt_ring) + guest->rings.items[i].capacity);
    munmap(guest->page, sizeof *guest->page);
    close(guest->fd);
    if (guest->exit_watch >= 0)
        close(guest->exit_watch);
    gt_store_free(&guest->store);
    free(guest->rings.items);
    free(guest);
}
