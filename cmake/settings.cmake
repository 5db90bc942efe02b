# How everything is compiled and where it lands. The build tree has the layout of an installation.

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()
string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELWITHDEBINFO "${CMAKE_C_FLAGS_RELWITHDEBINFO}")

find_program(GT_CCACHE ccache)
if(GT_CCACHE AND NOT CMAKE_C_COMPILER_LAUNCHER)
    set(CMAKE_C_COMPILER_LAUNCHER "${GT_CCACHE}")
    set(CMAKE_CXX_COMPILER_LAUNCHER "${GT_CCACHE}")
endif()

# C23 where the compiler has it. The source stays within C11, which GCC 8 on long-lived clusters needs.
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include_directories(src include)
add_compile_definitions(_GNU_SOURCE GT_VERSION="${PROJECT_VERSION}${GT_VERSION_SUFFIX}")
add_compile_options(-Wall -Wextra $<$<BOOL:${GT_WERROR}>:-Werror>)
add_link_options(LINKER:--as-needed,--enable-new-dtags,--build-id)

if(GT_SANITIZE)
    add_compile_options(-fsanitize=${GT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1)
    add_link_options(-fsanitize=${GT_SANITIZE})
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# AMD's names stand apart, where they shadow nothing unless asked.
set(GT_ROCM_FOLDER lib/gputap/rocm)
foreach(folder bin lib include)
    file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${GT_ROCM_FOLDER}/${folder}")
endforeach()

# What we install for tests and benchmarks lies outside the build tree, shared by all checkouts.
if(DEFINED ENV{GPUTAP_CACHE})
    set(GT_CACHE "$ENV{GPUTAP_CACHE}")
else()
    set(GT_CACHE "$ENV{HOME}/.cache/gputap")
endif()
