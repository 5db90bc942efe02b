# Two tools from one source, which print their names.
foreach(name sdk_client sdk_other_client)
    gt_test_program(${name} SHARED SOURCES client.c LINK gt_sdk)
    target_compile_definitions(tests-${name} PRIVATE NAME="${name}" ROCPROFILER_SDK_WITHOUT_ROCM)
endforeach()
gt_test_program(sdk_host SOURCES host.c)
gt_test_program(sdk_markers SOURCES markers.c LINK gt_sdk_roctx)
gt_test_program(sdk_misuse SOURCES misuse.c LINK gt_sdk gt_sdk_roctx)
target_compile_definitions(tests-sdk_misuse PRIVATE ROCPROFILER_SDK_WITHOUT_ROCM)
