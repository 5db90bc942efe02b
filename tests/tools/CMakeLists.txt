gt_test_program(witness_now SHARED SOURCES witness.c LINK gt_guest)
gt_test_program(witness_later SHARED SOURCES witness.c LINK gt_guest)
target_compile_definitions(tests-witness_now PRIVATE NAME="now")
target_compile_definitions(tests-witness_later PRIVATE NAME="later")

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
    gt_test_program(tool_misuse SOURCES misuse.c LINK gt_guest OpenCL::OpenCL)
endif()
