# The stand-in's build finds hip_footprint.hip by its name.
find_package(OpenCL QUIET)
if(OpenCL_FOUND)
    gt_program(opencl_footprint FOLDER bench SOURCES opencl_footprint.c LINK OpenCL::OpenCL)
endif()
