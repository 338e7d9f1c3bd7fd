# The accelerator's driver, and those of its ports that this build can have.

target_sources(tritium_core PRIVATE driver.c multiplier.c)

if(CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
  target_sources(tritium_core PRIVATE linux_port.c)
  target_compile_definitions(tritium_core PUBLIC TRITIUM_HAS_UIO)
endif()

if(has_verilator)
  add_subdirectory(sim)
endif()
