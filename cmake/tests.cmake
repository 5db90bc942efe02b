# Makes each pytest case a ctest entry. The cases are listed when ctest starts, so a new test needs
# no new configuration.

find_program(GT_TEST_PYTHON python3 HINTS "${GT_CACHE}/venv/bin" REQUIRED)
configure_file(cmake/list-tests.cmake.in list-tests.cmake @ONLY)
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES "${PROJECT_BINARY_DIR}/list-tests.cmake")

# A program that was built without AddressSanitizer needs its runtime to load a guest built with it.
set(asan_runtime "")
if(GT_SANITIZE MATCHES address)
    execute_process(COMMAND "${CMAKE_C_COMPILER}" -print-file-name=libasan.so
                    OUTPUT_VARIABLE asan_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
file(WRITE "${PROJECT_BINARY_DIR}/tests/asan-runtime" "${asan_runtime}")
