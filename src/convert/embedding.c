// Completes the config of one of BitNet's embedding models.
#include "base/json.h"
#include "convert/checkpoint.h"

// The tokenizer's own EOS is Qwen's end-of-turn token, which these models were not trained with.
#define END_OF_TEXT "<|endoftext|>"

// Takes `members`, which is NULL if memory ran out, and merges it into the config.
static tritium_status amend_config(tri_checkpoint *checkpoint, json_t *members,
                                   tritium_error *error) {
    tri_buffer *text = &checkpoint->config_json;
    json_t *root = NULL;
    tritium_status status = tri_json_parse(text->data, text->size, "config.json", &root, error);
    if (status == TRITIUM_OK) {
        tri_buffer_truncate(text, 0);
        if (json_object_update_recursive(root, members) != 0 ||
            !tri_json_append(root, JSON_INDENT(2), text))
            status = TRI_NO_MEMORY(error, "config.json");
    }
    json_decref(root);
    json_decref(members);
    TRI_TRY(status);
    return tri_config_parse(text->data, text->size, &checkpoint->config, error);
}

tritium_status tri_embedding_declare_layers(tri_checkpoint *checkpoint, tritium_error *error) {
    // clang-format off
    json_t *members = json_pack("{sb s{ss sb sf}}",
        "tie_word_embeddings", true,
        "quantization_config",
            "quant_method", "bitnet",
            "use_rms_norm", true,
            "rms_norm_eps", (double)checkpoint->config.norm_eps);
    // clang-format on
    checkpoint->embeds = true;
    return amend_config(checkpoint, members, error);
}

static tritium_status find_end_token(const tri_buffer *blob, tritium_token *end,
                                     tritium_error *error) {
    tritium_tokenizer *tokenizer;
    TRI_TRY(tri_tokenizer_view(blob->data, blob->size, &tokenizer, error));
    for (size_t id = tri_tokenizer_size(tokenizer); id-- > 0 && *end == TRI_NO_TOKEN;) {
        tri_span name;
        name.data = tritium_token_bytes(tokenizer, (tritium_token)id, &name.size);
        if (name.data && tri_span_is(name, END_OF_TEXT)) *end = (tritium_token)id;
    }
    tritium_tokenizer_close(tokenizer);
    return TRITIUM_OK;
}

tritium_status tri_embedding_declare_pooling(tri_checkpoint *checkpoint, tritium_error *error) {
    tritium_token end = TRI_NO_TOKEN;
    if (checkpoint->tokenizer.size) TRI_TRY(find_end_token(&checkpoint->tokenizer, &end, error));
    if (end == TRI_NO_TOKEN)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "an embedding model ends each text with " END_OF_TEXT
                        ", and there is no tokenizer with that token; add the model's own");
    return amend_config(
        checkpoint,
        json_pack("{s{ss si}}", TRI_EMBEDDING_KEY, "pooling", "last_token", "end_token_id", end),
        error);
}
