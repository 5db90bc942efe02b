/* The HSA domains. */
#ifndef ROCTRACER_HSA_H_
#define ROCTRACER_HSA_H_

#include "roctracer.h"

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include "hsa_prof_str.h"

enum hsa_op_id_t {
    HSA_OP_ID_DISPATCH,
    HSA_OP_ID_COPY,
    HSA_OP_ID_BARRIER,
    HSA_OP_ID_RESERVED1,
    HSA_OP_ID_NUMBER
};

#endif
