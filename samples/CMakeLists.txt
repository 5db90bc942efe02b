find_package(OpenCL QUIET)
if(OpenCL_FOUND)
    gt_program(heat FOLDER samples SOURCES heat.c LINK OpenCL::OpenCL)
endif()
