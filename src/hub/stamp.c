#include "hub/stamp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/size.h"
#include "base/string.h"
#include "hub/gguf_files.h"
#include "os/file.h"
#include "os/mapping.h"
#include "os/path.h"

enum { MAX_DEPTH = 3, SAMPLES = 64, SAMPLE_BYTES = 64 << 10 };

tri_stamp tri_stamp_bytes(const void *bytes, size_t size) {
    tri_stamp stamp;
    snprintf(stamp.text, sizeof stamp.text, "%016llx",
             (unsigned long long)XXH3_64bits(bytes, size));
    return stamp;
}

static bool is_model_file(const char *name) {
    return tri_ends_with(name, ".json") || tri_ends_with(name, ".safetensors") ||
           tri_ends_with(name, ".jinja") || tri_ends_with(name, ".model") ||
           strcmp(name, "merges.txt") == 0 || tri_is_gguf_name(name);
}

// Times can be kept or zeroed by a copy, so the content counts too: all of a small file, and evenly
// spaced samples of a large one.
static uint64_t sample_content(const tri_mapping *file) {
    const size_t stride = tri_max(file->size / SAMPLES, SAMPLE_BYTES);
    uint64_t hash = 0;
    for (size_t at = 0; at < file->size; at += stride)
        hash = XXH3_64bits_withSeed(file->data + at, tri_min(file->size - at, SAMPLE_BYTES), hash);
    return hash;
}

// A file that cannot be read is stamped as empty: the converter reports it if it matters.
static void describe_file(const char *path, tri_file_info info, tri_buffer *state) {
    tri_mapping file;
    (void)tri_mapping_open_with(path, (tri_mapping_options){.catch_sigbus = true}, &file, NULL);
    tri_buffer_printf(state, "%s %llu %lld %llx\n", tri_path_name(path),
                      (unsigned long long)info.size, (long long)info.modified_ns,
                      (unsigned long long)sample_content(&file));
    tri_mapping_close(&file);
}

// A file, or all the parts of a split GGUF.
static void describe_parts(const char *path, tri_buffer *state) {
    describe_file(path, tri_file_stat(path), state);
    for (unsigned i = 1; i <= tri_gguf_part_count(path); i++) {
        if (i == tri_gguf_part_number(path)) continue;
        char *part = tri_gguf_part_name(path, i);
        const tri_file_info info = part ? tri_file_stat(part) : (tri_file_info){0};
        if (!part) state->failed = true;
        if (info.kind == TRI_REGULAR) describe_file(part, info, state);
        free(part);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_DEPTH deep, for shards in folders of their own
static tritium_status describe_folder(const char *folder, unsigned depth, tri_buffer *state,
                                      tritium_error *error) {
    tri_listing listing = {0};
    tritium_status status = tri_folder_list(folder, &listing, error);
    if (status != TRITIUM_OK) return depth > 0 && status == TRITIUM_IO_ERROR ? TRITIUM_OK : status;
    for (size_t i = 0; i < listing.count && status == TRITIUM_OK; i++) {
        if (listing.names[i][0] == '.') continue;
        char *path = tri_path_join(folder, listing.names[i]);
        const tri_file_info info = path ? tri_file_stat(path) : (tri_file_info){0};
        if (!path) status = TRI_NO_MEMORY(error, "a path");
        if (info.kind == TRI_REGULAR && is_model_file(listing.names[i]))
            describe_file(path, info, state);
        if (info.kind == TRI_FOLDER && depth + 1 < MAX_DEPTH)
            status = describe_folder(path, depth + 1, state, error);
        free(path);
    }
    tri_listing_free(&listing);
    return status;
}

tritium_status tri_stamp_path(const char *path, tri_stamp *stamp, tritium_error *error) {
    const tri_file_info info = tri_file_stat(path);
    tri_buffer state = {0};
    tritium_status status = TRITIUM_OK;
    if (info.kind == TRI_FOLDER)
        status = describe_folder(path, 0, &state, error);
    else
        describe_parts(path, &state);
    if (status == TRITIUM_OK && state.failed) status = TRI_NO_MEMORY(error, "a list of files");
    *stamp = tri_stamp_bytes(state.data, state.size);
    tri_buffer_free(&state);
    return status;
}
