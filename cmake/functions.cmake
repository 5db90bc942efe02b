# What the folders' own CMakeLists.txt files call. See docs/development.md.

# Sets RESULT to the C and assembly files in and below the folders.
function(gt_sources result)
    list(TRANSFORM ARGN APPEND "/*.[cS]" OUTPUT_VARIABLE patterns)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${patterns})
    set(${result} ${files} PARENT_SCOPE)
endfunction()

# Adds each folder that matches a pattern and has a CMakeLists.txt.
function(gt_add_folders)
    foreach(pattern ${ARGN})
        file(GLOB lists CONFIGURE_DEPENDS "${pattern}/CMakeLists.txt")
        foreach(list ${lists})
            get_filename_component(folder "${list}" DIRECTORY)
            add_subdirectory("${folder}")
        endforeach()
    endforeach()
endfunction()

# Links TARGET with one version script, made of the given files.
function(gt_version_script target)
    if(NOT ARGN)
        return()
    endif()
    set(text "")
    foreach(fragment ${ARGN})
        get_filename_component(fragment "${fragment}" ABSOLUTE)
        file(READ "${fragment}" part)
        string(APPEND text "${part}\n")
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${fragment}")
    endforeach()
    set(script "${CMAKE_CURRENT_BINARY_DIR}/${target}.map")
    file(GENERATE OUTPUT "${script}" CONTENT "${text}")
    target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()

# Gives what we install its final search path at once. CMake would otherwise pad the path with empty
# entries, which the loader takes for the current folder.
function(gt_search_path target path)
    set_target_properties(${target} PROPERTIES
        INSTALL_RPATH "${path}" BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# gt_guest_library(TARGET FOLDER f SOURCES file... [LINK library...] [MAP file...] [OPENED])
# A library that traced programs load: never unloaded, no undefined symbols. FOLDER is relative to
# the build tree and to the installation. OPENED says that programs dlopen it without its version.
function(gt_guest_library target)
    cmake_parse_arguments(PARSE_ARGV 1 arg OPENED FOLDER "SOURCES;LINK;MAP")
    add_library(${target} SHARED ${arg_SOURCES})
    target_link_libraries(${target} PRIVATE ${arg_LINK} gt::libc)
    target_link_options(${target} PRIVATE LINKER:-z,nodelete,-z,defs,-z,noexecstack)
    gt_version_script(${target} ${arg_MAP})
    file(RELATIVE_PATH to_lib "/${arg_FOLDER}" /lib)
    set_target_properties(${target} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${arg_FOLDER}")
    gt_search_path(${target} "$ORIGIN;$ORIGIN/${to_lib}")
    set(link_component development)
    if(arg_OPENED)
        set(link_component runtime)
    endif()
    install(TARGETS ${target} LIBRARY DESTINATION ${arg_FOLDER}
            COMPONENT runtime NAMELINK_COMPONENT ${link_component})
endfunction()

# gt_program(NAME FOLDER f SOURCES file... [LINK library...] [SHARED])
# A program, or with SHARED a library, for tests, benchmarks or samples: FOLDER/NAME or
# FOLDER/libNAME.so in the build tree. Its target is FOLDER-NAME, and its symbols are visible.
function(gt_program name)
    cmake_parse_arguments(PARSE_ARGV 1 arg SHARED FOLDER "SOURCES;LINK")
    set(target ${arg_FOLDER}-${name})
    if(arg_SHARED)
        add_library(${target} SHARED ${arg_SOURCES})
    else()
        add_executable(${target} ${arg_SOURCES})
    endif()
    target_link_libraries(${target} PRIVATE ${arg_LINK} gt::libc m)
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${name}
        C_VISIBILITY_PRESET default
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${arg_FOLDER}"
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${arg_FOLDER}")
endfunction()

function(gt_test_program name)
    gt_program(${name} FOLDER tests ${ARGN})
endfunction()

# gt_client_package(NAME VERSION v [FOLDER f] TARGETS library... [INCLUDES folder...])
# Lets clients find libraries in FOLDER/lib: as NAME::LIBRARY from find_package(NAME), and as
# LIBRARY from pkg-config. INCLUDES are relative to FOLDER, and add to its include.
function(gt_client_package name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "VERSION;FOLDER" "TARGETS;INCLUDES")
    set(templates "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    cmake_path(APPEND arg_FOLDER lib OUTPUT_VARIABLE lib)
    set(made "${PROJECT_BINARY_DIR}/${lib}")
    foreach(folder include ${arg_INCLUDES})
        string(APPEND includes " \"\${${name}_PREFIX}/${folder}\"")
        string(APPEND flags " -I\${prefix}/${folder}")
    endforeach()
    foreach(target ${arg_TARGETS})
        get_target_property(library ${target} OUTPUT_NAME)
        get_target_property(major ${target} SOVERSION)
        add_library(${name}::${library} ALIAS ${target})
        string(APPEND files " lib${library}.so.${major}")
        configure_file("${templates}/package.pc.in" "${made}/pkgconfig/${library}.pc" @ONLY)
        install(FILES "${made}/pkgconfig/${library}.pc" DESTINATION ${lib}/pkgconfig
                COMPONENT development)
    endforeach()
    set(config "${made}/cmake/${name}/${name}-config")
    configure_file("${templates}/package-config.cmake.in" "${config}.cmake" @ONLY)
    include(CMakePackageConfigHelpers)
    write_basic_package_version_file("${config}-version.cmake" VERSION ${arg_VERSION}
                                     COMPATIBILITY SameMajorVersion)
    install(DIRECTORY "${made}/cmake/${name}" DESTINATION ${lib}/cmake COMPONENT development)
endfunction()
