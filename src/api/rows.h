/* Expands the rows of all tables. Define the macros for the kinds of row that you want:
 *
 *   GT_ROW(id, name, api, position, first major, last major, symbol version, signature)
 *   GT_ALIAS_ROW(id, symbol, version)
 *   GT_INSERTED_ROW(id, table length)
 *   GT_TYPE_ROW(the table's first api, name, last major, description)
 *
 * It has no include guard, and undefines them. Assembly includes it too. */
#ifndef GT_ROW
#define GT_ROW(...)
#endif
#ifndef GT_ALIAS_ROW
#define GT_ALIAS_ROW(...)
#endif
#ifndef GT_INSERTED_ROW
#define GT_INSERTED_ROW(...)
#endif
#ifndef GT_TYPE_ROW
#define GT_TYPE_ROW(...)
#endif

#define FUNCTION(name, api, ...) GT_ROW(name, name, GT_API_##api, __VA_ARGS__)
#define OLDER(name, api, position, first, last, ...) \
    GT_ROW(name##_up_to_##last, name, GT_API_##api, position, first, last, __VA_ARGS__)
#define ALIAS GT_ALIAS_ROW
#define INSERTED GT_INSERTED_ROW

#define TYPE(...) GT_TYPE_ROW(GT_API_HIP, __VA_ARGS__)
#include "../../api/hip.def"
#undef TYPE
#define TYPE(...) GT_TYPE_ROW(GT_API_HSA_CORE, __VA_ARGS__)
#include "../../api/hsa.def"
#undef TYPE
#define TYPE(...) GT_TYPE_ROW(GT_API_CUDA_RUNTIME, __VA_ARGS__)
#include "../../api/cuda_runtime.def"
#undef TYPE
#define TYPE(...) GT_TYPE_ROW(GT_API_CUDA_DRIVER, __VA_ARGS__)
#include "../../api/cuda_driver.def"
#undef TYPE
#define TYPE(...) GT_TYPE_ROW(GT_API_OPENCL, __VA_ARGS__)
#include "../../api/opencl.def"
#undef TYPE
#define TYPE(...) GT_TYPE_ROW(GT_API_NCCL, __VA_ARGS__)
#include "../../api/nccl.def"
#undef TYPE

/* RCCL has NCCL's functions and symbols, under its own API. */
#undef FUNCTION
#define FUNCTION(name, api, position, first, last, version, signature) \
    GT_ROW(name##_of_rccl, name, GT_API_RCCL, position, first, last, "", signature)
#define TYPE(...)
#include "../../api/nccl.def"

#undef TYPE
#undef INSERTED
#undef ALIAS
#undef OLDER
#undef FUNCTION
#undef GT_TYPE_ROW
#undef GT_INSERTED_ROW
#undef GT_ALIAS_ROW
#undef GT_ROW
