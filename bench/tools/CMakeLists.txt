gt_program(counting_tool FOLDER bench SHARED SOURCES counting_tool.c LINK gt_guest)
gt_program(counting_roctracer FOLDER bench SHARED SOURCES counting_roctracer.c LINK gt_roctracer)
gt_program(read_all FOLDER bench SOURCES read_all.c LINK gt_read)
