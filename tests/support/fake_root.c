#include "support/fake_root.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/entropy.h"
#include "os/file.h"
#include "os/path.h"
#include "support/check.h"

int fake_root_make(void **state) {
    static char root[32];
    snprintf(root, sizeof root, "root-%" PRIx64, tri_entropy());
    *state = root;
    return tri_folder_make(root, NULL) == TRITIUM_OK ? 0 : -1;
}

int fake_root_remove(void **state) {
    return tri_file_remove(*state, NULL) == TRITIUM_OK ? 0 : -1;
}

void fake_root_put(const char *root, const char *name, const char *text) {
    char *path = tri_path_join(root, name);
    char *folder = tri_path_parent(path);
    assert_ok(tri_folder_make(folder, &test_error));
    assert_ok(tri_file_write(path, text, strlen(text), &test_error));
    free(folder);
    free(path);
}
