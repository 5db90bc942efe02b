gt_test_program(export_with SOURCES export_with.c LINK gt_tool)
