find_path(GT_NVTX_INCLUDE nvtx3/nvToolsExt.h
          HINTS "${GT_CACHE}/cuda-13/include" /usr/local/cuda/include)

# A program, and the same as a library for hip_play.
function(add_player name source definition)
    gt_test_program(${name} SOURCES ${source} LINK ${ARGN})
    gt_test_program(${name}_library SHARED SOURCES ${source} LINK ${ARGN})
    target_compile_definitions(tests-${name} PRIVATE ${definition})
    target_compile_definitions(tests-${name}_library PRIVATE ${definition})
endfunction()

add_player(play_roctx64 play.c ROCTX64 gt_roctx64)
add_player(play_sdk play.c SDK gt_sdk_roctx)
if(GT_NVTX_INCLUDE)
    add_library(nvtx_headers INTERFACE)
    target_include_directories(nvtx_headers SYSTEM INTERFACE "${GT_NVTX_INCLUDE}")
    add_player(play_nvtx play.c NVTX nvtx_headers)
    gt_test_program(nvtx_rival SHARED SOURCES nvtx_rival.c)
    gt_test_program(nvtx_payloads SOURCES nvtx_payloads.c LINK nvtx_headers)
    gt_test_program(nvtx_forms SOURCES nvtx_forms.c LINK nvtx_headers)
endif()

gt_test_program(marker_crowd SHARED SOURCES crowd.c LINK gt_sdk_roctx)
gt_test_program(roctx64-old SHARED SOURCES old_roctx64.c)
add_player(play_old play.c ROCTX64 tests-roctx64-old)
target_include_directories(tests-roctx64-old INTERFACE ../../src/compat/roctx/include)
gt_test_program(roctx_rival SOURCES rival.c LINK gt_roctx64)
gt_test_program(register_rival SHARED SOURCES rival.c)
target_compile_definitions(tests-register_rival PRIVATE REGISTER)
set_target_properties(tests-register_rival PROPERTIES
    OUTPUT_NAME rocprofiler-register LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
gt_test_program(play_beside_register SOURCES play.c
    LINK gt_sdk_roctx -Wl,--no-as-needed tests-register_rival)
target_compile_definitions(tests-play_beside_register PRIVATE SDK)
gt_test_program(roctx_probe SOURCES probe.c)

foreach(library nccl rccl)
    gt_test_program(${library}_mock SHARED SOURCES ccl_mock.c)
    set_target_properties(tests-${library}_mock PROPERTIES
        OUTPUT_NAME ${library} LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    add_player(play_${library} ccl_rank.c "" tests-${library}_mock gt_sdk_roctx)
endforeach()
