# The stand-ins for malloc rely on how ELF programs override their libraries' symbols.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

add_executable(test_faults)
tritium_folder_sources(test_faults)
target_link_libraries(test_faults PRIVATE test_support)
set_target_properties(test_faults PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME test_faults COMMAND test_faults)
