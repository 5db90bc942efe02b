gt_program(bare_intercept FOLDER bench SHARED SOURCES bare_intercept.c)
