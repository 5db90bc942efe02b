include(headers.cmake)

gt_sources(sources .)
gt_guest_library(gt_sdk FOLDER ${GT_ROCM_FOLDER}/lib LINK gt_guest OPENED
                 SOURCES ${sources} ../../base/file.c ../../base/map.c)
set_target_properties(gt_sdk PROPERTIES OUTPUT_NAME rocprofiler-sdk SOVERSION 1)
target_include_directories(gt_sdk PUBLIC "${PROJECT_BINARY_DIR}/${GT_ROCM_FOLDER}/include")
target_compile_definitions(gt_sdk PRIVATE ROCPROFILER_SDK_WITHOUT_ROCM)
# Vector loads of fields that were just stored one by one would stall.
target_compile_options(gt_sdk PRIVATE -fno-plt -fno-tree-slp-vectorize)

gt_client_package(rocprofiler-sdk VERSION 1.0.0 FOLDER ${GT_ROCM_FOLDER} TARGETS gt_sdk)
