#include "convert/hf/folder.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/sniff.h"
#include "base/string.h"
#include "format/trit.h"
#include "os/file.h"
#include "os/path.h"

static bool is_slow_tokenizer_file(const char *name) {
    return strcmp(name, "merges.txt") == 0 || strcmp(name, "tokenizer.model") == 0;
}

bool tri_hf_is_model_file(const char *name) {
    return tri_ends_with(name, ".json") || tri_ends_with(name, ".jinja") ||
           is_slow_tokenizer_file(name) ||
           (tri_starts_with(name, "model") && tri_ends_with(name, ".safetensors"));
}

tritium_status tri_hf_read_file(tri_inputs *inputs, const char *folder, const char *name,
                                size_t limit, tri_buffer *text, tritium_error *error) {
    char *path = tri_path_join(folder, name);
    if (!path) return TRI_NO_MEMORY(error, "a path");
    tritium_status status = TRITIUM_OK;
    if (tri_file_stat(path).kind != TRI_MISSING)
        status = tri_inputs_read(inputs, path, limit, text, error);
    free(path);
    const char *wrong_file = text->data ? tri_describe_wrong_file(text->data, text->size) : NULL;
    if (wrong_file) return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %s", name, wrong_file);
    return status;
}

// A snapshot in the hub's cache is made of links, which break when it is copied by itself. A broken
// generation_config.json would look like an absent one, and its stop tokens would be lost.
static tritium_status refuse_broken_link(const char *folder, const char *name,
                                         tritium_error *error) {
    // Where the slow tokenizer's files are needed, their absence gets a notice of its own.
    if (!tri_hf_is_model_file(name) || is_slow_tokenizer_file(name)) return TRITIUM_OK;
    char *path = tri_path_join(folder, name);
    if (!path) return TRI_NO_MEMORY(error, "a path");
    const bool broken = tri_file_stat(path).kind == TRI_MISSING;
    free(path);
    if (!broken) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    "%s is a link to a file that cannot be reached; copy the folder with `cp -rL`, "
                    "or download it again",
                    name);
}

// transformers adds an adapter to the weights as it loads them, and their sum is not ternary.
static tritium_status check_adapter(const tri_listing *listing, const tri_job *job,
                                    tritium_error *error) {
    bool has_config = false, has_weights = false;
    for (size_t i = 0; i < listing->count; i++) {
        has_config = has_config || strcmp(listing->names[i], TRI_ADAPTER_CONFIG) == 0;
        has_weights = has_weights || tri_starts_with(listing->names[i], "adapter_model.");
    }
    if (has_config && has_weights)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        TRI_ADAPTER_REFUSAL "; to run the base model, move " TRI_ADAPTER_CONFIG
                                            " out of the folder");
    if (has_config)
        tri_job_notice(job, TRI_ADAPTER_CONFIG
                       " has no weights beside it; taking the adapter to be merged already");
    return TRITIUM_OK;
}

tritium_status tri_hf_check_folder(const char *folder, const tri_job *job, tritium_error *error) {
    tri_listing listing;
    tritium_status status = tri_folder_list(folder, &listing, error);
    for (size_t i = 0; i < listing.count && status == TRITIUM_OK; i++)
        status = refuse_broken_link(folder, listing.names[i], error);
    if (status == TRITIUM_OK) status = check_adapter(&listing, job, error);
    if (status == TRITIUM_OK &&
        tri_named_find(listing.names, listing.count, sizeof(char *), "hadamard.json"))
        status =
            TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                     "it has a hadamard.json, as Bonsai 2's MLX folders do, and a rotated model "
                     "is read only from its GGUF file");
    tri_listing_free(&listing);
    return status;
}

// ---- sentence-transformers' files ----

typedef tritium_status check_fn(json_t *root, tritium_error *error);

static tritium_status check_modules(json_t *root, tritium_error *error) {
    for (size_t i = 0; i < json_array_size(root); i++) {
        const char *type = json_string_value(tri_json_member(json_array_get(root, i), "type"));
        if (type && !tri_ends_with(type, "Transformer") && !tri_ends_with(type, "Pooling") &&
            !tri_ends_with(type, "Normalize"))
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            TRI_HF_MODULES " has the step %s, and only pooling and the L2 norm "
                                           "are supported",
                            type);
    }
    return TRITIUM_OK;
}

// The mode is one flag among several, or one name.
static tritium_status check_mode(json_t *root, tritium_error *error) {
    const char *key;
    json_t *value;
    json_object_foreach (root, key, value) {
        const char *mode = json_is_true(value) ? key : json_string_value(value);
        if (tri_starts_with(key, "pooling_mode") && mode && !tri_ends_with(mode, "lasttoken"))
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            TRI_HF_POOLING " asks for %s, and only last-token pooling is supported",
                            mode);
    }
    return TRITIUM_OK;
}

static tritium_status check_file(tri_inputs *inputs, const char *folder, const char *name,
                                 check_fn *check, tritium_error *error) {
    tri_buffer text = {0};
    json_t *root = NULL;
    tritium_status status = tri_hf_read_file(inputs, folder, name, TRI_MAX_CONFIG, &text, error);
    if (status == TRITIUM_OK && text.data)
        status = tri_json_parse(text.data, text.size, name, &root, error);
    if (status == TRITIUM_OK) status = check(root, error);
    json_decref(root);
    tri_buffer_free(&text);
    return status;
}

tritium_status tri_hf_check_pooling(tri_inputs *inputs, const char *folder, tritium_error *error) {
    TRI_TRY(check_file(inputs, folder, TRI_HF_MODULES, check_modules, error));
    return check_file(inputs, folder, TRI_HF_POOLING, check_mode, error);
}
