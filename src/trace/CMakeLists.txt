# The loops over columns gain most from being vectorised, which GCC does little of at -O2.
set_source_files_properties(columns.c TARGET_DIRECTORY gt_tool PROPERTIES
    COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
