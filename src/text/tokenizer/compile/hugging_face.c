// Reads tokenizer.json and tokenizer_config.json.
#include "text/tokenizer/compile/stages.h"
#include "text/tokenizer/spelling.h"

static tritium_status unsupported(const char *what, const json_t *name, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the tokenizer's %s \"%.*s\" is not supported",
                    what, TRI_SPAN_SHOWN(tri_json_span(name)));
}

static tritium_status read_options(tri_draft *draft, const json_t *model, tritium_error *error) {
    static const char *const AFFIXES[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    for (size_t i = 0; i < TRI_COUNT(AFFIXES); i++) {
        const json_t *affix = tri_json_member(model, AFFIXES[i]);
        if (tri_json_span(affix).size > 0) return unsupported(AFFIXES[i], affix, error);
    }
    if (json_number_value(tri_json_member(model, "dropout")) != 0)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the tokenizer's dropout is not supported");
    if ((draft->flags & TRI_SENTENCEPIECE) &&
        !json_is_true(tri_json_member(model, "byte_fallback")))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "a SentencePiece tokenizer without byte_fallback is not supported");
    if (json_is_true(tri_json_member(model, "ignore_merges"))) draft->flags |= TRI_IGNORE_MERGES;
    return TRITIUM_OK;
}

// ---- Tokens and merges ----

// Raises `*count` to include the id.
static tritium_status count_id(const json_t *id, size_t *count, tritium_error *error) {
    const json_int_t value = json_is_integer(id) ? json_integer_value(id) : -1;
    if (value < 0 || value >= TRI_MAX_TOKENS)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "a token's id is not an integer from 0 to %d",
                        TRI_MAX_TOKENS - 1);
    *count = tri_max(*count, (size_t)value + 1);
    return TRITIUM_OK;
}

static tritium_status shared_id(size_t id, tri_span first, tri_span second, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "the tokens \"%.*s\" and \"%.*s\" both have id %zu",
                    TRI_SPAN_SHOWN(first), TRI_SPAN_SHOWN(second), id);
}

static tritium_status read_added(tri_draft *draft, const json_t *entry, const json_t *unknown,
                                 tritium_error *error) {
    const json_t *content = tri_json_member(entry, "content");
    const tri_span name = tri_json_span(content);
    const size_t id = (size_t)json_integer_value(tri_json_member(entry, "id"));
    if (!json_is_string(content))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "the added token %zu has no content", id);
    if (json_is_true(tri_json_member(entry, "single_word")))
        return unsupported("single_word token", content, error);

    tri_draft_token *token = &draft->tokens[id];
    const bool in_vocab = token->type != TRI_TOKEN_UNUSED;
    if (in_vocab && tri_span_compare(token->spelling, name) != 0)
        return shared_id(id, token->spelling, name, error);
    token->spelling = name;
    if (json_is_true(tri_json_member(entry, "special")))
        token->type = json_equal(content, unknown) ? TRI_TOKEN_UNKNOWN : TRI_TOKEN_SPECIAL;
    else if (in_vocab || (draft->flags & TRI_SENTENCEPIECE))
        token->type = TRI_TOKEN_ADDED;
    else
        token->type = TRI_TOKEN_ADDED | TRI_VERBATIM;

    tri_draft_added added = {name, (uint32_t)id, 0};
    if (json_is_true(tri_json_member(entry, "lstrip"))) added.flags |= TRI_LSTRIP;
    if (json_is_true(tri_json_member(entry, "rstrip"))) added.flags |= TRI_RSTRIP;
    if (json_is_true(tri_json_member(entry, "normalized"))) added.flags |= TRI_NORMALISED;
    tri_buffer_append(&draft->added, &added, sizeof added);
    return TRITIUM_OK;
}

static tritium_status read_tokens(tri_draft *draft, const json_t *model, const json_t *added,
                                  tritium_error *error) {
    json_t *vocab = tri_json_member(model, "vocab"), *value;
    const char *key;
    size_t count = 0;
    json_object_foreach (vocab, key, value) TRI_TRY(count_id(value, &count, error));
    for (size_t i = 0; i < json_array_size(added); i++)
        TRI_TRY(count_id(tri_json_member(json_array_get(added, i), "id"), &count, error));
    TRI_TRY(tri_draft_reserve(draft, count, error));

    const bool fallback = json_is_true(tri_json_member(model, "byte_fallback"));
    json_object_foreach (vocab, key, value) {
        const size_t id = (size_t)json_integer_value(value);
        const tri_span spelling = tri_span_of(key);
        if (draft->tokens[id].type != TRI_TOKEN_UNUSED)
            return shared_id(id, draft->tokens[id].spelling, spelling, error);
        const bool byte = fallback && tri_fallback_byte(spelling) >= 0;
        draft->tokens[id] = (tri_draft_token){spelling, byte ? TRI_TOKEN_BYTE : TRI_TOKEN_NORMAL};
    }
    for (size_t i = 0; i < json_array_size(added); i++)
        TRI_TRY(read_added(draft, json_array_get(added, i), tri_json_member(model, "unk_token"),
                           error));
    return TRITIUM_OK;
}

static tritium_status read_merges(tri_draft *draft, const json_t *merges, tritium_error *error) {
    for (size_t i = 0; i < json_array_size(merges); i++) {
        const json_t *merge = json_array_get(merges, i);
        if (json_is_string(merge)) {
            TRI_TRY(tri_draft_add_merge(draft, tri_json_span(merge), error));
            continue;
        }
        const tri_draft_merge pair = {tri_json_span(json_array_get(merge, 0)),
                                      tri_json_span(json_array_get(merge, 1))};
        if (json_array_size(merge) != 2 || pair.left.size == 0 || pair.right.size == 0)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "merge %zu is not two tokens", i);
        tri_buffer_append(&draft->merges, &pair, sizeof pair);
    }
    return TRITIUM_OK;
}

// ---- BOS, EOS and the template ----

// `name` is a string, or an object with it as "content".
static tritium_token find_named(const tri_draft *draft, const json_t *name,
                                tritium_token otherwise) {
    const tri_span sought =
        tri_json_span(json_is_object(name) ? tri_json_member(name, "content") : name);
    for (size_t id = draft->token_count; sought.size > 0 && id-- > 0;)
        if (tri_span_compare(draft->tokens[id].spelling, sought) == 0) return (tritium_token)id;
    return otherwise;
}

static tritium_status read_processor(tri_draft *draft, const json_t *processor,
                                     tritium_error *error) {
    const json_t *type = tri_json_member(processor, "type");
    if (tri_json_equals(type, "ByteLevel")) return TRITIUM_OK; // it changes only offsets
    if (!tri_json_equals(type, "TemplateProcessing"))
        return unsupported("post_processor", type, error);

    const json_t *single = tri_json_member(processor, "single");
    for (size_t i = 0; i < json_array_size(single); i++) {
        const json_t *special = tri_json_member(json_array_get(single, i), "SpecialToken");
        if (!special) continue;
        const json_t *name = tri_json_member(special, "id");
        if (i > 0 || (draft->flags & TRI_ADDS_BOS))
            return unsupported("post_processor that also adds", name, error);
        draft->flags |= TRI_ADDS_BOS;
        draft->bos = find_named(draft, name, TRI_NO_TOKEN);
    }
    return TRITIUM_OK;
}

static tritium_status read_processors(tri_draft *draft, const json_t *processor,
                                      tritium_error *error) {
    if (!processor) return TRITIUM_OK;
    const json_t *list = tri_json_member(processor, "processors");
    if (!json_is_array(list)) return read_processor(draft, processor, error);
    for (size_t i = 0; i < json_array_size(list); i++)
        TRI_TRY(read_processor(draft, json_array_get(list, i), error));
    return TRITIUM_OK;
}

// The config holds one template, or a list of named ones.
static tri_span default_template(const json_t *config) {
    const json_t *templates = tri_json_member(config, "chat_template");
    for (size_t i = 0; i < json_array_size(templates); i++) {
        const json_t *entry = json_array_get(templates, i);
        if (tri_json_equals(tri_json_member(entry, "name"), "default"))
            return tri_json_span(tri_json_member(entry, "template"));
    }
    return tri_json_span(templates);
}

static tritium_status read_draft(tri_draft *draft, const tri_tokenizer_files *files,
                                 const json_t *root, const json_t *config, tritium_error *error) {
    const json_t *model = tri_json_member(root, "model");
    const json_t *type = tri_json_member(model, "type");
    if (type && !tri_json_equals(type, "BPE")) return unsupported("model", type, error);
    const json_t *merges = tri_json_member(model, "merges");
    if (!json_is_object(tri_json_member(model, "vocab")) || !json_is_array(merges))
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "this is not a BPE tokenizer.json: it lacks model.vocab or model.merges");
    TRI_TRY(tri_text_stages_from_json(draft, root, error));
    TRI_TRY(read_options(draft, model, error));
    TRI_TRY(read_tokens(draft, model, tri_json_member(root, "added_tokens"), error));
    TRI_TRY(read_merges(draft, merges, error));
    draft->pre_name = tri_text_stages_name(draft);
    draft->bos = find_named(draft, tri_json_member(config, "bos_token"), files->bos);
    draft->eos = find_named(draft, tri_json_member(config, "eos_token"), files->eos);
    draft->chat_template =
        files->chat_template.size ? files->chat_template : default_template(config);
    return read_processors(draft, tri_json_member(root, "post_processor"), error);
}

tritium_status tri_tokenizer_compile_json(const tri_tokenizer_files *files, tri_buffer *blob,
                                          tritium_error *error) {
    json_t *root = NULL, *config = NULL;
    tri_draft draft = {0};
    tritium_status status = tri_json_parse(files->tokenizer_json.data, files->tokenizer_json.size,
                                           "tokenizer.json", &root, error);
    if (status == TRITIUM_OK && files->config_json.size > 0)
        status = tri_json_parse_allowing(TRI_JSON_HUGE_INTEGERS, files->config_json.data,
                                         files->config_json.size, "tokenizer_config.json", &config,
                                         error);
    if (status == TRITIUM_OK) status = read_draft(&draft, files, root, config, error);
    if (status == TRITIUM_OK) status = tri_draft_compile(&draft, blob, error);
    tri_draft_free(&draft);
    json_decref(config);
    json_decref(root);
    return status;
}
