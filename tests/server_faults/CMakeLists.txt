if(NOT TRITIUM_SERVER OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

add_executable(test_server_faults test_server_faults.c ../faults/ledger.c ../faults/sweep.c)
target_link_libraries(test_server_faults PRIVATE test_support tritium_server)
set_target_properties(test_server_faults PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME test_server_faults COMMAND test_server_faults)
