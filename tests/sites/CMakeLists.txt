include(../cuda/nvcc.cmake)
if(GT_NVCC)
    set(stem "${PROJECT_BINARY_DIR}/tests/cuda-gpu/lines")
    gt_nvcc("${stem}-static" hip_lines.hip -x cu -g -cudart static)
    gt_nvcc("${stem}-shared" hip_lines.hip -x cu -g -cudart shared)
    add_custom_target(tests-lines-gpu ALL DEPENDS "${stem}-static" "${stem}-shared")
endif()

# The old one lacks the observers.
foreach(age new old)
    gt_test_program(torch_${age} SHARED SOURCES mock_torch.c)
    gt_test_program(torch_${age}_top SHARED SOURCES mock_torch.c
        LINK -Wl,--no-as-needed tests-torch_${age})
    target_compile_definitions(tests-torch_${age} PRIVATE MOCK_${age})
    set(folder LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/torch-${age}")
    set_target_properties(tests-torch_${age} PROPERTIES OUTPUT_NAME torch_cpu ${folder})
    set_target_properties(tests-torch_${age}_top PROPERTIES OUTPUT_NAME torch ${folder})
endforeach()

gt_test_program(call_paths SOURCES call_paths.c LINK tests-cuda_runtime)
target_include_directories(tests-call_paths SYSTEM PRIVATE "${GT_CACHE}/cuda-13/include")
target_compile_options(tests-call_paths PRIVATE -g)
