// Compiles a tokenizer from the plain description that GGUF gives.
#include "text/tokenizer/compile/stages.h"

static tritium_status read_tokens(tri_tokenizer_spec *spec, const tri_vocabulary *vocabulary,
                                  tritium_error *error) {
    TRI_TRY(tri_spec_reserve(spec, vocabulary->token_count, error));
    for (size_t i = 0; i < vocabulary->token_count; i++) {
        const tri_span spelling = vocabulary->tokens[i];
        const int32_t type = vocabulary->types ? vocabulary->types[i] : TRI_TOKEN_NORMAL;
        if (type < TRI_TOKEN_NORMAL || type > TRI_TOKEN_BYTE)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "token %zu has the unknown type %d", i, type);
        spec->tokens[i] = (tri_spec_token){spelling, (uint8_t)type};
        if (type == TRI_TOKEN_ADDED && !vocabulary->sentencepiece)
            spec->tokens[i].type |= TRI_VERBATIM;
        if (type == TRI_TOKEN_UNKNOWN || type == TRI_TOKEN_SPECIAL || type == TRI_TOKEN_ADDED)
            tri_buffer_append(&spec->added, &(tri_spec_added){spelling, (uint32_t)i, 0},
                              sizeof(tri_spec_added));
    }
    tri_spec_give_roles(spec, vocabulary->pad, vocabulary->unknown);
    return TRITIUM_OK;
}

static tritium_status read_sentencepiece(tri_tokenizer_spec *spec, const tri_vocabulary *vocabulary,
                                         tritium_error *error) {
    if (!vocabulary->scores)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "the SentencePiece vocabulary has no scores");
    spec->flags |= TRI_SENTENCEPIECE;
    spec->scores = vocabulary->scores;
    if (vocabulary->add_space_prefix)
        TRI_TRY(tri_text_stages_add(&spec->stages, TRI_TEXT_STAGE_PREPEND, TRI_PREPEND_ALWAYS,
                                    tri_span_of(TRI_SPACE_MARK), error));
    return tri_text_stages_add(&spec->stages, TRI_TEXT_STAGE_SPELL, 0, tri_span_of(""), error);
}

static tritium_status read_byte_level(tri_tokenizer_spec *spec, const tri_vocabulary *vocabulary,
                                      tritium_error *error) {
    for (size_t i = 0; i < vocabulary->merge_count; i++)
        TRI_TRY(tri_spec_add_merge(spec, vocabulary->merges[i], error));
    return tri_text_stages_from_name(spec, vocabulary->pre_tokenizer, error);
}

tritium_status tri_tokenizer_compile(const tri_vocabulary *vocabulary, tri_buffer *blob,
                                     tritium_error *error) {
    tri_tokenizer_spec spec = {.flags = vocabulary->add_bos ? TRI_ADDS_BOS : 0,
                               .bos = vocabulary->bos,
                               .eos = vocabulary->eos,
                               .chat_template = vocabulary->chat_template};
    tritium_status status = read_tokens(&spec, vocabulary, error);
    if (status == TRITIUM_OK)
        status = vocabulary->sentencepiece ? read_sentencepiece(&spec, vocabulary, error)
                                           : read_byte_level(&spec, vocabulary, error);
    if (status == TRITIUM_OK) status = tri_spec_compile(&spec, blob, error);
    tri_spec_free(&spec);
    return status;
}
