gt_guest_library(gt_kokkos FOLDER ${GT_ROCM_FOLDER}/lib/rocprofiler-sdk SOURCES connector.c LINK gt_sdk_roctx)
set_target_properties(gt_kokkos PROPERTIES OUTPUT_NAME rocprofiler-sdk-tool-kokkosp)
set_property(TARGET gt_kokkos APPEND PROPERTY INSTALL_RPATH "$ORIGIN/..")
