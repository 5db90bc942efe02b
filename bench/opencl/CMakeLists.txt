find_package(OpenCL REQUIRED)
gt_program(opencl_costs FOLDER bench SOURCES costs.c LINK OpenCL::OpenCL)
