// The files that a conversion reads. They stay mapped until it ends, and are checked for changes
// before the output is published, so that it never mixes two versions of a model.
#pragma once

#include "model/integrity.h"

// Start from {0}.
typedef struct tri_inputs {
    bool catch_sigbus; // see tri_mapping_options
    struct tri_input *files;
    tri_watch *watch; // of a .trit input, which is mapped and owned by its model
} tri_inputs;

// `*mapping` lasts until the inputs are closed.
tritium_status tri_inputs_map(tri_inputs *inputs, const char *path, const tri_mapping **mapping,
                              tritium_error *error);

// As tri_file_read.
tritium_status tri_inputs_read(tri_inputs *inputs, const char *path, size_t limit,
                               tri_buffer *contents, tritium_error *error);

// Returns `status`, unless a file has changed since it was opened. The change is then the error,
// whether the work failed or succeeded.
tritium_status tri_inputs_confirm(const tri_inputs *inputs, tritium_status status,
                                  tritium_error *error);

void tri_inputs_close(tri_inputs *inputs);
