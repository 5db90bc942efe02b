#include "analyze/sites.h"

#include "base/hash.h"
#include "support/demangle.h"

#include <fnmatch.h>
#include <inttypes.h>

enum { DEEPEST_SITE = 1024 };

#define RUNTIME_OBJECTS                                                                            \
    "lib@(gputap|cuda|cudart|cupti|amdhip64|hsa-runtime64|OpenCL|pocl|nvidia-opencl|amdocl64)[.-]" \
    "*"
/* What compilers put between a launch and the runtime, and a runtime that is linked statically. */
#define RUNTIME_FUNCTIONS                                                            \
    "@(*__device_stub_*|libcudart_static_*|__cudart[0-9]*|?(cudaError |hipError_t )" \
    "?(__)@(cuda|hip)@(Launch|Memcpy|Memset|GraphLaunch)*)"
#define LIBRARY_FILES "@(/usr/*|/opt/rocm*|*/site-packages/*|*/include/c++/*|./*/sysdeps/*)"

static const struct gt_site *site_at(const struct gt_trace *trace, uint32_t index)
{
    return gt_definition(trace, GT_SITE, index);
}

static uint64_t code_key(const struct gt_site *site)
{
    return gt_hash(site->object, &site->address, sizeof site->address);
}

/* An address's innermost source is its last. */
static void index_sources(struct gt_sites *sites, const struct gt_trace *trace)
{
    for (uint32_t index = 1; index <= gt_definition_count(trace, GT_SITE); index++)
        if (site_at(trace, index)->record.type == GT_SITE_SOURCE)
            gt_map_entry(&sites->sources, code_key(site_at(trace, index)))->value = index;
    sites->has_sources = true;
}

static const struct gt_code_place *place_of(struct gt_sites *sites, const struct gt_trace *trace,
                                            uint32_t index)
{
    struct gt_map_entry *entry = gt_map_entry(&sites->places, index);
    if (entry->pointer)
        return entry->pointer;
    const struct gt_site *site = site_at(trace, index);
    const char *symbol = gt_text(trace, GT_SITE, index);
    struct gt_code_place *place = gt_zeroed(1, sizeof *place);
    *place = (struct gt_code_place){.object = gt_text(trace, GT_STRING, site->object),
                                    .file = gt_text(trace, GT_STRING, site->file),
                                    .function = *symbol ? gt_allocated(gt_demangle(symbol)) : NULL,
                                    .line = site->line};
    const char *object = basename(place->object);
    if (place->line)
        place->text = gt_format("%s at %s:%" PRIu32, *symbol ? place->function : object,
                                basename(place->file), place->line);
    else if (*symbol)
        place->text = gt_format("%s in %s", place->function, object);
    else
        place->text = gt_format("%s%s0x%" PRIx64, object, *object ? "+" : "", site->address);
    return entry->pointer = place;
}

static void add_frame(struct gt_sites *sites, const struct gt_trace *trace,
                      struct gt_site_view *view, uint32_t frame)
{
    const struct gt_map_entry *entry =
        gt_map_find(&sites->sources, code_key(site_at(trace, frame)));
    if (!entry)
        *GT_PUSH(&view->stack) = place_of(sites, trace, frame);
    for (uint32_t source = entry ? (uint32_t)entry->value : 0;
         source && view->stack.count < DEEPEST_SITE; source = site_at(trace, source)->parent)
        *GT_PUSH(&view->stack) = place_of(sites, trace, source);
}

static bool matches(const char *pattern, const char *text)
{
    return text && !fnmatch(pattern, text, FNM_EXTMATCH);
}

/* CUDA and HIP give each kernel a host function of its own name, which only passes the launch on.
 * Where that was inlined, its name may lack the namespace and the parameters. */
static bool is_stub_of(const char *function, const char *kernel)
{
    if (!function || !strchr(kernel, '('))
        return false;
    size_t length = strcspn(function, "<");
    for (const char *at = kernel; !strchr(function, '(') && *at; at++)
        if ((at == kernel || strchr(" :", at[-1])) && !strncmp(at, function, length) &&
            at[length] && strchr("(<", at[length]))
            return true;
    return !strcmp(function, kernel);
}

/* A runtime may call back into the program, so the first line that is not its own ends this. */
static void drop_runtime_frames(struct gt_site_view *view, const char *kernel)
{
    size_t first = 0;
    for (size_t i = 0; i < view->stack.count; i++) {
        const struct gt_code_place *place = view->stack.items[i];
        bool is_library = matches(LIBRARY_FILES, place->file);
        if (matches(RUNTIME_OBJECTS, basename(place->object)) ||
            matches(RUNTIME_FUNCTIONS, place->function) ||
            matches("*.cudafe1.stub.c", place->file) || is_stub_of(place->function, kernel))
            first = i + 1;
        else if (place->line && !is_library)
            break;
    }
    view->stack.count -= first;
    if (first)
        memmove(view->stack.items, view->stack.items + first,
                view->stack.count * sizeof(struct gt_code_place *));
}

/* A line of the program's own says most, then any name. Start-up code has lines too. */
static const struct gt_code_place *find_launcher(const struct gt_site_view *view)
{
    const struct gt_code_place *named = NULL;
    for (size_t i = 0; i < view->stack.count; i++) {
        const struct gt_code_place *place = view->stack.items[i];
        if (matches("@(libc.so*|libpthread*|libffi*|?(lib)python*)", basename(place->object)))
            break;
        if (place->line && !matches(LIBRARY_FILES, place->file))
            return place;
        named = named || !place->function || !strcmp(place->function, "_start") ? named : place;
    }
    return named || !view->stack.count ? named : view->stack.items[0];
}

static void add_line(gt_buffer *lines, const char *text)
{
    if (lines->count)
        lines->items[lines->count - 1] = '\n';
    gt_append(lines, text, strlen(text) + 1);
}

const struct gt_site_view *gt_view_site(struct gt_sites *sites, struct gt_trace *trace,
                                        uint32_t site, uint32_t symbol)
{
    struct gt_map_entry *entry = gt_map_entry(&sites->views, ~((uint64_t)site << 32 | symbol));
    if (entry->pointer)
        return entry->pointer;
    struct gt_site_view *view = entry->pointer = gt_zeroed(1, sizeof *view);
    if (!sites->has_sources)
        index_sources(sites, trace);
    gt_buffer operators = {0}, stack = {0};
    for (int depth = 0; site && depth < DEEPEST_SITE; site = site_at(trace, site)->parent, depth++)
        if (site_at(trace, site)->record.type == GT_SITE_OPERATOR)
            add_line(&operators, *GT_PUSH(&view->operators) = gt_text(trace, GT_SITE, site));
        else
            add_frame(sites, trace, view, site);
    drop_runtime_frames(view, symbol ? gt_kernel_name(trace, symbol) : "");
    view->launcher = find_launcher(view);
    for (size_t i = 0; i < view->stack.count; i++)
        add_line(&stack, view->stack.items[i]->text);
    view->operators_text = (char *)operators.items;
    view->stack_text = (char *)stack.items;
    return view;
}

void gt_sites_free(struct gt_sites *sites)
{
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&sites->places, entry));) {
        struct gt_code_place *place = entry->pointer;
        free(place->function);
        free(place->text);
    }
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&sites->views, entry));) {
        struct gt_site_view *view = entry->pointer;
        free(view->operators.items);
        free(view->stack.items);
        free(view->operators_text);
        free(view->stack_text);
    }
    gt_map_free_pointers(&sites->places);
    gt_map_free_pointers(&sites->views);
    gt_map_free(&sites->sources);
}
