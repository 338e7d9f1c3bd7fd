if(NOT TARGET tritium_cuda_image)
  add_test(NAME cuda COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: this build has no CUDA backend")
  set_tests_properties(cuda PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
  return()
endif()

# In a folder of its own, so that only LD_LIBRARY_PATH makes a program take it for the driver.
set(stand_in_folder ${CMAKE_CURRENT_BINARY_DIR}/stand-in)
add_library(cuda_stand_in SHARED stand_in/driver.c stand_in/grid.c stand_in/kernels.c
            stand_in/memory.c)
target_include_directories(cuda_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cuda_stand_in SYSTEM PRIVATE ${TRITIUM_CUDA_INCLUDE})
target_link_libraries(cuda_stand_in PRIVATE m Threads::Threads)
# Fibers jump between stacks, which a fortified longjmp forbids.
target_compile_options(cuda_stand_in PRIVATE -march=native -fno-strict-aliasing -U_FORTIFY_SOURCE)
set_source_files_properties(stand_in/kernels.c PROPERTIES
  COMPILE_OPTIONS "-fsanitize=alignment;-fsanitize-undefined-trap-on-error")
set_source_files_properties(stand_in/driver.c PROPERTIES COMPILE_OPTIONS -fvisibility=default)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${stand_in_folder})

add_library(cuda_support STATIC twins.c)
target_link_libraries(cuda_support PUBLIC exact_support)
foreach(name test_cuda_products test_cuda_models test_cuda_stand_in cuda_bandwidth)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE cuda_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

target_link_libraries(test_cuda_stand_in PRIVATE cuda_stand_in)
add_test(NAME test_cuda_stand_in COMMAND test_cuda_stand_in)
foreach(name test_cuda_products test_cuda_models)
  add_dependencies(${name} cuda_stand_in)
  add_test(NAME ${name}_emulated COMMAND ${name})
  set_tests_properties(${name}_emulated PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${stand_in_folder})
endforeach()

# A header that the preprocessor takes and the compiler refuses, as with a newer C library's math.h.
set(clash ${CMAKE_CURRENT_BINARY_DIR}/clash.h)
file(WRITE ${clash} "int clashing(); float clashing();\n")
add_test(NAME cuda_unusable_toolkit_is_left_out
  COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B unusable-toolkit -G ${CMAKE_GENERATOR}
          -UTRITIUM_NVCC_WORKS -DTRITIUM_NVCC=${TRITIUM_NVCC} -DTRITIUM_NVCC_FLAGS=--pre-include=${clash}
          -DTRITIUM_HUB=OFF -DTRITIUM_SERVER=OFF -DTRITIUM_CHAT=OFF -DTRITIUM_RTL=OFF)
set_tests_properties(cuda_unusable_toolkit_is_left_out PROPERTIES
  PASS_REGULAR_EXPRESSION "without the CUDA backend: .*clashing.*Generating done")
