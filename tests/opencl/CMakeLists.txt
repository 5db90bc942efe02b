find_package(OpenCL REQUIRED)
gt_test_program(opencl_abi SOURCES abi.c)
gt_test_program(opencl_workload SOURCES workload.c LINK OpenCL::OpenCL)
gt_test_program(opencl_cases SOURCES cases.c LINK OpenCL::OpenCL)
gt_test_program(opencl_layer SOURCES layer.c SHARED)

gt_sources(layer "${PROJECT_SOURCE_DIR}/src/guest/opencl")
add_library(opencl_hook_types OBJECT ${layer})
target_compile_options(opencl_hook_types PRIVATE
    -O0 -g0 "-include${CMAKE_CURRENT_SOURCE_DIR}/hook_types.h")
set_target_properties(opencl_hook_types PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
