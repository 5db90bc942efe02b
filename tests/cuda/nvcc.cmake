find_program(GT_NVCC nvcc HINTS "$ENV{CUDA_HOME}/bin" /usr/local/cuda/bin)

# gt_nvcc(OUTPUT SOURCE option...). The driver compiles the PTX for whatever GPU there is.
function(gt_nvcc output source)
    get_filename_component(folder "${output}" DIRECTORY)
    get_filename_component(toolkit "${GT_NVCC}/../.." ABSOLUTE)
    file(MAKE_DIRECTORY "${folder}")
    add_custom_command(OUTPUT "${output}" DEPENDS "${source}"
        COMMAND "${GT_NVCC}" -O2 -arch=compute_75 ${ARGN} "${CMAKE_CURRENT_SOURCE_DIR}/${source}"
                -o "${output}" "-L${toolkit}/lib64/stubs" "-L${toolkit}/extras/CUPTI/lib64"
                "-I${toolkit}/extras/CUPTI/include" -Xlinker
                "-rpath=${toolkit}/lib64:${toolkit}/extras/CUPTI/lib64"
        VERBATIM)
endfunction()
