gt_guest_library(gt_services FOLDER lib/gputap
    SOURCES services.c ../support/demangle.c LINK gt::demangler)
set_target_properties(gt_services PROPERTIES OUTPUT_NAME gputap-services)
add_dependencies(gt_guest gt_services)
