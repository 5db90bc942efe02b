gt_test_program(dump SOURCES dump.c LINK gt_tool)
gt_test_program(synthesize SOURCES synthesize.c LINK gt_tool)
