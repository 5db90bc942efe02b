#include "collect/sources.h"

#if GT_HAVE_DW
#include "base/hash.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <sys/stat.h>

struct resolver {
    struct gt_store *own;
    struct gt_session_page *session;
    struct gt_map files; /* from a hash of the path to its string */
    Dwfl *dwfl;
    Dwfl_Module *module; /* NULL if the object cannot be read */
};

static uint32_t define(struct resolver *resolver, struct gt_record *record, const char *text)
{
    record->id = atomic_fetch_add(&resolver->session->next_definition, 1);
    record->size = (uint32_t)strnlen(text, GT_MAX_BYTES);
    gt_writer_define(&resolver->own->archive->writer, record, text);
    return (uint32_t)record->id;
}

static uint32_t file_string(struct resolver *resolver, const char *path)
{
    if (!path)
        return 0;
    struct gt_map_entry *entry = gt_map_entry(&resolver->files, gt_hash(0, path, strlen(path)));
    if (!entry->value)
        entry->value = define(resolver, &(struct gt_record){.kind = GT_STRING}, path);
    return (uint32_t)entry->value;
}

/* The text is a path, a NUL and the build id or, for lack of one, the time of modification. */
static void open_object(struct resolver *resolver, const struct gt_record *string)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    const char *text = (const char *)(string + 1);
    char *path = gt_allocated(strndup(text, string->size));
    size_t id_size = string->size - GT_MIN(strlen(path) + 1, string->size);
    struct stat status;
    dwfl_end(resolver->dwfl);
    resolver->dwfl = gt_allocated(dwfl_begin(&callbacks));
    resolver->module = !stat(path, &status) && S_ISREG(status.st_mode)
                           ? dwfl_report_elf(resolver->dwfl, path, path, -1, 0, true)
                           : NULL;
    dwfl_report_end(resolver->dwfl, NULL, NULL);
    const unsigned char *id;
    GElf_Addr ignored;
    bool is_as_old = resolver->module && id_size == sizeof status.st_mtim &&
                     !memcmp(&status.st_mtim, text + string->size - id_size, id_size);
    if (resolver->module && id_size && !is_as_old &&
        (dwfl_module_build_id(resolver->module, &id, &ignored) != (int)id_size ||
         memcmp(id, text + string->size - id_size, id_size) != 0))
        resolver->module = NULL;
    if (!resolver->module) {
        char *note = gt_format("--stacks has no names for %s: it is gone or has changed", path);
        gt_store_note(resolver->own, GT_NOTE_WARNING, note);
        free(note);
    }
    free(path);
}

/* Clang writes no index of addresses by default, and libdw looks nowhere else. */
static Dwarf_Die *unit_at(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

static const char *name_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    name = name ? name : dwarf_diename(function);
    return name ? name : "";
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

/* Finds the outermost function or inlined call below a DIE that holds the address. */
static bool find_call(Dwarf_Die *within, Dwarf_Addr address, Dwarf_Die *found, int levels)
{
    Dwarf_Die child;
    for (int end = !levels || dwarf_child(within, &child); !end;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool is_call = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (is_call && dwarf_haspc(&child, address) > 0) {
            *found = child;
            return true;
        }
        if ((tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block) &&
            find_call(&child, address, found, levels - 1))
            return true;
    }
    return false;
}

/* One source for the function, and one more within it for each call that was inlined there. */
static void resolve(struct resolver *resolver, const struct gt_site *frame)
{
    enum { DEEPEST_BLOCK = 64 };
    /* A return address may belong to the line after the call. */
    Dwarf_Addr address = frame->address - 1, bias = 0;
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name =
        dwfl_module_addrinfo(resolver->module, address, &offset, &symbol, NULL, NULL, NULL);
    if (name && offset >= symbol.st_size)
        name = NULL;
    struct gt_site source = {.record = {.kind = GT_SITE, .type = GT_SITE_SOURCE},
                             .object = frame->object,
                             .address = frame->address};
    Dwarf_Die *unit = unit_at(resolver->module, address, &bias), call;
    Dwarf_Files *files;
    if (unit && !dwarf_getsrcfiles(unit, &files, NULL) &&
        find_call(unit, address - bias, &call, DEEPEST_BLOCK)) {
        name = name ? name : name_of(&call);
        while (find_call(&call, address - bias, &call, DEEPEST_BLOCK)) {
            source.file = file_string(
                resolver, dwarf_filesrc(files, number_of(&call, DW_AT_call_file), NULL, NULL));
            source.line = (uint32_t)number_of(&call, DW_AT_call_line);
            source.parent = define(resolver, &source.record, name);
            name = name_of(&call);
        }
    }
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    int number = 0;
    dwarf_lineno(line, &number);
    source.file = file_string(resolver, dwarf_linesrc(line, NULL, NULL));
    source.line = (uint32_t)number;
    if (name || source.file)
        define(resolver, &source.record, name ? name : "");
}

static int by_place(const void *left, const void *right)
{
    const struct gt_site *a = left, *b = right;
    if (a->object != b->object)
        return a->object < b->object ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

void gt_define_sources(struct gt_store *own, struct gt_session_page *session)
{
    const struct gt_writer *writer = &own->archive->writer;
    GT_ARRAY(struct gt_site) frames = {0};
    /* Each thread and process defines an object anew, and the reader makes them one. */
    struct gt_map objects = {0};
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&writer->definitions, entry));) {
        const struct gt_site *site = gt_writer_definition(writer, GT_SITE, (uint32_t)entry->key);
        const struct gt_record *object = site && site->record.type == GT_SITE_FRAME
                                             ? gt_writer_definition(writer, GT_STRING, site->object)
                                             : NULL;
        if (!object)
            continue;
        struct gt_map_entry *first = gt_map_entry(&objects, gt_hash(0, object + 1, object->size));
        if (!first->value)
            first->value = site->object;
        *GT_PUSH(&frames) =
            (struct gt_site){.object = (uint32_t)first->value, .address = site->address};
    }
    if (frames.count)
        qsort(frames.items, frames.count, sizeof *frames.items, by_place);

    /* No server is asked: that could take minutes, and would tell it what the user runs. */
    unsetenv("DEBUGINFOD_URLS");
    struct resolver resolver = {.own = own, .session = session};
    for (size_t i = 0; i < frames.count; i++) {
        const struct gt_site *frame = &frames.items[i];
        if (!i || frame->object != frame[-1].object)
            open_object(&resolver, gt_writer_definition(writer, GT_STRING, frame->object));
        if (resolver.module && (!i || by_place(frame, frame - 1)))
            resolve(&resolver, frame);
        session->heartbeat++;
    }
    dwfl_end(resolver.dwfl);
    gt_map_free(&resolver.files);
    gt_map_free(&objects);
    free(frames.items);
}
#else
void gt_define_sources(struct gt_store *own, struct gt_session_page *session)
{
    (void)session;
    gt_store_note(own, GT_NOTE_WARNING,
                  "--stacks gives addresses alone: this gputap was built without elfutils");
}
#endif
