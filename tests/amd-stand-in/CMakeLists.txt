# The stand-in driver, and the workloads that run on it. See README.md.

find_program(GT_HIPCC hipcc HINTS /opt/rocm/bin)
find_path(GT_HSA_INCLUDE hsa/hsa.h HINTS /opt/rocm/include)
find_path(GT_DRM_INCLUDE amdgpu.h PATH_SUFFIXES libdrm)
find_library(GT_HIP_LIBRARY amdhip64 HINTS /opt/rocm/lib)
find_library(GT_HSA_LIBRARY hsa-runtime64 HINTS /opt/rocm/lib)
if(NOT (GT_HIPCC AND GT_HSA_INCLUDE AND GT_DRM_INCLUDE AND GT_HIP_LIBRARY AND GT_HSA_LIBRARY))
    message(STATUS "hipcc or the ROCm headers were not found: building without the AMD workloads")
    return()
endif()

# These play the driver and the user's programs, which have no sanitizers.
add_compile_options(-fno-sanitize=all)
add_link_options(-fno-sanitize=all)
include_directories(SYSTEM "${GT_HSA_INCLUDE}")
set(output "${PROJECT_BINARY_DIR}/tests/amd-stand-in")

# <linux/kfd_ioctl.h> includes <drm/drm.h>, which some systems have only as part of libdrm.
file(CREATE_LINK "${GT_DRM_INCLUDE}" "${CMAKE_CURRENT_BINARY_DIR}/drm" SYMBOLIC)
gt_sources(sources src)
gt_test_program(fakekfd SHARED SOURCES ${sources})
target_include_directories(tests-fakekfd SYSTEM PRIVATE
    "${GT_DRM_INCLUDE}" "${CMAKE_CURRENT_BINARY_DIR}")
set_target_properties(tests-fakekfd PROPERTIES C_VISIBILITY_PRESET hidden)

set(architectures gfx90a)
find_program(GT_AGENT_ENUMERATOR rocm_agent_enumerator HINTS /opt/rocm/bin)
if(EXISTS /dev/kfd AND GT_AGENT_ENUMERATOR)
    execute_process(COMMAND "${GT_AGENT_ENUMERATOR}" OUTPUT_VARIABLE agents)
    string(REGEX MATCHALL "gfx[1-9][0-9a-f]+" agents "${agents}")
    list(APPEND architectures ${agents})
    list(REMOVE_DUPLICATES architectures)
endif()
list(TRANSFORM architectures PREPEND --offload-arch=)

function(compile_hip source result)
    add_custom_command(OUTPUT "${result}"
        COMMAND "${GT_HIPCC}" -O1 -g -fPIC -std=c++17 -Wall ${ARGN}
                -I "${CMAKE_CURRENT_SOURCE_DIR}/workloads" -c -x hip -o "${result}" "${source}"
        DEPENDS "${source}" workloads/common.h VERBATIM)
endfunction()

# Links FILE for each runtime that is installed, into a folder named after it.
function(link_workload name file library input)
    file(GLOB versions RELATIVE "${GT_CACHE}" "${GT_CACHE}/rocm-[0-9]*")
    foreach(version system ${versions})
        set(target amd-${version}-${file})
        set(runtime "${library}")
        if(NOT version STREQUAL system)
            get_filename_component(runtime "${library}" NAME)
            set(runtime "${GT_CACHE}/${version}/lib/${runtime}")
        endif()
        if(file MATCHES "[.]so$")
            add_library(${target} MODULE "${input}")
        else()
            add_executable(${target} "${input}")
        endif()
        target_link_libraries(${target} PRIVATE "${runtime}" gt::libc m -l:libstdc++.so.6)
        target_link_options(${target} PRIVATE LINKER:--disable-new-dtags,--allow-shlib-undefined)
        set_target_properties(${target} PROPERTIES
            OUTPUT_NAME ${file} PREFIX "" SUFFIX "" LINKER_LANGUAGE C
            RUNTIME_OUTPUT_DIRECTORY "${output}/${version}"
            LIBRARY_OUTPUT_DIRECTORY "${output}/${version}")
        add_dependencies(${target} amd-input-${name})
        add_dependencies(amd-${name} ${target})
    endforeach()
endfunction()

gt_test_program(load_local SOURCES workloads/load_local.c)
compile_hip("${CMAKE_CURRENT_SOURCE_DIR}/workloads/kernels.hip" "${output}/kernels.hsaco"
            --offload-arch=gfx90a --cuda-device-only --no-gpu-bundle-output)
add_custom_target(amd-support ALL DEPENDS "${output}/kernels.hsaco")
add_dependencies(amd-support tests-fakekfd tests-load_local)
add_custom_target(amd-workloads)

# Any area of tests/ or bench/ may add workloads by these names.
file(GLOB workloads CONFIGURE_DEPENDS workloads/hip_*.hip workloads/hsa_*.c
     ../*/hip_*.hip ../*/hsa_*.c ../../bench/*/hip_*.hip ../../bench/*/hsa_*.c)
include_directories(workloads)
foreach(source ${workloads})
    get_filename_component(name "${source}" NAME_WE)
    add_custom_target(amd-${name})
    add_dependencies(amd-${name} amd-support)
    add_dependencies(amd-workloads amd-${name})
    if(name MATCHES ^hip_)
        set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
        compile_hip("${source}" "${object}" ${architectures})
        add_custom_target(amd-input-${name} DEPENDS "${object}")
        link_workload(${name} ${name} "${GT_HIP_LIBRARY}" "${object}")
        link_workload(${name} ${name}.so "${GT_HIP_LIBRARY}" "${object}")
    else()
        add_library(amd-input-${name} OBJECT "${source}")
        link_workload(${name} ${name} "${GT_HSA_LIBRARY}" $<TARGET_OBJECTS:amd-input-${name}>)
    endif()
endforeach()
