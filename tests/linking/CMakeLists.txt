gt_test_program(demangle SOURCES demangle.c LINK gt::demangler)
