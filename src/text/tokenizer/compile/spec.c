#include "text/tokenizer/compile/spec.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MAX_SECTION_BYTES = 1 << 28 };

tritium_status tri_spec_reserve(tri_tokenizer_spec *spec, size_t count, tritium_error *error) {
    if (count == 0 || count > TRI_MAX_TOKENS)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "the vocabulary has %zu tokens, not 1 to %d",
                        count, TRI_MAX_TOKENS);
    spec->tokens = tri_alloc(count, sizeof *spec->tokens);
    if (!spec->tokens) return TRI_NO_MEMORY(error, "the vocabulary");
    spec->token_count = count;
    for (size_t i = 0; i < count; i++)
        spec->tokens[i] = (tri_spec_token){{"", 0}, TRI_TOKEN_UNUSED};
    return TRITIUM_OK;
}

tritium_status tri_spec_add_merge(tri_tokenizer_spec *spec, tri_span merge, tritium_error *error) {
    const char *space = merge.size > 2 ? memchr(merge.data + 1, ' ', merge.size - 2) : NULL;
    if (!space)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "the merge \"%.*s\" is not two tokens",
                        TRI_SPAN_SHOWN(merge));
    const size_t left = (size_t)(space - merge.data);
    const tri_spec_merge pair = {{merge.data, left}, tri_span_from(merge, left + 1)};
    tri_buffer_append(&spec->merges, &pair, sizeof pair);
    return TRITIUM_OK;
}

void tri_spec_give_roles(tri_tokenizer_spec *spec, tritium_token pad, tritium_token unknown) {
    tri_spec_added *added = (void *)spec->added.data;
    for (size_t i = 0; i < spec->added.size / sizeof *added; i++) {
        if ((tritium_token)added[i].token == pad) added[i].flags |= TRI_IS_PAD;
        if ((tritium_token)added[i].token == unknown) added[i].flags |= TRI_IS_UNKNOWN;
    }
}

void tri_spec_free(tri_tokenizer_spec *spec) {
    free(spec->tokens);
    tri_buffer_free(&spec->merges);
    tri_buffer_free(&spec->added);
}

static void append_u32(tri_buffer *section, size_t value) {
    tri_buffer_append(section, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

// ---- Tokens ----

// Appends the token's text, and returns the type to store with it.
static uint8_t append_text(tri_buffer *text, tri_spec_token token, bool sentencepiece) {
    const int byte = token.type == TRI_TOKEN_BYTE ? tri_fallback_byte(token.spelling) : -1;
    if (byte >= 0) {
        tri_buffer_append(text, &(uint8_t){(uint8_t)byte}, 1);
        return token.type;
    }
    if (token.type == TRI_TOKEN_BYTE) token.type = TRI_TOKEN_NORMAL;
    // Fine-tunes name "!" as their pad token. It must stay an ordinary character.
    if (token.type == TRI_TOKEN_SPECIAL && tri_spells_one_byte(token.spelling))
        token.type = TRI_TOKEN_ADDED;
    if (token.type != TRI_TOKEN_NORMAL && token.type != TRI_TOKEN_ADDED)
        tri_buffer_append(text, token.spelling.data, token.spelling.size);
    else if (tri_unspell(text, token.spelling, sentencepiece))
        return token.type;
    return token.type | TRI_VERBATIM;
}

static tritium_status compile_texts(const tri_tokenizer_spec *spec, tri_buffer *sections,
                                    tritium_error *error) {
    tri_buffer *text = &sections[TRI_BLOB_TEXT];
    append_u32(&sections[TRI_BLOB_TEXT_STARTS], 0);
    for (size_t i = 0; i < spec->token_count; i++) {
        const size_t start = text->size;
        const uint8_t type = append_text(text, spec->tokens[i], spec->flags & TRI_SENTENCEPIECE);
        if (text->size - start > TRI_MAX_TOKEN_BYTES)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "token %zu has more than %d bytes", i,
                            TRI_MAX_TOKEN_BYTES);
        if (text->size > MAX_SECTION_BYTES) break;
        tri_buffer_append(&sections[TRI_BLOB_TYPES], &type, 1);
        append_u32(&sections[TRI_BLOB_TEXT_STARTS], text->size);
    }
    return TRITIUM_OK;
}

typedef struct sort_key {
    tri_span text;
    uint32_t precedence;
    uint32_t token;
} sort_key;

static int compare_keys(const void *left, const void *right) {
    const sort_key *a = left, *b = right;
    const int order = tri_span_compare(a->text, b->text);
    if (order) return order;
    if (a->precedence != b->precedence) return a->precedence < b->precedence ? -1 : 1;
    return (a->token > b->token) - (a->token < b->token);
}

static tritium_status compile_order(const tritium_tokenizer *tokens, tri_buffer *order,
                                    tritium_error *error) {
    sort_key *keys = tri_alloc(tokens->token_count, sizeof *keys);
    if (!keys) return TRI_NO_MEMORY(error, "the vocabulary");
    for (uint32_t i = 0; i < tokens->token_count; i++) {
        const uint8_t type = tri_stored_type(tokens, i);
        const uint32_t precedence = type == TRI_TOKEN_NORMAL ? 0 : tri_is_mergeable(type) ? 1 : 2;
        keys[i] = (sort_key){tri_stored_text(tokens, i), precedence, i};
    }
    qsort(keys, tokens->token_count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < tokens->token_count; i++) append_u32(order, keys[i].token);
    free(keys);
    return TRITIUM_OK;
}

static void find_byte_tokens(const tritium_tokenizer *tokens, tri_blob_header *header) {
    const bool sentencepiece = header->flags & TRI_SENTENCEPIECE;
    for (size_t byte = 0; byte < TRI_COUNT(header->byte_tokens); byte++)
        header->byte_tokens[byte] =
            sentencepiece ? TRI_NO_TOKEN
                          : tri_find_mergeable(tokens, (tri_span){&(char){(char)byte}, 1});
    for (size_t i = 0; i < tokens->token_count; i++) {
        if (tri_stored_type(tokens, i) != TRI_TOKEN_BYTE) continue;
        tritium_token *slot = &header->byte_tokens[(uint8_t)tri_stored_text(tokens, i).data[0]];
        if (*slot == TRI_NO_TOKEN) *slot = (tritium_token)i;
    }
}

// ---- Added tokens ----

// A normalised token is sought under the name that the normaliser would make of its own.
static void append_normalised(tri_buffer *names, tri_span name, const tri_tokenizer_spec *spec) {
    tri_buffer text = {0};
    tri_buffer_append(&text, name.data, name.size);
    for (size_t i = 0; i < spec->stages.count; i++) {
        const tri_text_stage *stage = &spec->stages.list[i];
        if (stage->kind == TRI_TEXT_STAGE_CUT) break;
        tri_buffer next = {.failed = text.failed};
        if (stage->kind == TRI_TEXT_STAGE_NORMALISE) {
            tri_append_normal_form(&next, tri_buffer_span(&text), (tri_normal_form)stage->rule);
        } else if (stage->kind == TRI_TEXT_STAGE_SPELL) {
            tri_spell(&next, tri_buffer_span(&text), true);
        } else {
            tri_buffer_append_string(&next, stage->text);
            tri_buffer_append(&next, text.data, text.size);
        }
        tri_buffer_free(&text);
        text = next;
    }
    tri_buffer_append(names, text.data, text.size);
    if (text.failed) names->failed = true;
    tri_buffer_free(&text);
}

static tritium_status sort_by_name(tri_buffer *section, const tri_buffer *names,
                                   tritium_error *error) {
    tri_added_token *entries = (void *)section->data;
    const size_t count = section->size / sizeof *entries;
    sort_key *keys = tri_alloc(count, sizeof *keys);
    if (!keys || names->failed) {
        free(keys);
        return TRI_NO_MEMORY(error, "the added tokens");
    }
    for (size_t i = 0; i < count; i++)
        keys[i] = (sort_key){{names->data + entries[i].name_start, entries[i].name_size},
                             entries[i].flags,
                             entries[i].token};
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++)
        entries[i] =
            (tri_added_token){(uint32_t)(keys[i].text.data - names->data),
                              (uint32_t)keys[i].text.size, keys[i].token, keys[i].precedence};
    free(keys);
    return TRITIUM_OK;
}

static tritium_status compile_added(const tri_tokenizer_spec *spec, tri_blob_section section,
                                    tri_buffer *sections, tritium_error *error) {
    const tri_spec_added *added = (const void *)spec->added.data;
    tri_buffer *names = &sections[TRI_BLOB_NAMES];
    for (size_t i = 0; i < spec->added.size / sizeof *added; i++) {
        const size_t start = names->size;
        if (added[i].name.size == 0 || start > MAX_SECTION_BYTES) continue;
        if (section == TRI_BLOB_ADDED)
            tri_buffer_append(names, added[i].name.data, added[i].name.size);
        else if (added[i].flags & TRI_NORMALISED)
            append_normalised(names, added[i].name, spec);
        const tri_added_token entry = {(uint32_t)start, (uint32_t)(names->size - start),
                                       added[i].token, added[i].flags};
        if (entry.name_size > 0) tri_buffer_append(&sections[section], &entry, sizeof entry);
    }
    return sort_by_name(&sections[section], names, error);
}

// ---- The blob ----

// Points `view` at the sections so far, unless one of them has failed or grown too large.
static tritium_status update_view(const tri_buffer *sections, tritium_tokenizer *view,
                                  tritium_error *error) {
    for (size_t i = 0; i < TRI_BLOB_SECTIONS; i++) {
        if (sections[i].failed) return TRI_NO_MEMORY(error, "the tokenizer");
        if (sections[i].size > MAX_SECTION_BYTES)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "a part of the tokenizer is over %d bytes",
                            MAX_SECTION_BYTES);
        view->sections[i] = tri_buffer_span(&sections[i]);
    }
    return TRITIUM_OK;
}

static tritium_status check_token(const tri_tokenizer_spec *spec, tritium_token token,
                                  const char *role, tritium_error *error) {
    if (token == TRI_NO_TOKEN || (size_t)token < spec->token_count) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is token %d, but the vocabulary has %zu tokens",
                    role, token, spec->token_count);
}

static tritium_status check_spec(const tri_tokenizer_spec *spec, tritium_error *error) {
    if (spec->merges.failed || spec->added.failed) return TRI_NO_MEMORY(error, "the tokenizer");
    TRI_TRY(check_token(spec, spec->bos, "BOS", error));
    TRI_TRY(check_token(spec, spec->eos, "EOS", error));
    if ((spec->flags & TRI_ADDS_BOS) && spec->bos == TRI_NO_TOKEN)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "the tokenizer adds a BOS token, but names none");
    for (size_t i = 0; i < spec->stages.count; i++) {
        if (spec->stages.list[i].kind != TRI_TEXT_STAGE_SPLIT) continue;
        tri_pattern *pattern;
        TRI_TRY(tri_pattern_compile(spec->stages.list[i].text, &pattern, error));
        tri_pattern_free(pattern);
    }
    return TRITIUM_OK;
}

static tritium_status assemble(const tri_tokenizer_spec *spec, tri_buffer *sections,
                               tri_buffer *blob, tritium_error *error) {
    tritium_tokenizer view = {.token_count = spec->token_count};
    TRI_TRY(compile_texts(spec, sections, error));
    TRI_TRY(update_view(sections, &view, error));
    TRI_TRY(compile_order(&view, &sections[TRI_BLOB_ORDER], error));
    TRI_TRY(update_view(sections, &view, error));
    TRI_TRY(tri_compile_merges(spec, &view, sections, error));
    TRI_TRY(compile_added(spec, TRI_BLOB_ADDED, sections, error));
    TRI_TRY(compile_added(spec, TRI_BLOB_NORMALISED, sections, error));
    tri_buffer_append(&sections[TRI_BLOB_STAGES], spec->stages.list,
                      spec->stages.count * sizeof(tri_text_stage));
    if (spec->pre_name)
        tri_buffer_append(&sections[TRI_BLOB_PRE_NAME], spec->pre_name, strlen(spec->pre_name) + 1);
    tri_buffer_append(&sections[TRI_BLOB_TEMPLATE], spec->chat_template.data,
                      spec->chat_template.size);
    TRI_TRY(update_view(sections, &view, error));

    tri_blob_header header = {
        .version = TRI_BLOB_VERSION, .flags = spec->flags, .bos = spec->bos, .eos = spec->eos};
    memcpy(header.magic, TRI_BLOB_MAGIC, sizeof header.magic);
    if (tri_has_stage(&view, TRI_TEXT_STAGE_NORMALISE)) header.flags |= TRI_NORMALISES;
    find_byte_tokens(&view, &header);
    for (size_t i = 0; i < TRI_BLOB_SECTIONS; i++)
        header.section_sizes[i] = (uint32_t)sections[i].size;
    tri_buffer_append(blob, &header, sizeof header);
    for (size_t i = 0; i < TRI_BLOB_SECTIONS; i++) {
        tri_buffer_append(blob, sections[i].data, sections[i].size);
        tri_buffer_extend(blob, -sections[i].size % TRI_BLOB_ALIGNMENT);
    }
    return blob->failed ? TRI_NO_MEMORY(error, "the tokenizer") : TRITIUM_OK;
}

tritium_status tri_spec_compile(const tri_tokenizer_spec *spec, tri_buffer *blob,
                                tritium_error *error) {
    TRI_TRY(check_spec(spec, error));
    tri_buffer sections[TRI_BLOB_SECTIONS] = {0};
    const tritium_status status = assemble(spec, sections, blob, error);
    for (size_t i = 0; i < TRI_BLOB_SECTIONS; i++) tri_buffer_free(&sections[i]);
    return status;
}
