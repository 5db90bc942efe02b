# What guest and tool both contain.
gt_sources(sources base ring api)
add_library(gt_common OBJECT ${sources})

gt_sources(sources guest)
file(GLOB_RECURSE maps CONFIGURE_DEPENDS guest/*.map)
gt_guest_library(gt_guest FOLDER lib SOURCES ${sources} $<TARGET_OBJECTS:gt_common> MAP ${maps})
set_target_properties(gt_guest PROPERTIES OUTPUT_NAME gputap SOVERSION ${PROJECT_VERSION_MAJOR})

gt_sources(sources support trace collect counters analyze export)
add_library(gt_tool STATIC ${sources} $<TARGET_OBJECTS:gt_common>)
target_link_libraries(gt_tool PUBLIC
    gt::demangler gt::zstd gt::xxhash gt::json-c gt::sqlite3 gt::yaml gt::otf2 gt::dw gt::libc)

gt_sources(sources cli)
add_executable(gputap ${sources})
target_link_libraries(gputap PRIVATE gt_tool)
gt_search_path(gputap "$ORIGIN/../lib")
add_dependencies(gputap gt_guest)
install(TARGETS gputap DESTINATION bin COMPONENT runtime)

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    set(kinds man bash)
    set(pages share/man/man1/gputap.1 share/bash-completion/completions/gputap)
    foreach(kind page IN ZIP_LISTS kinds pages)
        get_filename_component(folder ${page} DIRECTORY)
        file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
        add_custom_command(OUTPUT "${PROJECT_BINARY_DIR}/${page}" DEPENDS gputap
            COMMAND gputap manual ${kind} > "${PROJECT_BINARY_DIR}/${page}")
        add_custom_target(manual-${kind} ALL DEPENDS "${PROJECT_BINARY_DIR}/${page}")
        install(FILES "${PROJECT_BINARY_DIR}/${page}" DESTINATION ${folder} COMPONENT runtime)
    endforeach()
endif()

gt_add_folders(* guest/* compat/*)
