// A JSON schema, and a random walk through what it allows: never a dead end, and JSON at the end.
#include <xxhash.h>

#include "base/random.h"
#include "fuzz/fuzz.h"
#include "text/grammar/grammar.h"
#include "text/tokenizer/tokenizer.h"

enum { VOCAB = 320, LONGEST_WALK = 48 };

// Mostly a token that closes something, if one is allowed, so that walks come to an end.
static tritium_token choose(const uint64_t *mask, uint64_t *state) {
    const tritium_tokenizer *tokenizer = fuzz_tokenizer(FUZZ_BYTE_LEVEL);
    tritium_token allowed[VOCAB];
    size_t count = 0;
    for (tritium_token token = 0; token < VOCAB; token++) {
        if (!(mask[token / 64] >> token % 64 & 1)) continue;
        if (strchr("\"]},", tri_token_text(tokenizer, token).data[0]) &&
            tri_random_next(state) % 4 == 0)
            return token;
        allowed[count++] = token;
    }
    REQUIRE(count > 0);
    return allowed[tri_random_next(state) % count];
}

static void walk(tri_grammar *grammar, uint64_t state) {
    tri_buffer text = {0};
    for (size_t step = 0; step < LONGEST_WALK && !tri_grammar_is_complete(grammar); step++) {
        uint64_t mask[VOCAB / 64];
        if (!ACCEPTS(tri_grammar_mask(grammar, mask, VOCAB, &fuzz_error))) {
            REQUIRE(fuzz_error.status == TRITIUM_UNSUPPORTED); // past a stated limit
            break;
        }
        tritium_token token = choose(mask, &state), forced;
        if (tri_grammar_draft(grammar, &forced, 1)) {
            REQUIRE(mask[forced / 64] >> forced % 64 & 1);
            token = forced;
        }
        REQUIRE(ACCEPTS(tri_grammar_advance(grammar, token, &fuzz_error)));
        const tri_span piece = tri_token_text(fuzz_tokenizer(FUZZ_BYTE_LEVEL), token);
        tri_buffer_append(&text, piece.data, piece.size);
        if (tri_grammar_may_end(grammar)) fuzz_require_json(&text);
    }
    tri_buffer_free(&text);
}

bool fuzz_target(const uint8_t *data, size_t size) {
    const bool lenient = size % 2;
    tri_grammar *grammar;
    if (!ACCEPTS(tri_grammar_create((const char *)data, size, lenient,
                                    fuzz_tokenizer(FUZZ_BYTE_LEVEL), &grammar, &fuzz_error)))
        return false;
    REQUIRE(lenient || !tri_grammar_unenforced(grammar));
    walk(grammar, XXH3_64bits(data, size));
    tri_grammar_destroy(grammar);
    return true;
}
