if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
  return()
endif()

tritium_folder_sources(tritium_core)
target_compile_definitions(tritium_core PRIVATE TRITIUM_HAS_NEON)

# GCC's first scheduling pass hoists loads until the tiles no longer fit the registers.
set(neon $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
set_source_files_properties(floats.c layout.c neon.c TARGET_DIRECTORY tritium_core
                            PROPERTIES COMPILE_OPTIONS "${neon}")

# Only these files may use more than the baseline, and only the table leads to them.
set_source_files_properties(neondot.c TARGET_DIRECTORY tritium_core
                            PROPERTIES COMPILE_OPTIONS "${neon};-march=armv8.2-a+dotprod")
set_source_files_properties(i8mm.c TARGET_DIRECTORY tritium_core
                            PROPERTIES COMPILE_OPTIONS "${neon};-march=armv8.2-a+i8mm")
