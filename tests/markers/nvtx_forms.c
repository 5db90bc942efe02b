/* Every form of NVTX call that gputap takes, through NVIDIA's own headers. */
#include "guest/markers/nvtx_abi.h"

#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <unistd.h>

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
SAME(sizeof(struct gt_nvtx_attributes), sizeof(nvtxEventAttributes_t));
SAME(offsetof(struct gt_nvtx_attributes, message), offsetof(nvtxEventAttributes_t, message));
SAME(GT_NVTX_CUDA, NVTX_CB_MODULE_CUDA);
SAME(GT_NVTX_CUDART, NVTX_CB_MODULE_CUDART);
SAME(GT_NVTX_CUDA_NAME_DEVICE, NVTX_CBID_CUDA_NameCuDeviceA);
SAME(GT_NVTX_CUDA_NAME_STREAM, NVTX_CBID_CUDA_NameCuStreamA);
SAME(GT_NVTX_CUDART_NAME_DEVICE, NVTX_CBID_CUDART_NameCudaDeviceA);
SAME(GT_NVTX_CUDART_NAME_STREAM, NVTX_CBID_CUDART_NameCudaStreamA);

static const nvtxEventAttributes_t *event(nvtxMessageType_t type, const void *message)
{
    static nvtxEventAttributes_t attributes = {.version = NVTX_VERSION, .size = sizeof attributes};
    attributes.messageType = type;
    attributes.message.ascii = message;
    return &attributes;
}

int main(void)
{
    nvtxNameOsThreadA((uint32_t)getpid(), "main");
    nvtxNameOsThreadW(1, L"\u00fcbrig");

    nvtxMarkW(L"a\u00e9\u20ac\U0001f600");
    nvtxMarkW((const wchar_t[]){0xd800, 0x110000, -1, 0});
    nvtxMarkEx(event(NVTX_MESSAGE_TYPE_ASCII, "mark event"));
    nvtxRangePushW(L"push wide");
    nvtxRangePushEx(event(NVTX_MESSAGE_TYPE_UNICODE, L"push event"));
    nvtxRangePop();
    nvtxRangePop();
    nvtxRangeEnd(nvtxRangeStartW(L"start wide"));
    nvtxRangeEnd(nvtxRangeStartEx(event(NVTX_MESSAGE_TYPE_ASCII, "start event")));

    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"biblioth\u00e8que");
    char text[] = "registered";
    nvtxStringHandle_t narrow = nvtxDomainRegisterStringA(domain, text);
    nvtxStringHandle_t wide = nvtxDomainRegisterStringW(domain, L"registered wide");
    text[0] = '?';
    nvtxDomainRangePushEx(domain, event(NVTX_MESSAGE_TYPE_REGISTERED, narrow));
    nvtxDomainRangePop(domain);
    nvtxDomainRangeEnd(domain,
                       nvtxDomainRangeStartEx(domain, event(NVTX_MESSAGE_TYPE_REGISTERED, wide)));
    nvtxDomainDestroy(domain);

    nvtxMarkW(NULL);
    nvtxMarkEx(NULL);
    nvtxMarkEx(event(NVTX_MESSAGE_TYPE_REGISTERED, NULL));
    nvtxMarkEx(event(NVTX_MESSAGE_UNKNOWN, "not a message"));
    nvtxMarkEx(&(nvtxEventAttributes_t){.size = 4, .messageType = 1, .message.ascii = "too short"});
    nvtxNameOsThreadA(2, NULL);
    nvtxNameCategoryA(1, "not taken");
    return 0;
}
