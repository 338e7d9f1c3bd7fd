# Not a test: bench/screen_survival.py runs it.
add_executable(screen_survival survival.c)
target_link_libraries(screen_survival PRIVATE test_support)
