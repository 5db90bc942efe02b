if(TARGET tests-api_cudart13)
    gt_program(call_costs FOLDER bench SOURCES calls.c LINK tests-api_cudart13)
endif()
