gt_guest_library(gt_python FOLDER lib/gputap SOURCES columns.c LINK gt_tool)
set_target_properties(gt_python PROPERTIES OUTPUT_NAME gputap-python)
target_link_options(gt_python PRIVATE LINKER:--gc-sections,--exclude-libs,ALL)

# The package lies inside the tree, where it finds the libraries. In a wheel the tree lies inside it.
file(GLOB modules CONFIGURE_DEPENDS ../../python/gputap/*.py ../../python/gputap/py.typed)
set(folder lib/gputap/python/gputap)
foreach(module ${modules})
    get_filename_component(name "${module}" NAME)
    configure_file("${module}" "${PROJECT_BINARY_DIR}/${folder}/${name}" COPYONLY)
endforeach()
if(NOT SKBUILD)
    install(FILES ${modules} DESTINATION ${folder} COMPONENT runtime)
endif()
