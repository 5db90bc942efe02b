file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(gputap-adapter ${sources} ../../cli/cli.c)
target_link_libraries(gputap-adapter PRIVATE gt_tool)
set_target_properties(gputap-adapter PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec")
add_dependencies(gputap-adapter gt_guest gt_kokkos)
install(TARGETS gputap-adapter DESTINATION libexec COMPONENT runtime)

function(add_rocm_link link target)
    get_filename_component(folder ${GT_ROCM_FOLDER}/${link} DIRECTORY)
    file(RELATIVE_PATH relative_target /${folder} /${target})
    set(path "${PROJECT_BINARY_DIR}/${GT_ROCM_FOLDER}/${link}")
    file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
    file(CREATE_LINK ${relative_target} "${path}" SYMBOLIC)
    if(NOT SKBUILD)
        install(FILES "${path}" DESTINATION ${folder} COMPONENT runtime)
    elseif(link MATCHES "^bin/")
        # A wheel cannot hold links.
        file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/${link}"
             "#!/bin/bash\nexec -a \"$0\" \"$(dirname \"$0\")/${relative_target}\" \"$@\"\n")
        install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/${link}" DESTINATION ${folder} COMPONENT runtime)
    endif()
endfunction()

# A tool library is the guest under another name, so that it comes as early in the loader's order.
set(guest lib/libgputap.so.${PROJECT_VERSION_MAJOR})
add_rocm_link(bin/rocprofv3 libexec/gputap-adapter)
add_rocm_link(bin/rocprofv2 libexec/gputap-adapter)
add_rocm_link(lib/rocprofiler-sdk/librocprofiler-sdk-tool.so ${guest})
add_rocm_link(lib/roctracer/libroctracer_tool.so ${guest})
