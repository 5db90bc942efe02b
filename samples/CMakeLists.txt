# This folder also builds alone: cmake -B build -DCMAKE_PREFIX_PATH=WHERE_GPUTAP_IS
if(NOT TARGET gputap::gputap)
    cmake_minimum_required(VERSION 3.20...4.4)
    project(gputap-samples C)
    find_package(gputap REQUIRED)
    list(APPEND CMAKE_PREFIX_PATH "${gputap_PREFIX}/lib/gputap/rocm")
    find_package(rocprofiler-sdk REQUIRED)
    find_package(roctracer REQUIRED)
endif()

configure_file(run run COPYONLY FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
               GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(PROGRAMS run DESTINATION lib/gputap/samples COMPONENT samples)
add_custom_target(samples)
add_custom_target(run-samples COMMAND "${CMAKE_CURRENT_BINARY_DIR}/run" USES_TERMINAL)
add_dependencies(run-samples samples)
if(TARGET gt_guest)
    add_dependencies(samples gputap gt_services)
endif()

# sample(NAME PROGRAM|TOOL LIBRARY...)
function(sample name kind)
    if(kind STREQUAL TOOL)
        add_library(samples-${name} MODULE ${name}.c)
    else()
        add_executable(samples-${name} ${name}.c)
    endif()
    target_link_libraries(samples-${name} PRIVATE ${ARGN})
    set_target_properties(samples-${name} PROPERTIES
        OUTPUT_NAME ${name}
        INSTALL_RPATH "$ORIGIN/../..;$ORIGIN/../rocm/lib"
        RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    install(TARGETS samples-${name} DESTINATION lib/gputap/samples COMPONENT samples)
    add_dependencies(samples samples-${name})
endfunction()

sample(calls TOOL gputap::gputap)
sample(work TOOL gputap::gputap)
sample(markers PROGRAM gputap::gputap roctracer::roctx64)
sample(longest PROGRAM gputap::gputap-read)
sample(sdk_client TOOL rocprofiler-sdk::rocprofiler-sdk)
sample(roctracer_client TOOL roctracer::roctracer64)

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
    sample(heat PROGRAM OpenCL::OpenCL m)
endif()
