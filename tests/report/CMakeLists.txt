gt_test_program(occupancy SOURCES occupancy.c)
target_include_directories(tests-occupancy SYSTEM PRIVATE "${GT_CACHE}/cuda-13/include")
