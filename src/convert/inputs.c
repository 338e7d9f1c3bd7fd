#include "convert/inputs.h"

#include <stdlib.h>

#include "base/memory.h"

// It is examined by its path, because a model may have more files than a process may keep open.
typedef struct tri_input {
    struct tri_input *next;
    tri_mapping mapping;
    tri_file_info before;
    char path[];
} tri_input;

tritium_status tri_inputs_map(tri_inputs *inputs, const char *path, const tri_mapping **mapping,
                              tritium_error *error) {
    const size_t size = strlen(path) + 1;
    tri_input *file = tri_alloc(1, sizeof *file + size);
    if (!file) return TRI_NO_MEMORY(error, path);
    memcpy(file->path, path, size);
    file->before = tri_file_stat(path);
    file->next = inputs->files;
    inputs->files = file;
    *mapping = &file->mapping;
    const tri_mapping_options options = {.catch_sigbus = inputs->catch_sigbus};
    return tri_mapping_open_with(path, options, &file->mapping, error);
}

tritium_status tri_inputs_read(tri_inputs *inputs, const char *path, size_t limit,
                               tri_buffer *contents, tritium_error *error) {
    const tri_mapping *mapping;
    TRI_TRY(tri_inputs_map(inputs, path, &mapping, error));
    TRI_TRY(tri_mapping_copy(mapping, path, limit, contents, error));
    tri_mapping_release(mapping->data, mapping->size);
    return TRITIUM_OK;
}

tritium_status tri_inputs_confirm(const tri_inputs *inputs, tritium_status status,
                                  tritium_error *error) {
    for (const tri_input *file = inputs->files; file; file = file->next)
        if (tri_mapping_has_faulted(&file->mapping) ||
            !tri_file_info_equal(file->before, tri_file_stat(file->path)))
            return tri_file_changed(file->path, error);
    return tri_watch_confirm(inputs->watch, status, error);
}

void tri_inputs_close(tri_inputs *inputs) {
    while (inputs->files) {
        tri_input *file = inputs->files;
        inputs->files = file->next;
        tri_mapping_close(&file->mapping);
        free(file);
    }
}
