// Gathers the added tokens from every file that may declare one, and numbers them as transformers
// does: a name in the vocabulary keeps its id, and the others follow in the order in which they are
// declared.
#include <stdlib.h>

#include "base/memory.h"
#include "base/string.h"
#include "text/tokenizer/compile/hugging_face.h"

typedef struct added_token {
    tri_span name; // terminated
    uint32_t flags;
    bool special;
    bool own;         // the vocabulary's own file declares it
    tritium_token id; // as a file claims it, or TRI_NO_TOKEN; in the end, as it is
} added_token;

static added_token *listed(const tri_hf_tokenizer *t) {
    return (added_token *)(void *)t->added.data;
}

static size_t listed_count(const tri_hf_tokenizer *t) {
    return t->added.size / sizeof(added_token);
}

tri_span tri_hf_token_name(const json_t *token) {
    return tri_json_span(json_is_object(token) ? tri_json_member(token, "content") : token);
}

static tritium_token as_id(double number) {
    return number >= 0 && number < (double)TRI_MAX_TOKENS ? (tritium_token)number : TRI_NO_TOKEN;
}

static added_token describe(const json_t *token, bool special) {
    const json_t *normalised = tri_json_member(token, "normalized");
    const json_t *id = tri_json_member(token, "id");
    added_token added = {.name = tri_hf_token_name(token),
                         .special = special || json_is_true(tri_json_member(token, "special")),
                         .id = json_is_number(id) ? as_id(json_number_value(id)) : TRI_NO_TOKEN};
    if (json_is_true(tri_json_member(token, "lstrip"))) added.flags |= TRI_LSTRIP;
    if (json_is_true(tri_json_member(token, "rstrip"))) added.flags |= TRI_RSTRIP;
    if (json_is_true(tri_json_member(token, "single_word"))) added.flags |= TRI_SINGLE_WORD;
    if (normalised ? json_is_true(normalised) : !added.special) added.flags |= TRI_NORMALISED;
    return added;
}

// `*entry` is the listed token of that name, which is `token` if there was none; NULL when the name
// is empty.
static tritium_status find_or_add(tri_hf_tokenizer *t, added_token token, added_token **entry) {
    *entry = NULL;
    if (token.name.size == 0) return TRITIUM_OK;
    tri_buffer key = {0};
    tri_spell(&key, token.name, false); // a name may hold a NUL, and a key may not
    const json_t *known = key.failed ? NULL : json_object_get(t->added_by_name, key.data);
    const size_t position = known ? (size_t)json_integer_value(known) : listed_count(t);
    if (!known) tri_buffer_append(&t->added, &token, sizeof token);
    const bool done =
        known || (!key.failed && !t->added.failed &&
                  json_object_set_new_nocheck(t->added_by_name, key.data,
                                              json_integer((json_int_t)position)) == 0);
    tri_buffer_free(&key);
    if (!done) return TRI_NO_MEMORY(t->error, "the added tokens");
    *entry = &listed(t)[position];
    return TRITIUM_OK;
}

// A later description of a token replaces its flags. It never makes a special one plain.
static tritium_status add_or_update(tri_hf_tokenizer *t, added_token token) {
    added_token *entry;
    TRI_TRY(find_or_add(t, token, &entry));
    if (!entry) return TRITIUM_OK;
    entry->flags = token.flags;
    entry->special = entry->special || token.special;
    return TRITIUM_OK;
}

tritium_status tri_hf_add_described(tri_hf_tokenizer *t, const json_t *token) {
    added_token added = describe(token, false);
    added.own = true;
    if (json_is_string(tri_json_member(token, "content"))) return add_or_update(t, added);
    return TRI_FAIL(t->error, TRITIUM_BAD_FILE, "the added token %d has no content", added.id);
}

tritium_status tri_hf_add_named(tri_hf_tokenizer *t, tri_span name, bool special) {
    return add_or_update(t, (added_token){name, 0, special, true, TRI_NO_TOKEN});
}

// ---- The other files ----

static int compare_ids(const void *left, const void *right) {
    const added_token *a = left, *b = right;
    return a->id != b->id ? (a->id > b->id) - (a->id < b->id) : tri_span_compare(a->name, b->name);
}

// `table` maps ids to descriptions, as tokenizer_config.json's does, or names to ids, as
// added_tokens.json does.
static tritium_status add_table(tri_hf_tokenizer *t, json_t *table) {
    added_token *tokens = tri_alloc(json_object_size(table), sizeof *tokens), *entry;
    if (!tokens) return TRI_NO_MEMORY(t->error, "the added tokens");
    size_t count = 0;
    const char *key;
    json_t *value;
    bool described = true;
    json_object_foreach (table, key, value) {
        described = !json_is_number(value);
        added_token *token = &tokens[count++];
        *token = describe(value, false);
        token->id = as_id(described ? (double)strtol(key, NULL, 10) : json_number_value(value));
        if (!described) token->name = tri_span_of(key);
    }
    qsort(tokens, count, sizeof *tokens, compare_ids);
    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; i < count && status == TRITIUM_OK; i++)
        status = described ? add_or_update(t, tokens[i]) : find_or_add(t, tokens[i], &entry);
    free(tokens);
    return status;
}

static tritium_status add_special(tri_hf_tokenizer *t, const json_t *token) {
    added_token *entry;
    TRI_TRY(find_or_add(t, describe(token, true), &entry));
    if (entry && !entry->own) entry->special = true;
    return TRITIUM_OK;
}

// A token that is given a role is special, and is added if need be.
static tritium_status add_tokens_with_roles(tri_hf_tokenizer *t) {
    static const char *const ROLES[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                        "pad_token", "cls_token", "mask_token"};
    static const char *const LISTS[] = {"extra_special_tokens", "additional_special_tokens"};
    const char *key;
    json_t *value;
    for (size_t i = 0; i < TRI_COUNT(ROLES); i++)
        TRI_TRY(add_special(t, tri_json_member(t->config, ROLES[i])));
    json_object_foreach (t->config, key, value)
        if (tri_ends_with(key, "_token")) TRI_TRY(add_special(t, value));
    for (size_t i = 0; i < TRI_COUNT(LISTS); i++) {
        json_t *list = tri_json_member(t->config, LISTS[i]);
        json_object_foreach (list, key, value) TRI_TRY(add_special(t, value));
        for (size_t j = 0; j < json_array_size(list); j++)
            TRI_TRY(add_special(t, json_array_get(list, j)));
    }
    return TRITIUM_OK;
}

// Two older files count only while tokenizer_config.json has no table of its own.
static tritium_status add_from_other_files(tri_hf_tokenizer *t) {
    json_t *table = tri_json_member(t->config, "added_tokens_decoder"), *roles;
    if (!table) {
        TRI_TRY(tri_hf_parse(t, t->files->added_tokens, "added_tokens.json", &table));
        TRI_TRY(tri_hf_parse(t, t->files->special_tokens_map, "special_tokens_map.json", &roles));
        if (roles && json_object_update(t->config, roles) != 0)
            return TRI_NO_MEMORY(t->error, "the special tokens");
    }
    TRI_TRY(add_table(t, table));
    return add_tokens_with_roles(t);
}

// ---- Numbering ----

static tritium_status measure_vocab(const tri_hf_tokenizer *t, size_t *size) {
    const char *spelling;
    json_t *id;
    *size = 0;
    json_object_foreach (t->vocab, spelling, id) {
        const json_int_t value = json_is_integer(id) ? json_integer_value(id) : -1;
        if (value < 0 || value >= TRI_MAX_TOKENS)
            return TRI_FAIL(t->error, TRITIUM_BAD_FILE,
                            "a token's id is not an integer from 0 to %d", TRI_MAX_TOKENS - 1);
        *size = tri_max(*size, (size_t)value + 1);
    }
    return TRITIUM_OK;
}

static tritium_status place_vocab(tri_hf_tokenizer *t) {
    const char *key;
    json_t *id;
    json_object_foreach (t->vocab, key, id) {
        tri_spec_token *token = &t->spec.tokens[json_integer_value(id)];
        const tri_span spelling = tri_span_of(key);
        if (token->type != TRI_TOKEN_UNUSED)
            return TRI_FAIL(t->error, TRITIUM_BAD_FILE,
                            "the tokens \"%.*s\" and \"%.*s\" both have id %d",
                            TRI_SPAN_SHOWN(token->spelling), TRI_SPAN_SHOWN(spelling),
                            (int)json_integer_value(id));
        const bool byte = t->byte_fallback && tri_fallback_byte(spelling) >= 0;
        *token = (tri_spec_token){spelling, byte ? TRI_TOKEN_BYTE : TRI_TOKEN_NORMAL};
    }
    return TRITIUM_OK;
}

// A claimed id holds only where it fills a gap in the vocabulary. `*next` is the first free id.
static size_t place_added(tri_hf_tokenizer *t, const added_token *added, size_t *next) {
    const bool has_nul = strlen(added->name.data) != added->name.size;
    const json_t *in_vocab = has_nul ? NULL : json_object_get(t->vocab, added->name.data);
    size_t id = (size_t)added->id;
    if (in_vocab)
        id = (size_t)json_integer_value(in_vocab);
    else if (id >= *next || t->spec.tokens[id].type != TRI_TOKEN_UNUSED)
        id = (*next)++;

    uint8_t type = TRI_TOKEN_ADDED;
    if (added->special)
        type = tri_span_equal(added->name, t->unknown) ? TRI_TOKEN_UNKNOWN : TRI_TOKEN_SPECIAL;
    else if (!in_vocab && !(t->spec.flags & TRI_SENTENCEPIECE))
        type |= TRI_VERBATIM;
    t->spec.tokens[id] = (tri_spec_token){added->name, type};
    tri_buffer_append(&t->spec.added, &(tri_spec_added){added->name, (uint32_t)id, added->flags},
                      sizeof(tri_spec_added));
    return id;
}

tritium_status tri_hf_number_tokens(tri_hf_tokenizer *t) {
    size_t next;
    TRI_TRY(measure_vocab(t, &next));
    TRI_TRY(add_from_other_files(t));
    TRI_TRY(tri_spec_reserve(&t->spec, next + listed_count(t), t->error));
    TRI_TRY(place_vocab(t));
    bool noticed = false;
    for (const added_token *added = listed(t); added && added < listed(t) + listed_count(t);
         added++) {
        const size_t id = place_added(t, added, &next);
        if (noticed || added->id == TRI_NO_TOKEN || (size_t)added->id == id) continue;
        noticed = true;
        tri_hf_notice(t,
                      "the added token \"%.*s\" is listed as %d, but transformers numbers it %zu; "
                      "added tokens get transformers' numbers",
                      TRI_SPAN_SHOWN(added->name), added->id, id);
    }
    t->spec.token_count = next;
    return TRITIUM_OK;
}
