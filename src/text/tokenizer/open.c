// Opens a compiled tokenizer. Everything that is later used as an index is checked here, but for
// the merges, which are most of the bytes and are checked where they are used.
#include <stdlib.h>

#include "base/memory.h"
#include "base/reader.h"
#include "os/mapping.h"
#include "text/chat/chat.h"
#include "text/chat/templates.h"
#include "text/tokenizer/blob.h"

static tritium_status locate_sections(tritium_tokenizer *tokenizer, tritium_error *error) {
    tri_reader reader = {.data = (const uint8_t *)tokenizer->blob.data,
                         .size = tokenizer->blob.size};
    if ((uintptr_t)reader.data % TRI_BLOB_ALIGNMENT != 0)
        return tri_blob_corrupt("its alignment", error);
    const tri_blob_header *header = (const void *)tri_read_bytes(&reader, sizeof *header);
    if (!header || memcmp(header->magic, TRI_BLOB_MAGIC, sizeof header->magic) != 0)
        return tri_blob_corrupt("its header", error);
    if (header->version != TRI_BLOB_VERSION || header->flags > TRI_KNOWN_FLAGS)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the tokenizer was compiled by a later release; upgrade Tritium");
    for (size_t i = 0; i < TRI_BLOB_SECTIONS; i++) {
        const uint32_t size = header->section_sizes[i];
        tokenizer->sections[i] = (tri_span){(const char *)tri_read_bytes(&reader, size), size};
        tri_read_bytes(&reader, -size % TRI_BLOB_ALIGNMENT);
    }
    if (reader.overrun || reader.offset != reader.size) return tri_blob_corrupt("its size", error);
    tokenizer->header = header;
    tokenizer->token_count = tokenizer->sections[TRI_BLOB_TYPES].size;
    return TRITIUM_OK;
}

static bool is_token_or_none(const tritium_tokenizer *tokenizer, tritium_token token) {
    return token == TRI_NO_TOKEN || (size_t)token < tokenizer->token_count;
}

static bool header_is_valid(const tritium_tokenizer *tokenizer) {
    const tri_blob_header *header = tokenizer->header;
    const size_t count = tokenizer->token_count;
    const tri_span name = tokenizer->sections[TRI_BLOB_PRE_NAME];
    for (size_t byte = 0; byte < TRI_COUNT(header->byte_tokens); byte++)
        if (!is_token_or_none(tokenizer, header->byte_tokens[byte])) return false;
    return count > 0 && count <= TRI_MAX_TOKENS && is_token_or_none(tokenizer, header->bos) &&
           is_token_or_none(tokenizer, header->eos) &&
           (header->bos != TRI_NO_TOKEN || !tri_tokenizer_adds_bos(tokenizer)) &&
           (name.size == 0 || name.data[name.size - 1] == '\0') &&
           header->section_sizes[TRI_BLOB_SCORES] ==
               (tri_is_sentencepiece(tokenizer) ? count * sizeof(float) : 0);
}

// A section of starts that cuts `total` items into one run for each token.
static bool starts_are_valid(const tritium_tokenizer *tokenizer, tri_blob_section section,
                             size_t total, size_t longest) {
    const size_t count = tokenizer->token_count;
    const uint32_t *starts = TRI_SECTION(tokenizer, section, uint32_t);
    if (tokenizer->sections[section].size != (count + 1) * sizeof *starts) return false;
    for (size_t i = 0; i < count; i++)
        if (starts[i] > starts[i + 1] || starts[i + 1] - starts[i] > longest) return false;
    return starts[0] == 0 && starts[count] == total;
}

static bool tokens_are_valid(const tritium_tokenizer *tokenizer) {
    const size_t count = tokenizer->token_count;
    const uint32_t *order = TRI_SECTION(tokenizer, TRI_BLOB_ORDER, uint32_t);
    if (tokenizer->sections[TRI_BLOB_ORDER].size != count * sizeof *order) return false;
    for (size_t i = 0; i < count; i++) {
        const int type = tri_stored_type(tokenizer, i) & ~TRI_VERBATIM;
        if (order[i] >= count || type < TRI_TOKEN_NORMAL || type > TRI_TOKEN_BYTE) return false;
    }
    return starts_are_valid(tokenizer, TRI_BLOB_TEXT_STARTS,
                            tokenizer->sections[TRI_BLOB_TEXT].size, TRI_MAX_TOKEN_BYTES);
}

static bool added_are_valid(const tritium_tokenizer *tokenizer, tri_blob_section section) {
    const tri_added_token *added = TRI_SECTION(tokenizer, section, tri_added_token);
    const size_t names = tokenizer->sections[TRI_BLOB_NAMES].size;
    for (size_t i = 0; i < TRI_SECTION_COUNT(tokenizer, section, tri_added_token); i++)
        if (added[i].token >= tokenizer->token_count || added[i].name_size == 0 ||
            (uint64_t)added[i].name_start + added[i].name_size > names)
            return false;
    return true;
}

static tritium_status prepare_stages(tritium_tokenizer *tokenizer, tritium_error *error) {
    const tri_text_stage *stages = TRI_SECTION(tokenizer, TRI_BLOB_STAGES, tri_text_stage);
    const size_t count = TRI_SECTION_COUNT(tokenizer, TRI_BLOB_STAGES, tri_text_stage);
    if (count > TRI_MAX_STAGES) return tri_blob_corrupt("its stages", error);
    for (size_t i = 0; i < count; i++) {
        const uint32_t rules = stages[i].kind == TRI_TEXT_STAGE_NORMALISE
                                   ? (uint32_t)TRI_NORMAL_FORMS
                                   : (uint32_t)TRI_SPLIT_RULES;
        if (stages[i].kind >= TRI_TEXT_STAGE_KINDS || stages[i].rule >= rules ||
            stages[i].text[TRI_MAX_STAGE_TEXT - 1] != '\0')
            return tri_blob_corrupt("its stages", error);
        if (stages[i].kind == TRI_TEXT_STAGE_SPLIT)
            TRI_TRY(tri_pattern_compile(stages[i].text, &tokenizer->patterns[i], error));
    }
    return TRITIUM_OK;
}

static tritium_status find_reply_ends(tritium_tokenizer *tokenizer, tritium_error *error) {
    for (size_t i = 0; i < TRI_MAX_REPLY_ENDS; i++) {
        const tri_template *known = tri_template_at(i / 2);
        const char *name = !known ? NULL : i % 2 ? known->other_end : known->end_of_turn;
        tokenizer->reply_ends[i] = name ? tri_token_named(tokenizer, name) : TRI_NO_TOKEN;
    }
    return tri_chat_end_of_turn(tokenizer, tri_tokenizer_template(tokenizer),
                                &tokenizer->reply_ends[TRI_MAX_REPLY_ENDS - 1], error);
}

static tritium_status prepare(tritium_tokenizer *tokenizer, tritium_error *error) {
    TRI_TRY(locate_sections(tokenizer, error));
    if (!header_is_valid(tokenizer)) return tri_blob_corrupt("its header", error);
    if (!tokens_are_valid(tokenizer)) return tri_blob_corrupt("its tokens", error);
    if (!starts_are_valid(tokenizer, TRI_BLOB_MERGE_STARTS,
                          TRI_SECTION_COUNT(tokenizer, TRI_BLOB_MERGES, tri_merge), SIZE_MAX))
        return tri_blob_corrupt("its merges", error);
    if (!added_are_valid(tokenizer, TRI_BLOB_ADDED) ||
        !added_are_valid(tokenizer, TRI_BLOB_NORMALISED))
        return tri_blob_corrupt("its added tokens", error);
    TRI_TRY(find_reply_ends(tokenizer, error));
    return prepare_stages(tokenizer, error);
}

tritium_status tri_tokenizer_view(const void *blob, size_t size, tritium_tokenizer **tokenizer,
                                  tritium_error *error) {
    *tokenizer = NULL;
    tritium_tokenizer *opened = tri_alloc(1, sizeof *opened);
    if (!opened) return TRI_NO_MEMORY(error, "the tokenizer");
    opened->blob = (tri_span){blob, size};
    const tritium_status status = prepare(opened, error);
    if (status == TRITIUM_OK)
        *tokenizer = opened;
    else
        tritium_tokenizer_close(opened);
    return status;
}

tritium_status tri_tokenizer_adopt(tri_buffer *blob, tritium_tokenizer **tokenizer,
                                   tritium_error *error) {
    *tokenizer = NULL;
    const size_t size = blob->size;
    void *bytes = tri_buffer_take(blob);
    if (!bytes) return TRI_NO_MEMORY(error, "the tokenizer");
    const tritium_status status = tri_tokenizer_view(bytes, size, tokenizer, error);
    if (status == TRITIUM_OK)
        (*tokenizer)->owned = bytes;
    else
        free(bytes);
    return status;
}

tritium_status tritium_tokenizer_open(const char *path, tritium_tokenizer **tokenizer,
                                      tritium_error *error) {
    if (!path || !tokenizer)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "tritium_tokenizer_open was given NULL");
    *tokenizer = NULL;
    tri_mapping file;
    TRI_TRY(tri_mapping_open(path, &file, error));
    const tri_tokenizer_files files = {.tokenizer_json = {(const char *)file.data, file.size},
                                       .bos = TRI_NO_TOKEN,
                                       .eos = TRI_NO_TOKEN};
    tri_buffer blob = {0};
    tritium_status status = tri_tokenizer_compile_json(&files, &blob, error);
    if (status == TRITIUM_OK) status = tri_tokenizer_adopt(&blob, tokenizer, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", path);
    tri_buffer_free(&blob);
    tri_mapping_close(&file);
    return status;
}

void tritium_tokenizer_close(tritium_tokenizer *tokenizer) {
    if (!tokenizer) return;
    for (size_t i = 0; i < TRI_MAX_STAGES; i++) tri_pattern_free(tokenizer->patterns[i]);
    free(tokenizer->token_index);
    free(tokenizer->owned);
    free(tokenizer);
}
