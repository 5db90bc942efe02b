# It names no library, so that one binary runs on gputap's and on AMD's, whichever is preloaded.
gt_program(count_sdk SHARED FOLDER bench SOURCES count.c)
target_include_directories(bench-count_sdk PRIVATE "${PROJECT_BINARY_DIR}/${GT_ROCM_FOLDER}/include")
target_compile_definitions(bench-count_sdk PRIVATE ROCPROFILER_SDK_WITHOUT_ROCM)
