# Each targets/NAME.c is the program fuzz/NAME: a libFuzzer one when the library is instrumented for
# that (see ./run), and otherwise a replay of given inputs and of seeded mutations of them.
add_library(fuzz_support OBJECT exercise.c fuzz.c mutate.c)
target_include_directories(fuzz_support PUBLIC ..)
target_link_libraries(fuzz_support PUBLIC tritium_core)
target_compile_definitions(fuzz_support PUBLIC TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
if(TRITIUM_SANITIZE MATCHES fuzzer-no-link)
  target_link_options(fuzz_support PUBLIC -fsanitize=fuzzer)
  set_source_files_properties(mutate.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
else()
  target_sources(fuzz_support PRIVATE replay.c)
endif()

add_custom_target(fuzzers)
set(of_the_server batch request)
file(GLOB sources CONFIGURE_DEPENDS targets/*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  if(name IN_LIST of_the_server AND NOT TRITIUM_SERVER)
    continue()
  endif()
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support
    "$<$<IN_LIST:${name},${of_the_server}>:tritium_server>")
  set_target_properties(fuzz_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
