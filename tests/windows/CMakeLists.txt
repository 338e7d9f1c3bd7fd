if(NOT WIN32)
  return()
endif()

add_executable(test_fma test_fma.c)
target_link_libraries(test_fma PRIVATE test_support)
target_compile_options(test_fma PRIVATE -fno-builtin)

# The example, as a user of the DLL would build it.
add_executable(generate ${PROJECT_SOURCE_DIR}/examples/generate.c)
target_include_directories(generate PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(generate PRIVATE tritium_shared)
