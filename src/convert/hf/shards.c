#include "convert/hf/shards.h"

#include <stdlib.h>

#include "base/memory.h"
#include "os/file.h"
#include "os/path.h"

#define SINGLE "model.safetensors"
#define INDEX "model.safetensors.index.json"

enum { MAX_INDEXED = 1 << 16 };

// The files that an index names, each once. They point into `index`.
static tritium_status list_shards(const json_t *index, const char *names[TRI_MAX_SHARDS],
                                  size_t *count, tritium_error *error) {
    json_t *map = tri_json_member(index, "weight_map"), *value;
    const char *tensor;
    *count = 0;
    if (json_object_size(map) == 0)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, INDEX " has no weight_map");
    if (json_object_size(map) > MAX_INDEXED)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, INDEX " lists over %d tensors", MAX_INDEXED);
    json_object_foreach (map, tensor, value) {
        const char *name = json_string_value(value);
        if (!name || !tri_path_is_contained(name))
            return TRI_FAIL(error, TRITIUM_BAD_FILE,
                            INDEX " puts %s in \"%s\", which is not a file inside the folder",
                            tensor, name ? name : "");
        size_t i = 0;
        while (i < *count && strcmp(names[i], name) != 0) i++;
        if (i == TRI_MAX_SHARDS)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, INDEX " names over %d files", TRI_MAX_SHARDS);
        if (i == *count) names[(*count)++] = name;
    }
    return TRITIUM_OK;
}

static tritium_status add_shard(const char *folder, const char *name, tri_shards *shards,
                                tritium_error *error) {
    char *path = tri_path_join(folder, name);
    if (!path) return TRI_NO_MEMORY(error, "a path");
    const tri_mapping *mapping;
    const tritium_status status = tri_inputs_map(shards->inputs, path, &mapping, error);
    free(path);
    TRI_TRY(status);
    tri_safetensors *file = &shards->files[shards->file_count++];
    TRI_TRY(tri_safetensors_parse(mapping->data, mapping->size, name, file, error));

    if (file->count == 0) return TRITIUM_OK;
    tri_safetensor *all = tri_resize(shards->tensors, shards->count + file->count, sizeof *all);
    if (!all) return TRI_NO_MEMORY(error, "the list of tensors");
    memcpy(all + shards->count, file->tensors, file->count * sizeof *all);
    shards->tensors = all;
    shards->count += file->count;
    return TRITIUM_OK;
}

static tritium_status add_listed(const char *folder, const json_t *index, tri_shards *shards,
                                 tritium_error *error) {
    const char *names[TRI_MAX_SHARDS];
    size_t count;
    TRI_TRY(list_shards(index, names, &count, error));
    for (size_t i = 0; i < count; i++) TRI_TRY(add_shard(folder, names[i], shards, error));
    return TRITIUM_OK;
}

static tritium_status add_indexed(const char *folder, tri_shards *shards, tritium_error *error) {
    char *path = tri_path_join(folder, INDEX);
    if (!path) return TRI_NO_MEMORY(error, "a path");
    tri_buffer text = {0};
    json_t *index = NULL;
    tritium_status status =
        tri_inputs_read(shards->inputs, path, TRI_MAX_SAFETENSORS_HEADER, &text, error);
    if (status == TRITIUM_OK) status = tri_json_parse(text.data, text.size, INDEX, &index, error);
    if (status == TRITIUM_OK) status = add_listed(folder, index, shards, error);
    json_decref(index);
    tri_buffer_free(&text);
    free(path);
    return status;
}

static bool lists(const tri_listing *listing, const char *name) {
    return tri_named_find(listing->names, listing->count, sizeof(char *), name) != NULL;
}

// As in transformers, the single file wins over an index.
static tritium_status add_all(const char *folder, const tri_listing *listing, tri_shards *shards,
                              tritium_error *error) {
    if (lists(listing, SINGLE)) return add_shard(folder, SINGLE, shards, error);
    if (lists(listing, INDEX)) return add_indexed(folder, shards, error);
    if (lists(listing, "pytorch_model.bin") || lists(listing, "pytorch_model.bin.index.json"))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "its weights are PyTorch pickles; save them as safetensors");
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    "it has neither " SINGLE " nor " INDEX "; download the weights too");
}

tritium_status tri_shards_open(tri_inputs *inputs, const char *folder, tri_shards *shards,
                               tritium_error *error) {
    shards->inputs = inputs;
    tri_listing listing;
    TRI_TRY(tri_folder_list(folder, &listing, error));
    const tritium_status status = add_all(folder, &listing, shards, error);
    tri_listing_free(&listing);
    TRI_TRY(status);
    return tri_named_sort(shards->tensors, shards->count, sizeof *shards->tensors, error);
}

void tri_shards_close(tri_shards *shards) {
    for (size_t i = 0; i < shards->file_count; i++) tri_safetensors_free(&shards->files[i]);
    free(shards->tensors);
}

const tri_safetensor *tri_shards_find(const tri_shards *shards, const char *name) {
    return tri_named_find(shards->tensors, shards->count, sizeof *shards->tensors, name);
}
