add_executable(text_driver driver.c)
target_link_libraries(text_driver PRIVATE tritium_core)
