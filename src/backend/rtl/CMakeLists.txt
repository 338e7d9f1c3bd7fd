# The simulated hardware core: hw/rtl through Verilator, behind core.h.

if(NOT has_verilator)
  return()
endif()

set(max_cols 8192)
verilate(trit_core -GMAX_COLS=${max_cols})
compile_cxx(${CMAKE_CURRENT_SOURCE_DIR}/core.cpp -O2 ${cxx_warnings} -DTRI_RTL_MAX_COLS=${max_cols})
compile_cxx(${CMAKE_CURRENT_SOURCE_DIR}/runtime.cpp -O0 -w) # large, and almost never run
link_cxx_objects(tritium_rtl_objects)

target_sources(tritium_core PRIVATE multiplier.c)
target_compile_definitions(tritium_core PUBLIC TRITIUM_HAS_RTL TRI_RTL_MAX_COLS=${max_cols})
target_link_libraries(tritium_core PUBLIC $<IF:$<PLATFORM_ID:Darwin>,c++,stdc++>)
