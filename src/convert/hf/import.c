#include <stdio.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "base/memory.h"
#include "base/string.h"
#include "convert/hf/folder.h"
#include "convert/hf/generation.h"
#include "convert/hf/hf.h"
#include "convert/hf/names.h"
#include "convert/hf/projection.h"
#include "convert/hf/shards.h"
#include "convert/hf/tokenizer.h"
#include "format/trit.h"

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
    TRI_TRY(tri_hf_read_file(folder, "config.json", TRI_MAX_CONFIG, text, error));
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
    char placed[TRI_MAX_NAME];
    if (!tri_hf_place_tensor(&checkpoint->config, shards, name, placed)) return TRITIUM_OK;
    // A scale goes with its weight.
    if (tri_ends_with(name, "_proj.weight_scale") && relative(shards, name, strlen(SCALE), ""))
        return TRITIUM_OK;

    tri_stream stream;
    const tritium_status status =
        tri_ends_with(name, "_proj.weight")
            ? tri_hf_projection(storage, tensor, relative(shards, name, 0, SCALE), &stream, error)
            : open_dense(tensor, &stream, error);
    stream.tensor.name = placed;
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
    TRI_TRY(tri_hf_review_tensors(shards, job, checkpoint, error));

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

static tritium_status read_folder(const char *folder, const tri_job *job,
                                  tri_checkpoint *checkpoint, tritium_error *error) {
    tri_hf_storage storage;
    TRI_TRY(tri_hf_check_folder(folder, job, error));
    TRI_TRY(read_config(folder, job, checkpoint, &storage, error));
    TRI_TRY(tri_hf_read_generation(folder, job, checkpoint, error));
    TRI_TRY(read_tensors(folder, storage, job, checkpoint, error));
    return tri_hf_read_tokenizer(folder, job, checkpoint, error);
}

tritium_status tri_hf_import(const char *path, const tri_job *job, tri_checkpoint *checkpoint,
                             tritium_error *error) {
    const tritium_status status = read_folder(path, job, checkpoint, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", path);
    return status;
}
