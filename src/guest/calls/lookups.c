#include "guest/calls/lookups.h"

#include "guest/calls/exports.h"
#include "guest/calls/route.h"

void gt_symbol_stubs(void);

void *gt_behind_stub(const void *address)
{
    size_t index = ((uintptr_t)address - (uintptr_t)gt_symbol_stubs) / GT_STUB_BYTES;
    size_t count = ((uintptr_t)gt_symbol_routes_end - (uintptr_t)gt_symbol_routes) / GT_ROUTE_BYTES;
    return index < count ? (void *)gt_symbol_routes[index].real : NULL;
}

/* A route leads to one function, so it cannot serve a second copy of the library. */
static bool divert(void *library, struct gt_route *route, void *function)
{
    gt_code known = NULL;
    if (!atomic_compare_exchange_strong(&route->real, &known, (gt_code)function) &&
        known != (gt_code)function)
        return false;
    char *stub = (char *)gt_symbol_stubs + (route - gt_symbol_routes) * GT_STUB_BYTES;
    return gt_divert_export(library, route->symbol, stub);
}

void gt_interpose_lookups(void *library, const char *path, enum gt_api api)
{
    for (struct gt_route *route = gt_symbol_routes; route < gt_symbol_routes_end; route++) {
        void *function = gt_function(route->id)->api == api
                             ? gt_exported_function(library, route->symbol)
                             : NULL;
        if (!function || gt_behind_stub(function) || divert(library, route, function))
            continue;
        if (gt_join()->capture & gt_api_capture(api))
            gt_warn(
                "calls that the program finds with dlsym in %s are not recorded: it is a second "
                "copy of the library, or its symbol table cannot be changed",
                path);
        return;
    }
}
