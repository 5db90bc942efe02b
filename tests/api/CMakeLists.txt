gt_test_program(api_tables SOURCES tables.c LINK gt_tool)
gt_test_program(api_print SOURCES print.c LINK gt_tool)
gt_test_program(api_hip_positions SOURCES positions_in_hip.c LINK gt_tool)

# A back end of the tests' own, in a program that holds the recorder and the wrapper.
gt_sources(guest ${PROJECT_SOURCE_DIR}/src/guest)
list(FILTER guest INCLUDE REGEX "/src/guest/(calls/)?[^/]*$")
gt_test_program(api_hip SHARED SOURCES mock_hip.c)
gt_test_program(api_patching SOURCES patching.c ../core/no_tools.c ${guest} $<TARGET_OBJECTS:gt_common>
                LINK tests-api_hip)
gt_version_script(tests-api_patching ${PROJECT_SOURCE_DIR}/src/guest/calls/versions.map)

foreach(vendor nccl rccl)
    gt_test_program(api_${vendor} SHARED SOURCES mock_nccl.c)
    gt_test_program(api_${vendor}_user SOURCES nccl_user.c LINK tests-api_${vendor})
endforeach()
gt_test_program(api_lookup SOURCES lookup.c)

foreach(major 12 13)
    set(headers "${GT_CACHE}/cuda-${major}/include")
    if(NOT EXISTS "${headers}")
        continue()
    endif()
    set(runtime tests-api_cudart${major})
    gt_test_program(api_cudart${major} SHARED SOURCES mock_cudart.c)
    target_include_directories(${runtime} SYSTEM PUBLIC "${headers}")
    gt_version_script(${runtime} cudart${major}.map)
    gt_test_program(api_cuda_user${major} SHARED SOURCES cuda_user.c LINK ${runtime})
endforeach()
