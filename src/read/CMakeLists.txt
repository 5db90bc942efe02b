gt_guest_library(gt_read FOLDER lib SOURCES read.c LINK gt_tool)
set_target_properties(gt_read PROPERTIES OUTPUT_NAME gputap-read SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_options(gt_read PRIVATE LINKER:--gc-sections,--exclude-libs,ALL)

# With the headers there, clients can use the build tree as they would an installation.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include/gputap" "${PROJECT_BINARY_DIR}/include/gputap"
     SYMBOLIC)
gt_client_package(gputap VERSION ${PROJECT_VERSION} TARGETS gt_guest gt_read)
