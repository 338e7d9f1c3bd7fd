# The simulated hardware core: hw/rtl through Verilator, behind core.h.

if(NOT TRITIUM_RTL OR (TRITIUM_RTL STREQUAL "AUTO" AND CMAKE_CROSSCOMPILING))
  return()
endif()

# Not cached, so that each configuration sees whether Verilator is installed now.
find_program(verilator verilator NO_CACHE)
set(verilator_version 0)
if(verilator)
  execute_process(COMMAND ${verilator} --version OUTPUT_VARIABLE verilator_version)
  string(REGEX MATCH "[0-9]+\\.[0-9]+" verilator_version "${verilator_version}")
endif()
if(NOT verilator_version VERSION_GREATER_EQUAL 5.006)
  if(NOT TRITIUM_RTL STREQUAL "AUTO")
    message(FATAL_ERROR "TRITIUM_RTL needs Verilator 5.006 or later: apt-get install verilator")
  endif()
  message(STATUS "Leaving out the rtl backend, which needs Verilator 5.006 or later")
  return()
endif()
execute_process(COMMAND ${verilator} --getenv VERILATOR_ROOT OUTPUT_VARIABLE verilator_root
                OUTPUT_STRIP_TRAILING_WHITESPACE)

# The C compiler's driver compiles the C++. Enabling the language instead would have to be done for
# the whole project, and would turn every program that links the library into a C++ one.
separate_arguments(rest_of_cc NATIVE_COMMAND "${CMAKE_C_COMPILER_ARG1}") # as in CC="ccache gcc"
set(cxx ${CMAKE_C_COMPILER} ${rest_of_cc} -x c++ -std=c++17)

# Verilator can be installed without a C++ compiler, which must not break a default build.
set(trial ${CMAKE_CURRENT_BINARY_DIR}/trial.cpp)
file(WRITE ${trial} "#include <new>\n")
execute_process(COMMAND ${cxx} -fsyntax-only ${trial} RESULT_VARIABLE failed ERROR_VARIABLE problem)
if(failed)
  if(NOT TRITIUM_RTL STREQUAL "AUTO")
    message(FATAL_ERROR "TRITIUM_RTL needs a C compiler that also takes C++17: ${problem}")
  endif()
  message(STATUS "Leaving out the rtl backend, which needs C++17: ${problem}")
  return()
endif()

set(max_cols 8192)
set(verilated ${CMAKE_CURRENT_BINARY_DIR}/verilated)
file(GLOB rtl CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/hw/rtl/*.sv)
add_custom_command(
  OUTPUT ${verilated}/model.cpp
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${verilated}
  COMMAND ${verilator} --cc -O3 --x-assign fast --x-initial fast -Wno-fatal --Mdir ${verilated}
          --top-module trit_matvec -GMAX_COLS=${max_cols} ${rtl}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${verilated} -P ${CMAKE_CURRENT_SOURCE_DIR}/Unity.cmake
  DEPENDS ${rtl} ${verilator} Unity.cmake
  COMMENT "Verilating trit_matvec"
  VERBATIM)

set(objects)
function(compile_cxx source optimisation)
  get_filename_component(name ${source} NAME_WE)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${cxx} ${optimisation} -DNDEBUG -fPIC -fvisibility=hidden
            -fvisibility-inlines-hidden -DTRI_RTL_MAX_COLS=${max_cols} -I${PROJECT_SOURCE_DIR}/src
            -isystem ${verilated} -isystem ${verilator_root}/include
            -isystem ${verilator_root}/include/vltstd ${ARGN} -c ${source} -o ${object}
    DEPENDS ${source} core.h ${verilated}/model.cpp
    COMMENT "Building C++ object ${name}.o"
    VERBATIM)
  set(objects ${objects} ${object} PARENT_SCOPE)
endfunction()

set(warnings -Wall -Wextra -Wshadow)
if(TRITIUM_WERROR)
  list(APPEND warnings -Werror)
endif()
compile_cxx(${CMAKE_CURRENT_SOURCE_DIR}/core.cpp -O2 ${warnings})
compile_cxx(${verilated}/model.cpp -O2 -w)
compile_cxx(${CMAKE_CURRENT_SOURCE_DIR}/runtime.cpp -O0 -w) # large, and almost never run

add_custom_target(tritium_rtl_objects DEPENDS ${objects})
add_dependencies(tritium_core tritium_rtl_objects)
target_sources(tritium_core PRIVATE multiplier.c ${objects})
target_compile_definitions(tritium_core PUBLIC TRITIUM_HAS_RTL TRI_RTL_MAX_COLS=${max_cols})
target_link_libraries(tritium_core PUBLIC $<IF:$<PLATFORM_ID:Darwin>,c++,stdc++>)
