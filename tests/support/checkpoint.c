#include "support/checkpoint.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/check.h"

tritium_model *open_checkpoint(const char *path) {
    char file[] = "/tmp/tritium-test-XXXXXX";
    assert_int_equal(close(mkstemp(file)), 0);
    tritium_model *model = NULL;
    tritium_status status = tritium_convert(path, file, NULL, &test_error);
    if (status == TRITIUM_OK) status = tritium_model_open(file, NULL, &model, &test_error);
    remove(file);
    assert_ok(status);
    return model;
}
