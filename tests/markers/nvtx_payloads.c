/* The markers of NVTX's payload extension, mixed with plain ones, through NVIDIA's own headers. */
#include <nvtx3/nvToolsExtPayload.h>

int main(int argc, char **argv)
{
    nvtxPayloadData_t data = {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, sizeof argv, &argv};
    nvtxRangePushA("outer");
    nvtxMarkPayload(NULL, &data, 1);
    nvtxRangePushPayload(NULL, &data, 1);
    nvtxRangePopPayload(NULL, &data, 1);
    nvtxRangePushPayload(NULL, &data, 1);
    nvtxRangePop();
    nvtxRangeEndPayload(NULL, nvtxRangeStartPayload(NULL, &data, 1), &data, 1);
    nvtxMarkA("last");
    nvtxRangePop();
    if (argc > 1)
        nvtxEventSubmit(NULL, &data, 1);
    return !nvtxDomainIsEnabled(NULL);
}
