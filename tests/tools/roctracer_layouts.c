/* Prints each argument that a callback does not find in its place. The test writes calls.inc. */
#include <roctracer/roctracer_hip.h>
#include <stdio.h>
#include <string.h>

int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t count);

static hip_api_data_t sent, got;
static uint32_t got_op;
static void *table[1 + COUNT];

/* By these the guest knows the release. */
#if HIP_VERSION_MAJOR >= 6
__asm__(".globl hipGetDevicePropertiesR0600\nhipGetDevicePropertiesR0600: nop");
#endif
#if HIP_VERSION_MAJOR >= 7
__asm__(".globl hipLaunchKernelExC\nhipLaunchKernelExC: nop");
#endif

static int fail(void)
{
    return 1;
}

static void on_call(uint32_t domain, uint32_t op, const void *data, void *unused)
{
    (void)domain, (void)unused;
    got = *(const hip_api_data_t *)data;
    got_op = op;
#if HIP_VERSION_MAJOR >= 6
    if (*got.phase_data != got.phase)
        puts("phase_data");
    ++*got.phase_data;
#endif
}

/* New bytes for each call, so that those of an earlier one cannot pass. */
static void scramble(void)
{
    for (size_t i = 0; i < sizeof sent; i++)
        ((unsigned char *)&sent)[i] = (unsigned char)random();
}

#define CALL(name, position, types, arguments)     \
    scramble();                                    \
    ((int(*) types)table[1 + position]) arguments; \
    if (got_op != HIP_API_ID_##name)               \
        puts(#name);
#define SAME(name, member)                                                                  \
    if (memcmp(&got.args.name.member, &sent.args.name.member, sizeof got.args.name.member)) \
        puts(#name " " #member);

int main(void)
{
    table[0] = (void *)((1 + COUNT) * sizeof *table);
    for (size_t i = 1; i <= COUNT; i++)
        table[i] = i == 1 ? (void *)hip_api_name : (void *)fail;
    rocprofiler_set_api_table("hip", 0, 0, &(void *){table}, 1);
    roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, on_call, NULL);
#include "calls.inc"
}
