if(NOT TRITIUM_SERVER OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

add_executable(test_costly_masks test_costly_masks.c)
target_link_libraries(test_costly_masks PRIVATE test_support tritium_server)
target_link_options(test_costly_masks PRIVATE
  LINKER:--wrap=tri_now,--wrap=tritium_step,--wrap=tri_grammar_mask)
set_target_properties(test_costly_masks PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME test_costly_masks COMMAND test_costly_masks)
