// Queries on an open tokenizer, and decoding.
#include "text/tokenizer/tokenizer.h"

#include "text/tokenizer/encode.h"

tri_span tri_tokenizer_blob(const tritium_tokenizer *tokenizer) {
    return tokenizer->blob;
}

size_t tri_tokenizer_size(const tritium_tokenizer *tokenizer) {
    return tokenizer->token_count;
}

size_t tri_tokenizer_trained_size(const tritium_tokenizer *tokenizer) {
    size_t count = tokenizer->token_count;
    for (; count > 0; count--) {
        const tri_token_type type = tri_token_type_of(tokenizer, (tritium_token)count - 1);
        if (type == TRI_TOKEN_NORMAL || type == TRI_TOKEN_BYTE) break;
    }
    return count;
}

tritium_token tri_tokenizer_bos(const tritium_tokenizer *tokenizer) {
    return tokenizer->header->bos;
}

tritium_token tri_tokenizer_eos(const tritium_tokenizer *tokenizer) {
    return tokenizer->header->eos;
}

static tritium_token token_with_role(const tritium_tokenizer *tokenizer, uint32_t role) {
    const tri_added_token *added = TRI_SECTION(tokenizer, TRI_BLOB_ADDED, tri_added_token);
    for (size_t i = 0; i < TRI_SECTION_COUNT(tokenizer, TRI_BLOB_ADDED, *added); i++)
        if (added[i].flags & role) return (tritium_token)added[i].token;
    return TRI_NO_TOKEN;
}

tritium_token tri_tokenizer_pad(const tritium_tokenizer *tokenizer) {
    return token_with_role(tokenizer, TRI_IS_PAD);
}

tritium_token tri_tokenizer_unknown(const tritium_tokenizer *tokenizer) {
    return token_with_role(tokenizer, TRI_IS_UNKNOWN);
}

bool tri_tokenizer_adds_bos(const tritium_tokenizer *tokenizer) {
    return tokenizer->header->flags & TRI_ADDS_BOS;
}

tri_span tri_tokenizer_template(const tritium_tokenizer *tokenizer) {
    return tokenizer->sections[TRI_BLOB_TEMPLATE];
}

bool tri_has_stage(const tritium_tokenizer *tokenizer, tri_text_stage_kind kind) {
    for (size_t i = 0; i < TRI_SECTION_COUNT(tokenizer, TRI_BLOB_STAGES, tri_text_stage); i++)
        if (TRI_SECTION(tokenizer, TRI_BLOB_STAGES, tri_text_stage)[i].kind == kind) return true;
    return false;
}

static bool is_known(const tritium_tokenizer *tokenizer, tritium_token token) {
    return token >= 0 && (size_t)token < tokenizer->token_count;
}

tri_token_type tri_token_type_of(const tritium_tokenizer *tokenizer, tritium_token token) {
    if (!is_known(tokenizer, token)) return TRI_TOKEN_UNUSED;
    return (tri_token_type)(tri_stored_type(tokenizer, (size_t)token) & ~TRI_VERBATIM);
}

tri_span tri_token_text(const tritium_tokenizer *tokenizer, tritium_token token) {
    const bool shown = tri_is_shown((uint8_t)tri_token_type_of(tokenizer, token));
    return shown ? tri_stored_text(tokenizer, (size_t)token) : tri_span_of("");
}

tritium_token tri_token_named(const tritium_tokenizer *tokenizer, const char *name) {
    const tri_added_search search = {tokenizer, TRI_BLOB_ADDED, .normalised = true,
                                     .special_within = SIZE_MAX};
    const tri_added_token *added = tri_added_longest(&search, tri_span_of(name));
    return added && added->name_size == strlen(name) ? (tritium_token)added->token : TRI_NO_TOKEN;
}

bool tri_token_ends_reply(const tritium_tokenizer *tokenizer, tritium_token token) {
    if (token == TRI_NO_TOKEN) return false;
    for (size_t i = 0; i < TRI_MAX_REPLY_ENDS; i++)
        if (tokenizer->reply_ends[i] == token) return true;
    return token == tokenizer->header->eos;
}

tritium_token tri_find_token(const tritium_tokenizer *tokenizer, tri_span text) {
    const uint32_t *order = TRI_SECTION(tokenizer, TRI_BLOB_ORDER, uint32_t);
    size_t low = 0, high = tokenizer->token_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (tri_span_compare(tri_stored_text(tokenizer, order[middle]), text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const bool found = low < tokenizer->token_count &&
                       tri_span_compare(tri_stored_text(tokenizer, order[low]), text) == 0;
    return found ? (tritium_token)order[low] : TRI_NO_TOKEN;
}

tritium_token tri_find_mergeable(const tritium_tokenizer *tokenizer, tri_span text) {
    const tritium_token token = tri_find_token(tokenizer, text);
    const bool found =
        token != TRI_NO_TOKEN && tri_is_mergeable(tri_stored_type(tokenizer, (size_t)token));
    return found ? token : TRI_NO_TOKEN;
}

const char *tritium_token_bytes(const tritium_tokenizer *tokenizer, tritium_token token,
                                size_t *length) {
    const tri_span text = tokenizer && is_known(tokenizer, token)
                              ? tri_stored_text(tokenizer, (size_t)token)
                              : (tri_span){0};
    if (length) *length = text.size;
    return text.data;
}

tritium_status tritium_detokenize(const tritium_tokenizer *tokenizer, const tritium_token *tokens,
                                  size_t count, unsigned flags, char **text, size_t *length,
                                  tritium_error *error) {
    if (!tokenizer || (!tokens && count) || !text || !length)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "tritium_detokenize was given NULL");
    *text = NULL;
    *length = 0;
    TRI_TRY(tri_check_text_flags(flags, error));
    for (size_t i = 0; i < count; i++)
        if (!is_known(tokenizer, tokens[i]))
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                            "token %d is not in the vocabulary, whose ids run from 0 to %zu",
                            tokens[i], tokenizer->token_count - 1);

    // Removes the space that SentencePiece's encoding put before the text.
    bool prefixed =
        tri_is_sentencepiece(tokenizer) && tri_has_stage(tokenizer, TRI_TEXT_STAGE_PREPEND);
    tri_buffer out = {0};
    for (size_t i = 0; i < count; i++) {
        tri_span bytes = flags & TRITIUM_SPECIAL ? tri_stored_text(tokenizer, (size_t)tokens[i])
                                                 : tri_token_text(tokenizer, tokens[i]);
        if (bytes.size == 0) continue;
        if (prefixed && bytes.data[0] == ' ') bytes = tri_span_from(bytes, 1);
        prefixed = false;
        tri_buffer_append(&out, bytes.data, bytes.size);
    }
    const size_t size = out.size;
    *text = tri_buffer_take(&out);
    if (!*text) return TRI_NO_MEMORY(error, "the decoded text");
    *length = size;
    return TRITIUM_OK;
}
