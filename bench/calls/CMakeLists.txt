if(TARGET tests-api_cudart13)
    gt_program(calls FOLDER bench SOURCES calls.c LINK tests-api_cudart13)
endif()
