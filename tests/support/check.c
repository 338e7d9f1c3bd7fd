#include "support/check.h"

#include <stdlib.h>
#include <string.h>

#include "kernel/kernel.h"

tritium_error test_error;

void check_failed(const char *file, int line, const char *expected) {
    print_error("expected \"%s\"; the last error was %d, \"%s\"\n", expected, test_error.status,
                test_error.message);
    _fail(file, line);
    abort();
}

bool check_error_says(const char *phrase) {
    return strstr(test_error.message, phrase) != NULL;
}

bool kernel_runs(const char *name) {
    const tri_kernels *found;
    return tri_kernels_find(name, &found, NULL) == TRITIUM_OK;
}
