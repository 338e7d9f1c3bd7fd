// Reads tokenizer.json, and what tokenizer_config.json says of BOS, EOS and the chat template.
#include "text/tokenizer/compile/hugging_face.h"

#include <stdarg.h>
#include <stdio.h>

void tri_hf_notice(const tri_hf_tokenizer *t, const char *format, ...) {
    if (!t->files->notice) return;
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    t->files->notice(t->files->context, message);
}

static tritium_status keep(tri_hf_tokenizer *t, json_t *document) {
    if (json_array_append_new(t->documents, document) == 0) return TRITIUM_OK;
    return TRI_NO_MEMORY(t->error, "the tokenizer");
}

tritium_status tri_hf_parse(tri_hf_tokenizer *t, tri_span text, const char *name, json_t **root) {
    *root = NULL;
    if (text.size == 0) return TRITIUM_OK;
    TRI_TRY(
        tri_json_parse_allowing(TRI_JSON_AS_PYTHON, text.data, text.size, name, root, t->error));
    TRI_TRY(keep(t, *root));
    if (json_is_object(*root)) return TRITIUM_OK;
    return TRI_FAIL(t->error, TRITIUM_BAD_FILE, "%s is not a JSON object", name);
}

// ---- tokenizer.json ----

static tritium_status unsupported(const char *what, const json_t *name, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the tokenizer's %s \"%.*s\" is not supported",
                    what, TRI_SPAN_SHOWN(tri_json_span(name)));
}

static tritium_status read_options(tri_hf_tokenizer *t, const json_t *model) {
    static const char *const AFFIXES[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    for (size_t i = 0; i < TRI_COUNT(AFFIXES); i++) {
        const json_t *affix = tri_json_member(model, AFFIXES[i]);
        if (tri_json_span(affix).size > 0) return unsupported(AFFIXES[i], affix, t->error);
    }
    if (json_number_value(tri_json_member(model, "dropout")) != 0)
        tri_hf_notice(t, "the tokenizer's dropout is for training, and is ignored");
    if (json_is_true(tri_json_member(model, "ignore_merges"))) t->spec.flags |= TRI_IGNORE_MERGES;
    t->byte_fallback = json_is_true(tri_json_member(model, "byte_fallback"));
    t->unknown = tri_json_span(tri_json_member(model, "unk_token"));
    return TRITIUM_OK;
}

static tritium_status read_merges(tri_tokenizer_spec *spec, const json_t *merges,
                                  tritium_error *error) {
    for (size_t i = 0; i < json_array_size(merges); i++) {
        const json_t *merge = json_array_get(merges, i);
        if (json_is_string(merge)) {
            TRI_TRY(tri_spec_add_merge(spec, tri_json_span(merge), error));
            continue;
        }
        const tri_spec_merge pair = {tri_json_span(json_array_get(merge, 0)),
                                     tri_json_span(json_array_get(merge, 1))};
        if (json_array_size(merge) != 2 || pair.left.size == 0 || pair.right.size == 0)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "merge %zu is not two tokens", i);
        tri_buffer_append(&spec->merges, &pair, sizeof pair);
    }
    return TRITIUM_OK;
}

static tritium_status read_tokenizer_json(tri_hf_tokenizer *t, const json_t **processor) {
    const tri_span text = t->files->tokenizer_json;
    json_t *root;
    TRI_TRY(tri_json_parse(text.data, text.size, "tokenizer.json", &root, t->error));
    TRI_TRY(keep(t, root));
    const json_t *model = tri_json_member(root, "model");
    const json_t *type = tri_json_member(model, "type");
    if (type && !tri_json_equals(type, "BPE")) return unsupported("model", type, t->error);
    const json_t *merges = tri_json_member(model, "merges");
    t->vocab = json_incref(tri_json_member(model, "vocab"));
    if (!json_is_object(t->vocab) || !json_is_array(merges))
        return TRI_FAIL(t->error, TRITIUM_BAD_FILE,
                        "this is not a BPE tokenizer.json: it lacks model.vocab or model.merges");
    TRI_TRY(tri_text_stages_from_json(&t->spec, root, t->error));
    TRI_TRY(read_options(t, model));
    const json_t *added = tri_json_member(root, "added_tokens");
    for (size_t i = 0; i < json_array_size(added); i++)
        TRI_TRY(tri_hf_add_described(t, json_array_get(added, i)));
    t->spec.pre_name = tri_text_stages_name(&t->spec);
    *processor = tri_json_member(root, "post_processor");
    return read_merges(&t->spec, merges, t->error);
}

// ---- BOS and EOS ----

static tritium_token find_named(const tri_tokenizer_spec *spec, const json_t *name,
                                tritium_token otherwise) {
    const tri_span sought = tri_hf_token_name(name);
    for (size_t id = spec->token_count; sought.size > 0 && id-- > 0;)
        if (tri_span_equal(spec->tokens[id].spelling, sought)) return (tritium_token)id;
    return (size_t)otherwise < spec->token_count ? otherwise : TRI_NO_TOKEN;
}

// The id in the processor's own table wins, because a renamed token keeps its old name there.
static tritium_status add_bos(tri_hf_tokenizer *t, const json_t *processor, const json_t *name) {
    const json_t *entry =
        tri_json_member(tri_json_member(processor, "special_tokens"), tri_json_span(name).data);
    const json_t *ids = tri_json_member(entry, "ids"), *id = json_array_get(ids, 0);
    if ((t->spec.flags & TRI_ADDS_BOS) || json_array_size(ids) > 1)
        return unsupported("post_processor that also adds", name, t->error);
    const json_int_t number = json_is_integer(id) ? json_integer_value(id) : -1;
    t->spec.flags |= TRI_ADDS_BOS;
    t->spec.bos = number >= 0 && (uint64_t)number < t->spec.token_count
                      ? (tritium_token)number
                      : find_named(&t->spec, name, TRI_NO_TOKEN);
    return TRITIUM_OK;
}

static tritium_status read_processor(tri_hf_tokenizer *t, const json_t *processor) {
    const json_t *type = tri_json_member(processor, "type");
    if (tri_json_equals(type, "ByteLevel")) return TRITIUM_OK; // it changes only offsets
    if (!tri_json_equals(type, "TemplateProcessing"))
        return unsupported("post_processor", type, t->error);

    const json_t *single = tri_json_member(processor, "single");
    bool after_text = false;
    for (size_t i = 0; i < json_array_size(single); i++) {
        const json_t *special = tri_json_member(json_array_get(single, i), "SpecialToken");
        const json_t *name = tri_json_member(special, "id");
        if (!special)
            after_text = true;
        else if (!after_text)
            TRI_TRY(add_bos(t, processor, name));
        else if (!t->files->embeds)
            tri_hf_notice(t,
                          "the tokenizer was saved to put %.*s after every text (add_eos_token); "
                          "prompts do not get it, since nothing would follow",
                          TRI_SPAN_SHOWN(tri_json_span(name)));
    }
    return TRITIUM_OK;
}

static tritium_status read_processors(tri_hf_tokenizer *t, const json_t *processor) {
    if (!processor) return TRITIUM_OK;
    const json_t *list = tri_json_member(processor, "processors");
    if (!json_is_array(list)) return read_processor(t, processor);
    for (size_t i = 0; i < json_array_size(list); i++)
        TRI_TRY(read_processor(t, json_array_get(list, i)));
    return TRITIUM_OK;
}

// ---- The chat template ----

// `templates` is a list of {name, template}, or an object of templates by name.
static tri_span named_template(const json_t *templates, const char *name) {
    for (size_t i = 0; i < json_array_size(templates); i++) {
        const json_t *entry = json_array_get(templates, i);
        if (tri_json_equals(tri_json_member(entry, "name"), name))
            return tri_json_span(tri_json_member(entry, "template"));
    }
    return tri_json_span(tri_json_member(templates, name));
}

// Jinja drops a template's last line end. trim_blocks removes the line end that is written after
// `tag`, and the empty expression keeps lstrip_blocks from stripping blanks before the next tag.
static void append_branch(tri_buffer *out, const char *tag, tri_span template) {
    if (template.size > 0 && template.data[template.size - 1] == '\n') template.size--;
    if (template.size > 0 && template.data[template.size - 1] == '\r') template.size--;
    tri_buffer_printf(out, "%s\n", tag);
    tri_buffer_append(out, template.data, template.size);
    tri_buffer_append_string(out, "{{ '' }}");
}

// transformers picks the template called tool_use when it is given tools. One template does both.
static tritium_status read_template(tri_hf_tokenizer *t) {
    tri_span usual = t->files->chat_template, for_tools = t->files->tool_template;
    const json_t *templates = tri_json_member(t->config, "chat_template");
    if (usual.size == 0 && !templates) {
        json_t *file;
        TRI_TRY(tri_hf_parse(t, t->files->chat_template_json, "chat_template.json", &file));
        templates = tri_json_member(file, "chat_template");
    }
    if (usual.size == 0 && templates) {
        const bool lone = json_is_string(templates);
        usual = lone ? tri_json_span(templates) : named_template(templates, "default");
        for_tools = named_template(templates, "tool_use");
        if (!lone && usual.size == 0)
            tri_hf_notice(t, "none of the chat templates is called \"default\", so none is kept");
    }
    t->spec.chat_template = usual;
    if (usual.size == 0 || for_tools.size == 0) return TRITIUM_OK;
    append_branch(&t->chat_template, "{% if tools %}", for_tools);
    append_branch(&t->chat_template, "{% else %}", usual);
    tri_buffer_append_string(&t->chat_template, "{% endif %}");
    t->spec.chat_template = tri_buffer_span(&t->chat_template);
    return t->chat_template.failed ? TRI_NO_MEMORY(t->error, "the chat template") : TRITIUM_OK;
}

// ---- All of it ----

static tritium_status read_spec(tri_hf_tokenizer *t) {
    const tri_tokenizer_files *files = t->files;
    tri_tokenizer_spec *spec = &t->spec;
    if (!t->documents || !t->added_by_name) return TRI_NO_MEMORY(t->error, "the tokenizer");
    TRI_TRY(tri_hf_parse(t, files->config_json.size ? files->config_json : tri_span_of("{}"),
                         "tokenizer_config.json", &t->config));
    const json_t *processor = NULL;
    if (!files->tokenizer_json.data && files->tokenizer_model.data)
        TRI_TRY(tri_hf_read_sentencepiece(t));
    else if (!files->tokenizer_json.data && files->vocab_json.data)
        TRI_TRY(tri_hf_read_vocab_and_merges(t));
    else
        TRI_TRY(read_tokenizer_json(t, &processor));
    TRI_TRY(tri_hf_number_tokens(t));
    if (t->scores.size > 0) { // added tokens score 0
        tri_buffer_extend(&t->scores, spec->token_count * sizeof(float) - t->scores.size);
        if (t->scores.failed) return TRI_NO_MEMORY(t->error, "the vocabulary");
        spec->scores = (const void *)t->scores.data;
    }
    spec->bos = find_named(spec, tri_json_member(t->config, "bos_token"), files->bos);
    spec->eos = find_named(spec, tri_json_member(t->config, "eos_token"), files->eos);
    tri_spec_give_roles(spec,
                        find_named(spec, tri_json_member(t->config, "pad_token"), TRI_NO_TOKEN),
                        find_named(spec, tri_json_member(t->config, "unk_token"), TRI_NO_TOKEN));
    TRI_TRY(read_processors(t, processor));
    return read_template(t);
}

tritium_status tri_tokenizer_compile_json(const tri_tokenizer_files *files, tri_buffer *blob,
                                          tritium_error *error) {
    tri_hf_tokenizer t = {
        .files = files, .error = error, .added_by_name = json_object(), .documents = json_array()};
    tritium_status status = read_spec(&t);
    if (status == TRITIUM_OK) status = tri_spec_compile(&t.spec, blob, error);
    tri_spec_free(&t.spec);
    tri_buffer_free(&t.scores);
    tri_buffer_free(&t.added);
    tri_buffer_free(&t.chat_template);
    json_decref(t.vocab);
    json_decref(t.added_by_name);
    json_decref(t.documents);
    return status;
}
