/* Plays a back end and its runtime: a HIP dispatch table with a null and two unknown entries, and a
 * driver call that the vendor reports. It prints the stream that each call finds noted. */
#include "check.h"
#include "guest/calls/calls.h"

struct dim3 {
    uint32_t x, y, z;
};

enum { UNKNOWN_ENTRIES = 2, ROOM = 2000 };
static gt_code entries[ROOM];
static int hooked;

static int unused(void)
{
    abort();
}

static int set_clamp(void *texture, float low, float high)
{
    CHECK(!texture && low == 0.5F && high == -2.25F);
    return 0;
}

static int launch(void *function, struct dim3 grid, struct dim3 block, void **arguments,
                  size_t shared, uintptr_t stream)
{
    CHECK(!function && grid.z == 3 && block.z == 6 && !arguments && shared == 7);
    printf("launch on %zu, noted %zu, %s a call\n", stream, gt_thread.stream,
           gt_thread.call ? "in" : "outside");
    return 0;
}

static int free_memory(void *address)
{
    return address ? 1 : 0;
}

static int on_free(void *address)
{
    hooked++;
    return GT_NEXT(hipFree, on_free)(address);
}

static void report_driver_call(void)
{
    struct {
        uint64_t target;
        unsigned char value;
        size_t count;
        uintptr_t stream;
    } parameters = {0x1000, 200, 64, 9};
    struct gt_reported_call call;
    gt_reported_enter(&call, GT_FN_cuMemsetD8Async, 13, &parameters);
    CHECK(gt_thread.stream == 9);
    gt_reported_leave(&call, &parameters, 1);
}

#define ENTRY(name) (*gt_table_entry(&table, GT_FN_##name))
#define CALL(name, like) ((__typeof__(&(like)))ENTRY(name))

static struct gt_table table = {GT_API_HIP, entries, UNKNOWN_ENTRIES, 7};

/* As in a runtime that hands its table over from inside its first call. */
static int exported_free(void *address)
{
    gt_patch_table(&table);
    return CALL(hipFree, on_free)(address);
}

extern int (*mock_free)(void *address);
int interposed_free(void *address) __asm__("gt_stub_hipFree.hip_4.2");

int main(void)
{
    while (gt_function_at(GT_API_HIP, table.count - UNKNOWN_ENTRIES))
        table.count++;
    for (size_t i = 0; i < ROOM; i++)
        entries[i] = (gt_code)unused;
    ENTRY(hipTexRefSetMipmapLevelClamp) = (gt_code)set_clamp;
    ENTRY(hipLaunchKernel) = ENTRY(hipLaunchKernel_spt) = (gt_code)launch;
    ENTRY(hipFree) = (gt_code)free_memory;
    ENTRY(hipMalloc) = NULL;

    GT_HOOK(hipFree, on_free);
    gt_note_streams(GT_API_HIP);
    mock_free = exported_free;
    for (int round = 1; round <= 2; round++)
        CHECK(interposed_free(entries) == 1 && hooked == round);
    CHECK(!ENTRY(hipMalloc) && !gt_next(GT_FN_hipMalloc));
    for (size_t i = table.count - UNKNOWN_ENTRIES; i < ROOM; i++)
        CHECK(entries[i] == (gt_code)unused);

    /* A route's first call takes another way than the rest. */
    for (int round = 1; round <= 2; round++) {
        struct dim3 grid = {1, 2, 3}, block = {4, 5, 6};
        CHECK(CALL(hipTexRefSetMipmapLevelClamp, set_clamp)(NULL, 0.5F, -2.25F) == 0);
        CHECK(CALL(hipLaunchKernel, launch)(NULL, grid, block, NULL, 7, 80) == 0);
        CHECK(CALL(hipLaunchKernel_spt, launch)(NULL, grid, block, NULL, 7, 0) == 0);
        CHECK(CALL(hipFree, on_free)(entries) == 1 && hooked == 2 + round);
        report_driver_call();
        CHECK(!gt_thread.stream && !gt_thread.call);
    }
    return 0;
}
