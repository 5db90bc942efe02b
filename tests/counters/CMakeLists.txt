if(GT_SANITIZE MATCHES fuzzer)
    gt_test_program(fuzz_counters SOURCES fuzz_counters.c LINK gt_tool)
    target_link_options(tests-fuzz_counters PRIVATE -fsanitize=fuzzer)
else()
    gt_test_program(fuzz_counters SOURCES fuzz_counters.c ../faults/seeded.c LINK gt_tool)
endif()

# The mock lies in a folder of its own, so that a test can leave it out.
if(GT_HSA_INCLUDE)
    gt_test_program(mock_aqlprofile SHARED SOURCES mock_aqlprofile.c)
    target_include_directories(tests-mock_aqlprofile SYSTEM PRIVATE "${GT_HSA_INCLUDE}")
    set_target_properties(tests-mock_aqlprofile PROPERTIES OUTPUT_NAME hsa-amd-aqlprofile64
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/aqlprofile")
endif()

gt_test_program(mock_nvml SHARED SOURCES mock_nvml.c)
set_target_properties(tests-mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/nvml")
