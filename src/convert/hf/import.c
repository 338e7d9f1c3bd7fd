#include <stdio.h>
#include <stdlib.h>

#include "base/impostor.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "base/string.h"
#include "convert/hf/hf.h"
#include "convert/hf/projection.h"
#include "convert/hf/shards.h"
#include "format/trit.h"
#include "os/file.h"
#include "os/path.h"

enum { MAX_TOKENIZER_JSON = 256 << 20 };

bool tri_hf_is_model_file(const char *name) {
    return tri_ends_with(name, ".json") || tri_ends_with(name, ".jinja") ||
           (tri_starts_with(name, "model") && tri_ends_with(name, ".safetensors"));
}

// Leaves `text.data` NULL when the folder has no such file.
static tritium_status read_if_present(const char *folder, const char *name, size_t limit,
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

// Llama3-8B-1.58's config repeats a key. Readers of JSON disagree on those, so none is stored.
static tritium_status parse_config(const tri_job *job, tri_buffer *text, json_t **root,
                                   tritium_error *error) {
    const tritium_status strict = tri_json_parse(text->data, text->size, "config.json", root, NULL);
    if (strict == TRITIUM_OK) return TRITIUM_OK;
    if (strict == TRITIUM_OUT_OF_MEMORY) return TRI_NO_MEMORY(error, "config.json");
    TRI_TRY(tri_json_parse_allowing(TRI_JSON_REPEATED_KEYS, text->data, text->size, "config.json",
                                    root, error));
    tri_job_notice(job, "config.json repeats a key; using its last value, as transformers does");
    tri_buffer_truncate(text, 0);
    if (tri_json_append(*root, JSON_COMPACT, text)) return TRITIUM_OK;
    json_decref(*root);
    return TRI_NO_MEMORY(error, "config.json");
}

static tritium_status read_config(const char *folder, const tri_job *job,
                                  tri_checkpoint *checkpoint, tri_hf_storage *storage,
                                  tritium_error *error) {
    tri_buffer *text = &checkpoint->config_json;
    TRI_TRY(read_if_present(folder, "config.json", TRI_MAX_CONFIG, text, error));
    if (!text->data)
        return TRI_FAIL(
            error, TRITIUM_BAD_FILE,
            "it has no config.json; name the folder of a Hugging Face model, or a file");
    TRI_TRY(tri_config_parse(text->data, text->size, &checkpoint->config, error));
    json_t *root;
    TRI_TRY(parse_config(job, text, &root, error));
    const tritium_status status =
        tri_hf_storage_of(root, checkpoint->config.traits, storage, error);
    json_decref(root);
    if (status != TRITIUM_OK) tri_error_prefix(error, "config.json");
    return status;
}

static tritium_status read_defaults(const char *folder, tri_checkpoint *checkpoint,
                                    tritium_error *error) {
    static const char NAME[] = "generation_config.json";
    const tri_buffer *config = &checkpoint->config_json;
    tri_defaults *defaults = &checkpoint->defaults;
    TRI_TRY(tri_defaults_read(defaults, config->data, config->size, "config.json", error));
    tri_buffer text = {0};
    tritium_status status = read_if_present(folder, NAME, TRI_MAX_CONFIG, &text, error);
    if (status == TRITIUM_OK && text.data)
        status = tri_defaults_read(defaults, text.data, text.size, NAME, error);
    tri_buffer_free(&text);
    return status;
}

static tritium_status read_tokenizer(const char *folder, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error) {
    static const char *const NAMES[] = {"tokenizer.json", "tokenizer_config.json",
                                        "chat_template.jinja"};
    tri_buffer texts[TRI_COUNT(NAMES)] = {{0}};
    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; i < TRI_COUNT(NAMES) && status == TRITIUM_OK; i++)
        status = read_if_present(folder, NAMES[i], MAX_TOKENIZER_JSON, &texts[i], error);

    const tri_tokenizer_files files = {.tokenizer_json = {texts[0].data, texts[0].size},
                                       .config_json = {texts[1].data, texts[1].size},
                                       .chat_template = {texts[2].data, texts[2].size},
                                       .bos = checkpoint->defaults.bos,
                                       .eos = checkpoint->defaults.eos};
    if (status == TRITIUM_OK && files.tokenizer_json.data)
        status = tri_tokenizer_compile_json(&files, &checkpoint->tokenizer, error);
    else if (status == TRITIUM_OK)
        tri_job_notice(job,
                       "%s has no tokenizer.json, so the model will take token ids only, "
                       "unless it is given a tokenizer",
                       folder);
    for (size_t i = 0; i < TRI_COUNT(NAMES); i++) tri_buffer_free(&texts[i]);
    return status;
}

// The tensor named like `name`, with `suffix` in place of its last `drop` bytes.
static const tri_safetensor *relative(const tri_shards *shards, const char *name, size_t drop,
                                      const char *suffix) {
    char other[TRI_MAX_NAME];
    const int length =
        snprintf(other, sizeof other, "%.*s%s", (int)(strlen(name) - drop), name, suffix);
    return (size_t)length < sizeof other ? tri_shards_find(shards, other) : NULL;
}

static tritium_status open_dense(const tri_safetensor *tensor, tri_stream *stream,
                                 tritium_error *error) {
    tri_float_type type;
    if (!tri_safetensor_float_type(tensor, &type))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "it is %s, not F32, BF16 or F16",
                        tensor->dtype);
    *stream = (tri_stream){.tensor = {.name = tensor->name,
                                      .dtype = tri_dtype_from_float(type),
                                      .shape = tensor->shape,
                                      .scale = 1,
                                      .data = tensor->data},
                           .read = tri_stream_copy_mapped};
    return TRITIUM_OK;
}

static tritium_status add_tensor(const tri_shards *shards, const tri_safetensor *tensor,
                                 tri_hf_storage storage, tri_checkpoint *checkpoint,
                                 tritium_error *error) {
    static const char SCALE[] = "_scale";
    const char *name = tensor->name;
    // A scale goes with its weight, and old checkpoints store what follows from rope_theta.
    if (tri_ends_with(name, "_proj.weight_scale") && relative(shards, name, strlen(SCALE), ""))
        return TRITIUM_OK;
    if (tri_ends_with(name, ".rotary_emb.inv_freq")) return TRITIUM_OK;

    tri_stream stream;
    const tritium_status status =
        tri_ends_with(name, "_proj.weight")
            ? tri_hf_projection(storage, tensor, relative(shards, name, 0, SCALE), &stream, error)
            : open_dense(tensor, &stream, error);
    if (status == TRITIUM_OK) return tri_checkpoint_add(checkpoint, &stream, error);
    tri_error_prefix(error, "%s", name);
    return status;
}

static void close_shards(void *shards) {
    tri_shards_close(shards);
    free(shards);
}

static tritium_status read_tensors(const char *folder, tri_hf_storage storage, const tri_job *job,
                                   tri_checkpoint *checkpoint, tritium_error *error) {
    tri_shards *shards = tri_alloc(1, sizeof *shards);
    if (!shards) return TRI_NO_MEMORY(error, "the list of tensors");
    checkpoint->source = shards;
    checkpoint->close_source = close_shards;
    TRI_TRY(tri_shards_open(folder, shards, error));

    uint64_t done = 0, total = 0;
    for (size_t i = 0; i < shards->count; i++) total += shards->tensors[i].size;
    for (size_t i = 0; i < shards->count; i++) {
        TRI_TRY(add_tensor(shards, &shards->tensors[i], storage, checkpoint, error));
        done += shards->tensors[i].size;
        if (storage == TRI_HF_MASTER)
            TRI_TRY(tri_job_progress(job, "finding scales", done, total, error));
    }
    return TRITIUM_OK;
}

// A snapshot in the hub's cache is made of links, which break when it is copied by itself. A lost
// generation_config.json would pass for one that never was, and its stop tokens would be lost.
static tritium_status refuse_broken_link(const char *folder, const char *name,
                                         tritium_error *error) {
    if (!tri_hf_is_model_file(name)) return TRITIUM_OK;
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

static tritium_status refuse_broken_links(const char *folder, tritium_error *error) {
    tri_listing listing;
    tritium_status status = tri_folder_list(folder, &listing, error);
    for (size_t i = 0; i < listing.count && status == TRITIUM_OK; i++)
        status = refuse_broken_link(folder, listing.names[i], error);
    tri_listing_free(&listing);
    return status;
}

static tritium_status read_folder(const char *folder, const tri_job *job,
                                  tri_checkpoint *checkpoint, tritium_error *error) {
    tri_hf_storage storage;
    TRI_TRY(refuse_broken_links(folder, error));
    TRI_TRY(read_config(folder, job, checkpoint, &storage, error));
    TRI_TRY(read_defaults(folder, checkpoint, error));
    TRI_TRY(read_tensors(folder, storage, job, checkpoint, error));
    return read_tokenizer(folder, job, checkpoint, error);
}

tritium_status tri_hf_import(const char *path, const tri_job *job, tri_checkpoint *checkpoint,
                             tritium_error *error) {
    const tritium_status status = read_folder(path, job, checkpoint, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", path);
    return status;
}
