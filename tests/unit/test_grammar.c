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
    for (uint32_t now = tri_parser_restart(&parser); *document; document++) {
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
                "{\"a\": [1.5, true,\n  \"\\u00e9\xC3\xA9\"], \"the\":{}}");
    check_masks(*state,
                "{\"properties\":{\"there\":{\"enum\":[\"king\",\"kingdom\"]},"
                "\"then\":{\"pattern\":\"^[a-z ]+$\",\"maxLength\":9}}}",
                "{\"there\":\"king\",\"then\":\"my lord\"}");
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

// Each of the strings counts its own length, so that every byte makes a large new state.
static tri_grammar *create_ambiguous(const tritium_tokenizer *tokenizer, size_t count) {
    tri_buffer schema = {0};
    for (size_t i = 0; i < count; i++)
        tri_buffer_printf(&schema, "%s{\"maxLength\":%zu}", i ? "," : "{\"anyOf\":[", 1 + i % 500);
    tri_buffer_append_string(&schema, "]}");
    tri_grammar *grammar = create(tokenizer, schema.data);
    tri_buffer_free(&schema);
    assert_ok(read_byte(tokenizer, grammar, '"'));
    return grammar;
}

static void the_reply_survives_when_states_are_dropped(void **state) {
    tri_grammar *grammar = create_ambiguous(*state, 1000);
    uint64_t mask[WORDS];
    for (size_t length = 0; length < 500; length++) {
        if (length % 25 == 0) assert_ok(tri_grammar_mask(grammar, mask, ROWS, &test_error));
        assert_ok(read_byte(*state, grammar, 'a'));
    }
    assert_fails(read_byte(*state, grammar, 'a'), TRITIUM_BAD_ARGUMENT, "does not fit");
    assert_ok(read_byte(*state, grammar, '"'));
    tri_grammar_destroy(grammar);
}

static void too_many_open_alternatives_are_an_error(void **state) {
    tri_grammar *grammar = create_ambiguous(*state, 20000);
    tritium_status status = TRITIUM_OK;
    for (size_t length = 0; length < 500 && status == TRITIUM_OK; length++)
        status = read_byte(*state, grammar, 'a');
    assert_fails(status, TRITIUM_UNSUPPORTED, "too many alternatives");
    tri_grammar_destroy(grammar);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mask_is_exactly_the_tokens_that_parse),
        cmocka_unit_test(a_number_may_end_before_it_is_complete),
        cmocka_unit_test(a_vocabulary_without_the_next_byte_is_an_error),
        cmocka_unit_test(the_reply_survives_when_states_are_dropped),
        cmocka_unit_test(too_many_open_alternatives_are_an_error),
    };
    return cmocka_run_group_tests(tests, open_tokenizer, close_tokenizer);
}
