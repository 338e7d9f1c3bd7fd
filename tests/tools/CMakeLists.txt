# Programs that tests and measurements run, and that are not tests themselves.

add_executable(text_driver text_driver.c)
target_link_libraries(text_driver PRIVATE tritium_core)

# For bench/screen_survival.py.
add_executable(screen_survival screen_survival.c)
target_link_libraries(screen_survival PRIVATE test_support)

# For the benches in hw/sim.
add_executable(golden_vectors ${PROJECT_SOURCE_DIR}/hw/sim/golden.c)
target_link_libraries(golden_vectors PRIVATE tritium_core)

# For counting instructions in full/aarch64.sh.
add_executable(one_product EXCLUDE_FROM_ALL one_product.c)
target_link_libraries(one_product PRIVATE tritium_core)
set_target_properties(one_product PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
