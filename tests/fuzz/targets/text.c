// Any bytes as a prompt, as a chat message, and as a model's output.
#include "fuzz/fuzz.h"
#include "text/chat/templates.h"
#include "text/stream.h"
#include "text/tokenizer/tokenizer.h"
#include "text/utf8.h"

static size_t count_special(const tritium_tokenizer *tokenizer, const tritium_token *tokens,
                            size_t count) {
    size_t special = 0;
    for (size_t i = 0; i < count; i++)
        special += tri_token_type_of(tokenizer, tokens[i]) == TRI_TOKEN_SPECIAL;
    return special;
}

static void check_round_trip(fuzz_vocabulary vocabulary, tri_span text, unsigned flags) {
    const tritium_tokenizer *tokenizer = fuzz_tokenizer(vocabulary);
    tritium_token *tokens;
    size_t count, length;
    char *decoded;
    REQUIRE(ACCEPTS(
        tritium_tokenize(tokenizer, text.data, text.size, flags, &tokens, &count, &fuzz_error)));
    REQUIRE(flags || count_special(tokenizer, tokens, count) == 0);
    REQUIRE(ACCEPTS(
        tritium_detokenize(tokenizer, tokens, count, flags, &decoded, &length, &fuzz_error)));
    // SentencePiece cannot tell a space from its own sign for one.
    if (vocabulary == FUZZ_BYTE_LEVEL)
        REQUIRE(tri_span_compare((tri_span){decoded, length}, text) == 0);
    tritium_free(decoded);
    tritium_free(tokens);
}

static size_t special_in_chat(const char *template_name, tri_span text) {
    const tritium_tokenizer *tokenizer = fuzz_tokenizer(FUZZ_BYTE_LEVEL);
    const tritium_message message = {"user", text.data, text.size};
    tritium_token *tokens;
    size_t count;
    REQUIRE(ACCEPTS(tritium_tokenize_chat(tokenizer, template_name, &message, 1, &tokens, &count,
                                          &fuzz_error)));
    const size_t special = count_special(tokenizer, tokens, count);
    tritium_free(tokens);
    return special;
}

static tri_buffer streamed(tri_span text, size_t step) {
    static const char *const STOPS[] = {"\n\nab", "aab", "é."};
    tri_text_stream *stream;
    tri_buffer out = {0};
    REQUIRE(ACCEPTS(tri_text_stream_create(STOPS, TRI_COUNT(STOPS), &stream, &fuzz_error)));
    bool stopped = false;
    for (size_t at = 0; at < text.size && !stopped; at += step)
        stopped = tri_text_stream_push(stream, text.data + at, tri_min(step, text.size - at), &out);
    if (!stopped) tri_text_stream_finish(stream, &out);
    tri_text_stream_destroy(stream);
    REQUIRE(tri_utf8_run(tri_buffer_span(&out), true) == out.size);
    return out;
}

bool fuzz_target(const uint8_t *data, size_t size) {
    const tri_span text = {(const char *)data, size};
    check_round_trip(FUZZ_BYTE_LEVEL, text, size % 2 ? TRITIUM_SPECIAL : 0);
    check_round_trip(FUZZ_SENTENCEPIECE, text, size % 2 ? TRITIUM_SPECIAL : 0);
    // A message can never end its own turn.
    REQUIRE(special_in_chat("bitnet", text) == special_in_chat("bitnet", tri_span_of("a")));
    tri_template_like(text);

    tri_buffer whole = streamed(text, size), pieces = streamed(text, 1 + size % 3);
    REQUIRE(tri_span_compare(tri_buffer_span(&whole), tri_buffer_span(&pieces)) == 0);
    tri_buffer_free(&whole);
    tri_buffer_free(&pieces);
    return true;
}
