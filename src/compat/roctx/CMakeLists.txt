gt_guest_library(gt_roctx64 FOLDER ${GT_ROCM_FOLDER}/lib SOURCES roctx64.c MAP roctx64.map)
set_target_properties(gt_roctx64 PROPERTIES OUTPUT_NAME roctx64 SOVERSION 4)
target_include_directories(gt_roctx64 PUBLIC include)

gt_guest_library(gt_sdk_roctx FOLDER ${GT_ROCM_FOLDER}/lib SOURCES sdk_roctx.c)
set_target_properties(gt_sdk_roctx PROPERTIES OUTPUT_NAME rocprofiler-sdk-roctx SOVERSION 1)
target_include_directories(gt_sdk_roctx PUBLIC include)

gt_client_package(rocprofiler-sdk-roctx VERSION 1.0.0 FOLDER ${GT_ROCM_FOLDER} TARGETS gt_sdk_roctx)

file(GLOB_RECURSE headers RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS include/*.h)
foreach(header ${headers})
    configure_file(${header} "${PROJECT_BINARY_DIR}/${GT_ROCM_FOLDER}/${header}" COPYONLY)
endforeach()
install(DIRECTORY include DESTINATION ${GT_ROCM_FOLDER} COMPONENT development)
