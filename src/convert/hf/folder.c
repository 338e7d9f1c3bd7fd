#include "convert/hf/folder.h"

#include <stdlib.h>

#include "base/impostor.h"
#include "base/string.h"
#include "convert/hf/hf.h"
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

tritium_status tri_hf_read_file(const char *folder, const char *name, size_t limit,
                                tri_buffer *text, tritium_error *error) {
    char *path = tri_path_join(folder, name);
    if (!path) return TRI_NO_MEMORY(error, "a path");
    tritium_status status = TRITIUM_OK;
    if (tri_file_stat(path).kind != TRI_MISSING) status = tri_file_read(path, limit, text, error);
    free(path);
    const char *impostor = text->data ? tri_describe_impostor(text->data, text->size) : NULL;
    if (impostor) return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %s", name, impostor);
    return status;
}

// A snapshot in the hub's cache is made of links, which break when it is copied by itself. A lost
// generation_config.json would pass for one that never was, and its stop tokens would be lost.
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
