find_package(OpenCL REQUIRED)
gt_test_program(opencl_abi SOURCES abi.c)
gt_test_program(opencl_workload SOURCES workload.c LINK OpenCL::OpenCL)
