# Gives the benches in hw/sim their vectors.
add_executable(golden_vectors ${PROJECT_SOURCE_DIR}/hw/sim/golden.c)
target_link_libraries(golden_vectors PRIVATE tritium_core)
