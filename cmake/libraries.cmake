# The libraries that we link, each as a target gt::NAME.

find_package(Threads REQUIRED)
add_library(gt::libc INTERFACE IMPORTED)
target_link_libraries(gt::libc INTERFACE Threads::Threads ${CMAKE_DL_LIBS} rt)

# gt_find_library(NAME HEADER h LIBRARIES name... [FEATURE text])
# With FEATURE the library is optional: GT_HAVE_NAME is 1 or 0, in CMake and in C.
function(gt_find_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;FEATURE" LIBRARIES)
    string(MAKE_C_IDENTIFIER "${name}" id)
    string(TOUPPER "${id}" id)
    set(library GT_${id}_LIBRARY)
    if(GT_STATIC)
        set(library GT_${id}_ARCHIVE)
        set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
    endif()
    find_path(GT_${id}_INCLUDE ${arg_HEADER})
    find_library(${library} NAMES ${arg_LIBRARIES})

    add_library(gt::${name} INTERFACE IMPORTED)
    set(found 0)
    if(GT_${id}_INCLUDE AND ${library})
        set(found 1)
        target_include_directories(gt::${name} INTERFACE "${GT_${id}_INCLUDE}")
        target_link_libraries(gt::${name} INTERFACE "${${library}}" m)
    elseif(arg_FEATURE)
        message(STATUS "${name} was not found: building without ${arg_FEATURE}")
    else()
        message(FATAL_ERROR "gputap needs the development files of ${name}. "
                            "On Debian and Ubuntu, `make deps` installs them.")
    endif()
    set(GT_HAVE_${id} ${found} PARENT_SCOPE)
    add_compile_definitions(GT_HAVE_${id}=${found})
endfunction()

gt_find_library(zstd HEADER zstd.h LIBRARIES zstd)
gt_find_library(xxhash HEADER xxhash.h LIBRARIES xxhash)
gt_find_library(json-c HEADER json-c/json.h LIBRARIES json-c)
gt_find_library(sqlite3 HEADER sqlite3.h LIBRARIES sqlite3 FEATURE "the rocpd format")
gt_find_library(yaml HEADER yaml.h LIBRARIES yaml FEATURE "YAML input")
gt_find_library(otf2 HEADER otf2/otf2.h LIBRARIES otf2 open-trace-format2 FEATURE "the OTF2 format")
gt_find_library(dw HEADER elfutils/libdwfl.h LIBRARIES dw FEATURE "names and lines for --stacks")
if(GT_HAVE_DW AND GT_STATIC)
    target_link_libraries(gt::dw INTERFACE -l:libelf.a -l:libz.a -l:liblzma.a -l:libbz2.a gt::zstd)
endif()

# LLVM's demangler is __cxa_demangle in libc++abi. It is linked statically and not exported, so the
# function of that name in a program's libstdc++ neither displaces it nor is displaced.
file(GLOB llvm_folders /usr/lib/llvm-*/lib)
list(SORT llvm_folders COMPARE NATURAL ORDER DESCENDING)
find_library(GT_DEMANGLER_ARCHIVE libc++abi.a HINTS ${llvm_folders})
if(NOT GT_DEMANGLER_ARCHIVE)
    message(FATAL_ERROR "gputap needs LLVM's libc++abi.a for its demangler. On Debian and Ubuntu, "
                        "`make deps` installs it; elsewhere set GT_DEMANGLER_ARCHIVE.")
endif()
add_library(gt::demangler INTERFACE IMPORTED)
target_link_libraries(gt::demangler INTERFACE "${GT_DEMANGLER_ARCHIVE}" gt::libc)
target_link_options(gt::demangler INTERFACE -static-libgcc LINKER:--exclude-libs,libc++abi.a)
