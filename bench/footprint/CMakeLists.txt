# The stand-in's build finds hip_footprint.hip and hsa_footprint.c by their names.
find_package(OpenCL QUIET)
if(OpenCL_FOUND)
    gt_program(opencl_footprint FOLDER bench SOURCES opencl_footprint.c LINK OpenCL::OpenCL)
endif()
