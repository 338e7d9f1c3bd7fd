# Builds the example against an installed Tritium.
cmake_minimum_required(VERSION 3.22)
project(tritium_examples C)

find_package(tritium 0.1 REQUIRED)
add_executable(generate generate.c)
target_link_libraries(generate PRIVATE tritium::tritium)
