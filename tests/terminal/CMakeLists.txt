add_executable(test_wrap test_wrap.c)
target_link_libraries(test_wrap PRIVATE test_support tritium_cli_frame)
set_target_properties(test_wrap PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME test_wrap COMMAND test_wrap)
