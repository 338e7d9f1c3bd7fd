// Compiles a tokenizer from the plain description that GGUF gives.
#include "text/tokenizer/compile/stages.h"
#include "text/tokenizer/spelling.h"

static tritium_status read_tokens(tri_draft *draft, const tri_vocabulary *vocabulary,
                                  tritium_error *error) {
    TRI_TRY(tri_draft_reserve(draft, vocabulary->token_count, error));
    for (size_t i = 0; i < vocabulary->token_count; i++) {
        const tri_span spelling = vocabulary->tokens[i];
        const int32_t type = vocabulary->types ? vocabulary->types[i] : TRI_TOKEN_NORMAL;
        if (type < TRI_TOKEN_NORMAL || type > TRI_TOKEN_BYTE)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "token %zu has the unknown type %d", i, type);
        draft->tokens[i] = (tri_draft_token){spelling, (uint8_t)type};
        if (type == TRI_TOKEN_ADDED && !vocabulary->sentencepiece)
            draft->tokens[i].type |= TRI_VERBATIM;
        if (type == TRI_TOKEN_UNKNOWN || type == TRI_TOKEN_SPECIAL || type == TRI_TOKEN_ADDED)
            tri_buffer_append(&draft->added, &(tri_draft_added){spelling, (uint32_t)i, 0},
                              sizeof(tri_draft_added));
    }
    tri_draft_give_roles(draft, vocabulary->pad, vocabulary->unknown);
    return TRITIUM_OK;
}

static tritium_status read_sentencepiece(tri_draft *draft, const tri_vocabulary *vocabulary,
                                         tritium_error *error) {
    if (!vocabulary->scores)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "the SentencePiece vocabulary has no scores");
    draft->flags |= TRI_SENTENCEPIECE;
    draft->scores = vocabulary->scores;
    if (vocabulary->add_space_prefix)
        TRI_TRY(tri_text_stages_add(&draft->stages, TRI_TEXT_STAGE_PREPEND, TRI_PREPEND_ALWAYS,
                                    tri_span_of(TRI_SPACE_MARK), error));
    return tri_text_stages_add(&draft->stages, TRI_TEXT_STAGE_SPELL, 0, tri_span_of(""), error);
}

static tritium_status read_byte_level(tri_draft *draft, const tri_vocabulary *vocabulary,
                                      tritium_error *error) {
    for (size_t i = 0; i < vocabulary->merge_count; i++)
        TRI_TRY(tri_draft_add_merge(draft, vocabulary->merges[i], error));
    return tri_text_stages_from_name(draft, vocabulary->pre_tokenizer, error);
}

tritium_status tri_tokenizer_compile(const tri_vocabulary *vocabulary, tri_buffer *blob,
                                     tritium_error *error) {
    tri_draft draft = {.flags = vocabulary->add_bos ? TRI_ADDS_BOS : 0,
                       .bos = vocabulary->bos,
                       .eos = vocabulary->eos,
                       .chat_template = vocabulary->chat_template};
    tritium_status status = read_tokens(&draft, vocabulary, error);
    if (status == TRITIUM_OK)
        status = vocabulary->sentencepiece ? read_sentencepiece(&draft, vocabulary, error)
                                           : read_byte_level(&draft, vocabulary, error);
    if (status == TRITIUM_OK) status = tri_draft_compile(&draft, blob, error);
    tri_draft_free(&draft);
    return status;
}
