gt_test_program(dump SOURCES dump.c LINK gt_tool)
gt_test_program(synthesize SOURCES synthesize.c LINK gt_tool)

# The recorder without any back end, linked into a program that plays one.
file(GLOB recorder CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/guest/*.c)
gt_test_program(emit SOURCES emit.c ${recorder} $<TARGET_OBJECTS:gt_common>)
