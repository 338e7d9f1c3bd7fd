pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC tritium_core PkgConfig::CMOCKA)
target_compile_definitions(test_support PUBLIC
  TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
  TEST_SHARED="${PROJECT_SOURCE_DIR}/../shared")
if(CMOCKA_VERSION VERSION_GREATER_EQUAL 2) # it deprecates assertions for ones that version 1 lacks
  target_compile_options(test_support PUBLIC -Wno-deprecated-declarations)
endif()

# Each unit/test_NAME.c is one cmocka program.
file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${units})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Suites that need more than that keep their own folder.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
