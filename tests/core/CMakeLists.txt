gt_test_program(dump SOURCES dump.c LINK gt_tool)
gt_test_program(synthesize SOURCES synthesize.c LINK gt_tool)

# The recorder without any back end, linked into a program that plays one.
file(GLOB recorder CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/guest/*.c no_tools.c)
gt_test_program(emit SOURCES emit.c ${recorder} $<TARGET_OBJECTS:gt_common>)
gt_test_program(ring_stress SOURCES ring_stress.c ${recorder} LINK gt_tool)
target_link_options(tests-ring_stress PRIVATE -Wl,--wrap=mmap)

gt_test_program(damage SOURCES damage.c LINK gt_tool)
gt_test_program(clock SOURCES clock.c LINK gt_tool m)
gt_test_program(sanitized SOURCES sanitized.c)
target_compile_options(tests-sanitized PRIVATE -fsanitize=address)
target_link_options(tests-sanitized PRIVATE -fsanitize=address)
