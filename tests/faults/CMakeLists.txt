gt_test_program(inject SOURCES inject.c LINK dl SHARED)
gt_test_program(stall SOURCES stall.c LINK dl SHARED)

# libFuzzer brings its own main.
foreach(target IN ITEMS fuzz_trace fuzz_ring)
    if(GT_SANITIZE MATCHES fuzzer)
        gt_test_program(${target} SOURCES ${target}.c LINK gt_tool)
        target_link_options(tests-${target} PRIVATE -fsanitize=fuzzer)
    else()
        gt_test_program(${target} SOURCES ${target}.c seeded.c LINK gt_tool)
    endif()
endforeach()
