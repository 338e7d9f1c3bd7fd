// Streamed text against one-shot text, however the bytes are cut.
#include <stdlib.h>

#include "base/random.h"
#include "support/check.h"
#include "text/stream.h"
#include "text/tokenizer/tokenizer.h"
#include "text/utf8.h"

#define FFFD "\xEF\xBF\xBD"

typedef struct streamed {
    tri_text_stream *stream;
    tri_buffer text;
    bool stopped;
} streamed;

static streamed start(const char *const *stops, size_t count) {
    streamed s = {0};
    assert_ok(tri_text_stream_create(stops, count, &s.stream, &test_error));
    return s;
}

// Returns what these bytes release, which must be valid by itself.
static const char *push(streamed *s, tri_span bytes) {
    const size_t before = s->text.size;
    s->stopped = tri_text_stream_push(s->stream, bytes.data, bytes.size, &s->text);
    const tri_span piece = tri_span_from(tri_buffer_span(&s->text), before);
    assert_int_equal(tri_utf8_run(piece, true), piece.size);
    return piece.data;
}

static void finish_with(streamed *s, const char *expected, bool stopped) {
    assert_int_equal(tri_text_stream_finish(s->stream, &s->text), stopped);
    assert_string_equal(tri_buffer_span(&s->text).data, expected);
    tri_text_stream_destroy(s->stream);
    tri_buffer_free(&s->text);
}

static void characters_split_between_tokens_arrive_whole(void **state) {
    (void)state;
    const char *const text = "na\xC3\xAFve \xE8\xAA\x9E \xF0\x9F\x98\x80!";
    tritium_tokenizer *tokenizer;
    tritium_token *tokens;
    size_t count;
    assert_ok(
        tritium_tokenizer_open(TEST_DATA "/tiny/packed/tokenizer.json", &tokenizer, &test_error));
    assert_ok(tritium_tokenize(tokenizer, text, strlen(text), 0, &tokens, &count, &test_error));

    streamed s = start(NULL, 0);
    tri_buffer token_by_token = {0};
    for (size_t i = 0; i < count; i++) {
        const tri_span bytes = tri_token_text(tokenizer, tokens[i]);
        push(&s, bytes);
        tri_utf8_append_lossy(&token_by_token, bytes.data, bytes.size);
    }
    finish_with(&s, text, false);
    // Decoding each token by itself does spoil this text.
    assert_non_null(strstr(tri_buffer_span(&token_by_token).data, FFFD));
    tri_buffer_free(&token_by_token);
    tritium_free(tokens);
    tritium_tokenizer_close(tokenizer);
}

static void a_character_cut_by_the_end_is_one_replacement(void **state) {
    (void)state;
    streamed s = start(NULL, 0);
    assert_string_equal(push(&s, tri_span_of("a\xF0\x9F\x98")), "a");
    finish_with(&s, "a" FFFD, false);
}

// The example of U+FFFD substitution in chapter 3 of the Unicode standard, and the forbidden forms.
static void each_maximal_invalid_part_is_one_replacement(void **state) {
    (void)state;
    static const char *const CASES[][2] = {{"a\xF1\x80\x80\xE1\x80\xC2"
                                            "b\x80"
                                            "c\x80\xBF"
                                            "d",
                                            "a" FFFD FFFD FFFD "b" FFFD "c" FFFD FFFD "d"},
                                           {"\xC0\xAF", FFFD FFFD},
                                           {"\xED\xA0\x80", FFFD FFFD FFFD},
                                           {"\xF4\x90\x80\x80", FFFD FFFD FFFD FFFD}};
    for (size_t i = 0; i < TRI_COUNT(CASES); i++) {
        streamed s = start(NULL, 0);
        push(&s, tri_span_of(CASES[i][0]));
        finish_with(&s, CASES[i][1], false);
    }
}

static void text_is_held_only_while_it_may_begin_a_stop_string(void **state) {
    (void)state;
    streamed s = start((const char *[]){"\nUser:"}, 1);
    assert_string_equal(push(&s, tri_span_of("one\nU")), "one");
    assert_string_equal(push(&s, tri_span_of("p\nUs")), "\nUp");
    assert_string_equal(push(&s, tri_span_of("er: two")), "");
    assert_true(s.stopped);
    finish_with(&s, "one\nUp", true);
}

// Cuts the text where a stop string is first complete, before the longest that ends there.
static bool cut_at_stop(tri_buffer *text, const char *const *stops, size_t count) {
    for (size_t end = 1; end <= text->size; end++) {
        size_t longest = 0;
        for (size_t i = 0; i < count; i++) {
            const size_t size = strlen(stops[i]);
            if (size <= end && memcmp(text->data + end - size, stops[i], size) == 0)
                longest = tri_max(longest, size);
        }
        if (!longest) continue;
        tri_buffer_truncate(text, end - longest);
        return true;
    }
    return false;
}

static void any_cutting_gives_the_one_shot_text(void **state) {
    (void)state;
    static const char BYTES[] = "aaab\xC3\xA9\xE2\x82\xAC\xF0\x9F\xFF";
    static const char REPLACED_THEN_B[] = FFFD "b";
    static const char *const STOPS[] = {"aab", "abab", "ab", "b\xC3\xA9", REPLACED_THEN_B};
    uint64_t seed = 1;
    for (size_t trial = 0; trial < 20000; trial++) {
        char bytes[16];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = BYTES[tri_random_next(&seed) % strlen(BYTES)];
        const char *const *stops = STOPS + trial % 3;
        const size_t stop_count = trial % 4;
        tri_buffer expected = {0};
        tri_utf8_append_lossy(&expected, bytes, sizeof bytes);
        const bool stopped = cut_at_stop(&expected, stops, stop_count);

        streamed s = start(stops, stop_count);
        for (size_t at = 0, size; at < sizeof bytes; at += size) {
            size = tri_min((size_t)(tri_random_next(&seed) % 4), sizeof bytes - at);
            push(&s, (tri_span){bytes + at, size});
        }
        finish_with(&s, expected.data, stopped);
        tri_buffer_free(&expected);
    }
}

static void a_stop_string_must_be_text(void **state) {
    (void)state;
    tri_text_stream *stream;
    assert_fails(tri_text_stream_create((const char *[]){""}, 1, &stream, &test_error),
                 TRITIUM_BAD_ARGUMENT, "empty");
    assert_fails(tri_text_stream_create((const char *[]){"a", "\xC3"}, 2, &stream, &test_error),
                 TRITIUM_BAD_ARGUMENT, "not valid UTF-8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(characters_split_between_tokens_arrive_whole),
        cmocka_unit_test(a_character_cut_by_the_end_is_one_replacement),
        cmocka_unit_test(each_maximal_invalid_part_is_one_replacement),
        cmocka_unit_test(text_is_held_only_while_it_may_begin_a_stop_string),
        cmocka_unit_test(any_cutting_gives_the_one_shot_text),
        cmocka_unit_test(a_stop_string_must_be_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
