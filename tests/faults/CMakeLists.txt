# The stand-ins for malloc rely on how ELF programs override their libraries' symbols.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

foreach(name test_faults test_cache_faults)
  add_executable(${name} ${name}.c ledger.c sweep.c)
  target_link_libraries(${name} PRIVATE exact_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
