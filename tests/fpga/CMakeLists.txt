# The accelerator's driver and its ports. Each test needs the Verilated accelerator.
if(NOT TARGET tritium_fpga_objects OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

foreach(name test_fpga_driver test_fpga_linux)
  add_executable(${name} ${name}.c rig.c)
  target_link_libraries(${name} PRIVATE test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# These calls are where the test stands in for the kernel.
target_link_options(test_fpga_linux PRIVATE
  LINKER:--wrap=poll LINKER:--wrap=read LINKER:--wrap=write LINKER:--wrap=pwrite)
