/* The HIP domains. HIP_API_ID_* and hip_api_data_t come with HIP. */
#ifndef ROCTRACER_HIP_H_
#define ROCTRACER_HIP_H_

#include "roctracer.h"

#include <hip/hip_runtime.h>
#if HIP_VERSION_MAJOR >= 6
#include <hip/hip_deprecated.h>
#endif

#include <hip/amd_detail/hip_prof_str.h>

typedef enum {
    HIP_OP_ID_DISPATCH,
    HIP_OP_ID_COPY,
    HIP_OP_ID_BARRIER,
    HIP_OP_ID_NUMBER
} hip_op_id_t;

#endif
