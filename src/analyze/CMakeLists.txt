# What runs for every event gains a sixth from the further inlining and unswitching.
set_source_files_properties(stats.c sweep.c timeline.c TARGET_DIRECTORY gt_tool PROPERTIES
    COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
