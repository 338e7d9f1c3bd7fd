// A scratch folder that stands for /, for code that reads /proc and /sys.
#pragma once

int fake_root_make(void **state);
int fake_root_remove(void **state);

// A test whose `*state` is the path of an empty root.
#define FAKE_ROOT_TEST(test) cmocka_unit_test_setup_teardown(test, fake_root_make, fake_root_remove)

// Writes a file, and the folders above it.
void fake_root_put(const char *root, const char *name, const char *text);
