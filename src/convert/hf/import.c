// Presents a Hugging Face folder as a checkpoint.
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/string.h"
#include "convert/convert.h"
#include "convert/hf/folder.h"
#include "convert/hf/shards.h"
#include "convert/hf/tensors.h"
#include "format/trit.h"

static tritium_status read_config(const char *folder, const tri_job *job,
                                  tri_checkpoint *checkpoint, tri_hf_storage *storage,
                                  tritium_error *error) {
    tri_buffer *text = &checkpoint->config_json;
    TRI_TRY(
        tri_hf_read_file(&checkpoint->inputs, folder, "config.json", TRI_MAX_CONFIG, text, error));
    if (!text->data)
        return TRI_FAIL(
            error, TRITIUM_BAD_FILE,
            "it has no config.json; name the folder of a Hugging Face model, or a file");
    return tri_hf_parse_config(text, job, &checkpoint->config, storage, error);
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

static bool is_projection(const char *name) {
    return tri_ends_with(name, "_proj.weight") || tri_ends_with(name, ".in_proj_qkv.weight") ||
           tri_ends_with(name, ".in_proj_z.weight");
}

static tritium_status open_other(tri_hf_decoder *decoder, const tri_config *config,
                                 const tri_safetensor *tensor, char renamed[TRI_MAX_NAME],
                                 tri_stream *stream, tritium_error *error) {
    TRI_TRY(open_dense(tensor, stream, error));
    if (strcmp(renamed, TRI_HEAD_NAME) == 0 || strcmp(renamed, "model.embed_tokens.weight") == 0)
        return tri_hf_try_as_ternary(decoder, tensor, stream, error);
    return config->traits->gated_attention ? tri_hf_adapt_qwen35(renamed, stream, error)
                                           : TRITIUM_OK;
}

static tritium_status add_tensor(const tri_shards *shards, const tri_safetensor *tensor,
                                 tri_hf_decoder *decoder, tri_checkpoint *checkpoint,
                                 tritium_error *error) {
    static const char SCALE[] = "_scale";
    const char *name = tensor->name;
    char renamed[TRI_MAX_NAME];
    if (!tri_hf_rename_tensor(&checkpoint->config, shards, name, renamed)) return TRITIUM_OK;
    // A scale goes with its weight.
    if (tri_ends_with(name, "_proj.weight_scale") && relative(shards, name, strlen(SCALE), ""))
        return TRITIUM_OK;

    tri_stream stream;
    const tritium_status status =
        is_projection(name)
            ? tri_hf_projection(decoder, tensor, relative(shards, name, 0, SCALE), &stream, error)
            : open_other(decoder, &checkpoint->config, tensor, renamed, &stream, error);
    stream.tensor.name = renamed;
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
    TRI_TRY(tri_shards_open(&checkpoint->inputs, folder, shards, error));
    // MLX's form of Qwen3.5 has other names, gains and filters, even where it is not packed.
    if (checkpoint->config.traits->gated_attention &&
        tri_json_equals(tri_json_member(shards->files[0].metadata, "format"), "mlx"))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, TRI_MLX_REFUSAL);
    if (tri_hf_is_embedding_model(&checkpoint->config, shards)) {
        TRI_TRY(tri_hf_check_pooling(&checkpoint->inputs, folder, error));
        TRI_TRY(tri_embedding_declare_layers(checkpoint, error));
        if (storage == TRI_HF_UNDECLARED) storage = TRI_HF_MASTER;
    }
    TRI_TRY(tri_hf_review_tensors(shards, job, checkpoint, error));

    tri_hf_decoder decoder = {.storage = storage, .pool = job->pool};
    uint64_t done = 0, total = 0;
    for (size_t i = 0; i < shards->count; i++) total += shards->tensors[i].size;
    for (size_t i = 0; i < shards->count; i++) {
        TRI_TRY(add_tensor(shards, &shards->tensors[i], &decoder, checkpoint, error));
        done += shards->tensors[i].size;
        if (storage == TRI_HF_MASTER || storage == TRI_HF_UNDECLARED)
            TRI_TRY(tri_job_progress(job, "finding scales", done, total, error));
    }
    tri_rounding_report(&decoder.rounding, job);
    return TRITIUM_OK;
}

static tritium_status read_folder(const char *folder, const tri_job *job,
                                  tri_checkpoint *checkpoint, tritium_error *error) {
    tri_hf_storage storage;
    TRI_TRY(tri_hf_check_folder(folder, job, error));
    TRI_TRY(read_config(folder, job, checkpoint, &storage, error));
    TRI_TRY(tri_hf_read_generation(folder, job, checkpoint, error));
    TRI_TRY(read_tensors(folder, storage, job, checkpoint, error));
    TRI_TRY(tri_hf_read_tokenizer(folder, job, checkpoint, error));
    return checkpoint->embeds ? tri_embedding_declare_pooling(checkpoint, error) : TRITIUM_OK;
}

tritium_status tri_hf_import(const char *path, const tri_job *job, tri_checkpoint *checkpoint,
                             tritium_error *error) {
    const tritium_status status = read_folder(path, job, checkpoint, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", path);
    return status;
}
