#include "text/tokenizer/compile/stages.h"

enum { MAX_PARTS = 64 };

typedef struct reading {
    tri_tokenizer_spec *spec;
    tritium_error *error;
    bool spelled;
} reading;

tritium_status tri_text_stages_add(tri_text_stages *stages, tri_text_stage_kind kind, uint32_t rule,
                                   tri_span text, tritium_error *error) {
    if (stages->count == TRI_MAX_STAGES)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the pre-tokeniser has more than %d stages",
                        TRI_MAX_STAGES);
    if (text.size >= TRI_MAX_STAGE_TEXT || memchr(text.data, '\0', text.size))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the pre-tokeniser has a pattern with a NUL, or of over %d bytes",
                        TRI_MAX_STAGE_TEXT - 1);
    tri_text_stage *stage = &stages->list[stages->count++];
    *stage = (tri_text_stage){.kind = kind, .rule = rule};
    memcpy(stage->text, text.data, text.size);
    return TRITIUM_OK;
}

static tritium_status add(reading *r, tri_text_stage_kind kind, uint32_t rule, const char *text) {
    return tri_text_stages_add(&r->spec->stages, kind, rule, tri_span_of(text), r->error);
}

static tritium_status refuse(reading *r, const char *what, const json_t *name) {
    return TRI_FAIL(r->error, TRITIUM_UNSUPPORTED, "the tokenizer's %s \"%.*s\" is not supported",
                    what, TRI_SPAN_SHOWN(tri_json_span(name)));
}

static bool is_set(const json_t *part, const char *key, bool by_default) {
    const json_t *value = tri_json_member(part, key);
    return value ? json_is_true(value) : by_default;
}

static tritium_status add_spelling(reading *r, bool sentencepiece) {
    if (r->spelled)
        return TRI_FAIL(r->error, TRITIUM_UNSUPPORTED,
                        "a tokenizer with more than one of ByteLevel, Metaspace and Replace is not "
                        "supported");
    r->spelled = true;
    if (sentencepiece) r->spec->flags |= TRI_SENTENCEPIECE;
    return add(r, TRI_TEXT_STAGE_SPELL, 0, "");
}

static tritium_status read_prepend(reading *r, const json_t *part) {
    const json_t *prefix = tri_json_member(part, "prepend");
    if (!tri_json_equals(prefix, TRI_SPACE_MARK)) return refuse(r, "Prepend normalizer of", prefix);
    return add(r, TRI_TEXT_STAGE_PREPEND, TRI_PREPEND_ALWAYS, TRI_SPACE_MARK);
}

static tritium_status read_replace(reading *r, const json_t *part) {
    const json_t *content = tri_json_member(part, "content");
    if (!tri_json_equals(tri_json_member(tri_json_member(part, "pattern"), "String"), " ") ||
        !tri_json_equals(content, TRI_SPACE_MARK))
        return refuse(r, "Replace normalizer that writes", content);
    return add_spelling(r, true);
}

static tritium_status read_normal_form(reading *r, const json_t *part) {
    static const char *const FORMS[TRI_NORMAL_FORMS] = {"NFC", "NFD", "NFKC", "NFKD"};
    uint32_t form = TRI_NFC;
    while (form < TRI_NFKD && !tri_json_equals(tri_json_member(part, "type"), FORMS[form])) form++;
    return add(r, TRI_TEXT_STAGE_NORMALISE, form, "");
}

static tritium_status add_split(reading *r, const json_t *part, tri_span pattern) {
    static const char *const RULES[TRI_SPLIT_RULES] = {
        "Isolated", "Contiguous", "MergedWithPrevious", "MergedWithNext", "Removed"};
    const json_t *behavior = tri_json_member(part, "behavior");
    uint32_t rule = TRI_SPLIT_ISOLATED;
    while (behavior && !tri_json_equals(behavior, RULES[rule]))
        if (++rule == TRI_SPLIT_RULES) return refuse(r, "split behavior", behavior);
    tri_text_stages *stages = &r->spec->stages;
    TRI_TRY(tri_text_stages_add(stages, TRI_TEXT_STAGE_SPLIT, rule, pattern, r->error));
    stages->list[stages->count - 1].invert = is_set(part, "invert", false);
    return TRITIUM_OK;
}

static tritium_status read_split(reading *r, const json_t *part) {
    const json_t *pattern = tri_json_member(part, "pattern");
    const json_t *regex = tri_json_member(pattern, "Regex");
    if (json_is_string(regex)) return add_split(r, part, tri_json_span(regex));

    const tri_span literal = tri_json_span(tri_json_member(pattern, "String"));
    if (literal.size == 0) return TRI_FAIL(r->error, TRITIUM_BAD_FILE, "a Split has no pattern");
    tri_buffer escaped = {0};
    for (size_t i = 0; i < literal.size; i++) {
        if ((uint8_t)literal.data[i] < 0x80)
            tri_buffer_printf(&escaped, "\\x%02X", (uint8_t)literal.data[i]);
        else
            tri_buffer_append(&escaped, &literal.data[i], 1);
    }
    tritium_status status = add_split(r, part, tri_buffer_span(&escaped));
    if (escaped.failed) status = TRI_NO_MEMORY(r->error, "a pattern");
    tri_buffer_free(&escaped);
    return status;
}

static tritium_status read_punctuation(reading *r, const json_t *part) {
    return add_split(r, part, tri_span_of(TRI_PUNCTUATION_PATTERN));
}

static tritium_status read_digits(reading *r, const json_t *part) {
    const bool individual = is_set(part, "individual_digits", false);
    return add(r, TRI_TEXT_STAGE_SPLIT, individual ? TRI_SPLIT_ISOLATED : TRI_SPLIT_CONTIGUOUS,
               TRI_DIGIT_PATTERN);
}

static tritium_status read_byte_level(reading *r, const json_t *part) {
    if (is_set(part, "add_prefix_space", true))
        TRI_TRY(add(r, TRI_TEXT_STAGE_PREPEND, TRI_PREPEND_IF_ABSENT, " "));
    if (is_set(part, "use_regex", true))
        TRI_TRY(add(r, TRI_TEXT_STAGE_SPLIT, TRI_SPLIT_ISOLATED, TRI_GPT2_PATTERN));
    return add_spelling(r, false);
}

static tritium_status read_metaspace(reading *r, const json_t *part) {
    const json_t *mark = tri_json_member(part, "replacement");
    const json_t *scheme = tri_json_member(part, "prepend_scheme");
    if (!tri_json_equals(mark, TRI_SPACE_MARK)) return refuse(r, "Metaspace replacement", mark);
    TRI_TRY(add_spelling(r, true));
    if (tri_json_equals(scheme, "first"))
        TRI_TRY(add(r, TRI_TEXT_STAGE_PREPEND, TRI_PREPEND_FIRST_IF_ABSENT, TRI_SPACE_MARK));
    else if (scheme ? tri_json_equals(scheme, "always") : is_set(part, "add_prefix_space", true))
        TRI_TRY(add(r, TRI_TEXT_STAGE_PREPEND, TRI_PREPEND_IF_ABSENT, TRI_SPACE_MARK));
    else if (scheme && !tri_json_equals(scheme, "never"))
        return refuse(r, "prepend_scheme", scheme);
    if (!is_set(part, "split", true)) return TRITIUM_OK;
    return add(r, TRI_TEXT_STAGE_SPLIT, TRI_SPLIT_WITH_NEXT, TRI_SPACE_MARK);
}

static const struct {
    const char *key;
    const char *type;
    tritium_status (*read)(reading *r, const json_t *part);
} READERS[] = {
    {"normalizer", "Prepend", read_prepend},
    {"normalizer", "Replace", read_replace},
    {"normalizer", "NFC", read_normal_form},
    {"normalizer", "NFD", read_normal_form},
    {"normalizer", "NFKC", read_normal_form},
    {"normalizer", "NFKD", read_normal_form},
    {"pre_tokenizer", "Split", read_split},
    {"pre_tokenizer", "Punctuation", read_punctuation},
    {"pre_tokenizer", "Digits", read_digits},
    {"pre_tokenizer", "ByteLevel", read_byte_level},
    {"pre_tokenizer", "Metaspace", read_metaspace},
};

static tritium_status read_part(reading *r, const char *key, const json_t *part) {
    const json_t *type = tri_json_member(part, "type");
    for (size_t i = 0; i < TRI_COUNT(READERS); i++)
        if (strcmp(READERS[i].key, key) == 0 && tri_json_equals(type, READERS[i].type))
            return READERS[i].read(r, part);
    return refuse(r, key, type);
}

// Reads root[key], where a Sequence, at any depth, has its parts under `list_key`.
static tritium_status read_parts(reading *r, const json_t *root, const char *key,
                                 const char *list_key) {
    const json_t *pending[MAX_PARTS] = {tri_json_member(root, key)};
    size_t count = pending[0] != NULL;
    while (count > 0) {
        const json_t *part = pending[--count];
        if (!tri_json_equals(tri_json_member(part, "type"), "Sequence")) {
            TRI_TRY(read_part(r, key, part));
            continue;
        }
        const json_t *list = tri_json_member(part, list_key);
        if (!json_is_array(list) || json_array_size(list) > MAX_PARTS - count)
            return TRI_FAIL(r->error, TRITIUM_BAD_FILE,
                            "a Sequence needs a list \"%s\" of at most %d", list_key, MAX_PARTS);
        for (size_t i = json_array_size(list); i-- > 0;) pending[count++] = json_array_get(list, i);
    }
    return TRITIUM_OK;
}

tritium_status tri_text_stages_from_json(tri_tokenizer_spec *spec, const json_t *root,
                                         tritium_error *error) {
    reading r = {spec, error, false};
    TRI_TRY(read_parts(&r, root, "normalizer", "normalizers"));
    TRI_TRY(add(&r, TRI_TEXT_STAGE_CUT, 0, ""));
    TRI_TRY(read_parts(&r, root, "pre_tokenizer", "pretokenizers"));
    if (r.spelled) return TRITIUM_OK;
    return TRI_FAIL(
        error, TRITIUM_UNSUPPORTED,
        "a BPE tokenizer with none of ByteLevel, Metaspace and Replace is not supported");
}
