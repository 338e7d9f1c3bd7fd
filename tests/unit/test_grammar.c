// The grammar's masks and caches. What schemas mean is tested in tests/cli/test_json_schema.py.
#include "support/check.h"
#include "text/grammar/grammar.h"
#include "text/grammar/parser.h"
#include "text/tokenizer/blob.h"

enum { ROWS = 2048 + 70, WORDS = (ROWS + 63) / 64 }; // a model may have more rows than tokens

static int open_tokenizer(void **state) {
    tritium_tokenizer *tokenizer;
    assert_ok(
        tritium_tokenizer_open(TEST_DATA "/tiny/packed/tokenizer.json", &tokenizer, &test_error));
    assert_true(tri_tokenizer_size(tokenizer) < ROWS);
    *state = tokenizer;
    return 0;
}

static int close_tokenizer(void **state) {
    tritium_tokenizer_close(*state);
    return 0;
}

static tri_grammar *create(const tritium_tokenizer *tokenizer, const char *schema) {
    tri_grammar *grammar;
    assert_ok(tri_grammar_create(schema, strlen(schema), false, tokenizer, &grammar, &test_error));
    return grammar;
}

static tritium_status read_byte(const tritium_tokenizer *tokenizer, tri_grammar *grammar,
                                char byte) {
    return tri_grammar_advance(grammar, tokenizer->header->byte_tokens[(uint8_t)byte], &test_error);
}

static bool allows(const uint64_t *mask, tritium_token token) {
    return mask[token / 64] >> token % 64 & 1;
}

// Holds each mask along a document against the parser, tried on every token by itself.
static void check_masks(const tritium_tokenizer *tokenizer, const char *rules,
                        const char *document) {
    tri_grammar *grammar = create(tokenizer, rules);
    tri_schema schema = {0};
    assert_ok(tri_schema_compile(&schema, tri_span_of(rules), &test_error));
    tri_parser parser = {.schema = &schema};
    for (uint32_t now = tri_parser_start(&parser, 0); *document; document++) {
        uint64_t mask[WORDS];
        assert_ok(tri_grammar_mask(grammar, mask, ROWS, &test_error));
        for (tritium_token token = 0; token < 64 * WORDS; token++) {
            const tri_span text = tri_token_text(tokenizer, token);
            uint32_t next = text.size ? now : TRI_NONE;
            for (size_t i = 0; i < text.size && next != TRI_NONE; i++)
                next = tri_parser_step(&parser, next, (uint8_t)text.data[i]);
            assert_int_equal(allows(mask, token), next != TRI_NONE);
        }
        assert_false(tri_grammar_may_end(grammar));
        assert_ok(read_byte(tokenizer, grammar, *document));
        now = tri_parser_step(&parser, now, (uint8_t)*document);
    }
    assert_true(tri_grammar_is_complete(grammar));
    tri_parser_free(&parser);
    tri_schema_free(&schema);
    tri_grammar_destroy(grammar);
}

static void a_mask_is_exactly_the_tokens_that_parse(void **state) {
    check_masks(*state, "{\"type\":\"object\"}",
                "{\"a\": [1.5, true,\"\\u00e9\xC3\xA9\"], \"the\":{}}");
    check_masks(*state,
                "{\"properties\":{\"there\":{\"enum\":[\"king\",\"kingdom\"]},"
                "\"then\":{\"pattern\":\"^[a-z ]+$\",\"maxLength\":9}}}",
                "{\"there\":\"king\",\"then\":\"my lord\"}");
    check_masks(*state,
                "{\"items\":{\"anyOf\":[{\"maxLength\":2},{\"minLength\":5,\"maxLength\":6}]}}",
                "[\"\xC3\xA9\", \"my lor\",\"\"]");
    check_masks(*state, "{\"anyOf\":[{\"maxLength\":3},{\"const\":\" the kingdom\"}]}",
                "\" the kingdom\"");
    check_masks(
        *state,
        "{\"x-indent\":true,\"uniqueItems\":true,\"items\":{\"enum\":[\"the\",\"thee\",1]}}",
        "[\n  \"thee\", 1,\"the\"\n]");
}

static void a_number_may_end_before_it_is_complete(void **state) {
    tri_grammar *grammar = create(*state, "{\"enum\":[1,12]}");
    assert_ok(read_byte(*state, grammar, '1'));
    assert_true(tri_grammar_may_end(grammar) && !tri_grammar_is_complete(grammar));
    assert_fails(read_byte(*state, grammar, '3'), TRITIUM_BAD_ARGUMENT, "does not fit");
    assert_ok(read_byte(*state, grammar, '2'));
    assert_true(tri_grammar_is_complete(grammar));
    tri_grammar_destroy(grammar);
}

static void a_vocabulary_without_the_next_byte_is_an_error(void **state) {
    tri_grammar *grammar = create(*state, "{\"type\":\"object\"}");
    uint64_t mask[WORDS];
    assert_fails(tri_grammar_mask(grammar, mask, 1, &test_error), TRITIUM_UNSUPPORTED, "no token");
    tri_grammar_destroy(grammar);
}

static void read_bytes(const tritium_tokenizer *tokenizer, tri_grammar *grammar, const char *text) {
    for (; *text; text++) assert_ok(read_byte(tokenizer, grammar, *text));
}

static void assert_draft(const tritium_tokenizer *tokenizer, tri_grammar *grammar,
                         const char *expected) {
    tritium_token tokens[32];
    const size_t count = tri_grammar_draft(grammar, tokens, TRI_COUNT(tokens));
    tri_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        const tri_span piece = tri_token_text(tokenizer, tokens[i]);
        tri_buffer_append(&text, piece.data, piece.size);
    }
    assert_string_equal(tri_buffer_span(&text).data, expected);
    assert_int_equal(tri_grammar_draft(grammar, tokens, 1), count > 0);
    tri_buffer_free(&text);
}

static void a_draft_is_the_text_that_is_forced(void **state) {
    tri_grammar *grammar =
        create(*state, "{\"properties\":{\"the king\":{\"enum\":[\"lives\",\"dies\"]}},"
                       "\"required\":[\"the king\"]}");
    assert_draft(*state, grammar, "{\"the king\":");
    read_bytes(*state, grammar, "{\"the king\":");
    assert_draft(*state, grammar, "");
    read_bytes(*state, grammar, "\"d");
    assert_draft(*state, grammar, "ies\"}");
    tri_grammar_destroy(grammar);
}

// Each has its number, from 1, between `before` and `after`.
static void write_alternatives(tri_buffer *schema, const char *before, const char *after,
                               size_t count) {
    for (size_t i = 0; i < count; i++)
        tri_buffer_printf(schema, "%s%s%zu%s", i ? "," : "{\"anyOf\":[", before, 1 + i, after);
    tri_buffer_append_string(schema, "]}");
}

static void strings_that_differ_in_length_are_read_as_one(void **state) {
    (void)state;
    tri_buffer rules = {0};
    write_alternatives(&rules, "{\"properties\":{\"a\":{\"maxLength\":", "}}}", 1000);
    tri_schema schema = {0};
    assert_ok(tri_schema_compile(&schema, tri_buffer_span(&rules), &test_error));
    tri_parser parser = {.schema = &schema};
    uint32_t now = tri_parser_start(&parser, 0), room;
    for (const char *text = "{\"a\":\"bcd"; *text; text++) {
        parser.work = 0;
        now = tri_parser_step(&parser, now, (uint8_t)*text);
    }
    assert_in_range(parser.work, 1, 10);
    assert_true(tri_parser_is_in_free_text(&parser, now, &room));
    assert_int_equal(room, 997);
    tri_parser_free(&parser);
    tri_schema_free(&schema);
    tri_buffer_free(&rules);
}

// Each of the arrays counts its own items, so that every item makes large new states.
static void the_reply_survives_when_states_are_dropped(void **state) {
    tri_buffer schema = {0};
    tri_buffer_append_string(&schema, "{\"uniqueItems\":true,\"items\":{\"enum\":[0");
    for (size_t i = 1; i < 300; i++) tri_buffer_printf(&schema, ",%zu", i);
    tri_buffer_append_string(&schema, "]},\"allOf\":[");
    write_alternatives(&schema, "{\"maxItems\":", "}", 280);
    tri_buffer_append_string(&schema, "]}");
    tri_grammar *grammar = create(*state, schema.data);
    uint64_t mask[WORDS];
    for (size_t i = 0; i < 279; i++) {
        tri_buffer_truncate(&schema, 0);
        tri_buffer_printf(&schema, "%c%zu", i ? ',' : '[', 299 - i);
        read_bytes(*state, grammar, schema.data);
        if (i % 25 == 0) assert_ok(tri_grammar_mask(grammar, mask, ROWS, &test_error));
    }
    read_bytes(*state, grammar, ",2");
    assert_fails(read_byte(*state, grammar, '9'), TRITIUM_BAD_ARGUMENT, "does not fit");
    read_bytes(*state, grammar, "0");
    assert_fails(read_byte(*state, grammar, ','), TRITIUM_BAD_ARGUMENT, "does not fit");
    read_bytes(*state, grammar, "]");
    assert_true(tri_grammar_is_complete(grammar));
    tri_buffer_free(&schema);
    tri_grammar_destroy(grammar);
}

static void the_work_of_a_mask_is_bounded(void **state) {
    tri_buffer schema = {0};
    write_alternatives(&schema, "{\"pattern\":\"^.{0,12}$|^", "$\"}", 4000);
    tri_grammar *grammar = create(*state, schema.data);
    read_bytes(*state, grammar, "\"");
    uint64_t mask[WORDS];
    assert_fails(tri_grammar_mask(grammar, mask, ROWS, &test_error), TRITIUM_UNSUPPORTED,
                 "too many alternatives");
    read_bytes(*state, grammar, "a\"");
    tri_buffer_free(&schema);
    tri_grammar_destroy(grammar);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mask_is_exactly_the_tokens_that_parse),
        cmocka_unit_test(a_number_may_end_before_it_is_complete),
        cmocka_unit_test(a_vocabulary_without_the_next_byte_is_an_error),
        cmocka_unit_test(the_reply_survives_when_states_are_dropped),
        cmocka_unit_test(the_work_of_a_mask_is_bounded),
        cmocka_unit_test(strings_that_differ_in_length_are_read_as_one),
        cmocka_unit_test(a_draft_is_the_text_that_is_forced),
    };
    return cmocka_run_group_tests(tests, open_tokenizer, close_tokenizer);
}
