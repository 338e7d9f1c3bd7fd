# Sets `has_verilator`, and if that is true, gives the commands that build a model from hw/rtl.

set(has_verilator FALSE)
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

set(has_verilator TRUE)
set(unity_script ${CMAKE_CURRENT_LIST_DIR}/Unity.cmake)
set(context_header ${CMAKE_CURRENT_LIST_DIR}/context.h)
file(GLOB rtl CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/hw/rtl/*.sv)

set(cxx_warnings -Wall -Wextra -Wshadow)
if(TRITIUM_WERROR)
  list(APPEND cxx_warnings -Werror)
endif()

# Adds to `objects` a C++ file that may use the calling folder's model.
function(compile_cxx source)
  get_filename_component(name ${source} NAME_WE)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  file(GLOB headers *.h ../*.h)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${cxx} -DNDEBUG -fPIC -fvisibility=hidden
            -fvisibility-inlines-hidden -I${PROJECT_SOURCE_DIR}/src -isystem ${verilated}
            -isystem ${verilator_root}/include -isystem ${verilator_root}/include/vltstd ${ARGN}
            -c ${source} -o ${object}
    DEPENDS ${source} ${headers} ${context_header} ${verilated}/hot.cpp
    COMMENT "Building C++ object ${name}.o"
    VERBATIM)
  set(objects ${objects} ${object} PARENT_SCOPE)
endfunction()

# Makes the calling folder's model from a top level, with any further arguments for Verilator.
macro(verilate top)
  set(verilated ${CMAKE_CURRENT_BINARY_DIR}/verilated)
  file(GLOB settings *.vlt)
  add_custom_command(
    OUTPUT ${verilated}/hot.cpp ${verilated}/cold.cpp
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${verilated}
    COMMAND ${verilator} --cc -O3 --x-assign fast --x-initial fast -Wno-fatal --Mdir ${verilated}
            --top-module ${top} ${ARGN} ${settings} ${rtl}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${verilated} -P ${unity_script}
    DEPENDS ${rtl} ${settings} ${verilator} ${unity_script}
    COMMENT "Verilating ${top}"
    VERBATIM)
  set(objects)
  compile_cxx(${verilated}/hot.cpp -O2 -w)
  compile_cxx(${verilated}/cold.cpp -O0 -w)
endmacro()

# Puts `objects` in the library, by way of a target of this name.
function(link_cxx_objects target)
  add_custom_target(${target} DEPENDS ${objects})
  add_dependencies(tritium_core ${target})
  target_sources(tritium_core PRIVATE ${objects})
endfunction()
