// A request's tools, and a random walk through what each form of call allows: never a dead end, and
// each whole call is that of a real function, with JSON as its arguments.
#include "text/tools/calls.h"

#include <xxhash.h>

#include "base/random.h"
#include "fuzz/fuzz.h"
#include "text/tokenizer/tokenizer.h"

enum { VOCAB = 320, LONGEST_WALK = 160 };

// Chance alone would never spell these, so a walk often sets out to.
static const char *const PHRASES[] = {"<tool_call>", "\n</parameter>\n", "\"", "}", "None", "True"};

typedef struct walker {
    tri_calls *calls;
    const tri_tool_set *set;
    uint64_t random;
    const char *phrase; // what is left of it
    tri_buffer arguments;
    size_t whole;
} walker;

static bool allows(const uint64_t *mask, tritium_token token) {
    return mask[token / 64] >> token % 64 & 1;
}

// TRI_NO_TOKEN when none is allowed.
static tritium_token choose(walker *w, const uint64_t *mask) {
    if (!*w->phrase && tri_random_next(&w->random) % 2)
        w->phrase = PHRASES[tri_random_next(&w->random) % TRI_COUNT(PHRASES)];
    tritium_token allowed[VOCAB];
    size_t count = 0;
    for (tritium_token token = 0; token < VOCAB; token++) {
        if (!allows(mask, token)) continue;
        const tri_span text = tri_token_text(fuzz_tokenizer(FUZZ_BYTE_LEVEL), token);
        if (*w->phrase && text.size == 1 && text.data[0] == *w->phrase) {
            w->phrase++;
            return token;
        }
        allowed[count++] = token;
    }
    w->phrase = "";
    return count ? allowed[tri_random_next(&w->random) % count] : TRI_NO_TOKEN;
}

static bool is_offered(const tri_tool_set *set, const char *name) {
    for (size_t i = 0; i < set->count; i++)
        if (tri_json_equals(tri_function_member(set->tools[i], "name"), name)) return true;
    return false;
}

static void take(walker *w, const tri_call_delta *delta) {
    if (delta->name) {
        REQUIRE(is_offered(w->set, delta->name));
        tri_buffer_truncate(&w->arguments, 0);
    }
    tri_buffer_append(&w->arguments, delta->arguments.data, delta->arguments.size);
    if (tri_calls_completed(w->calls) == w->whole) return;
    w->whole++;
    fuzz_require_json(&w->arguments);
}

// Returns whether the walk goes on.
static bool step(walker *w) {
    uint64_t mask[VOCAB / 64];
    if (!ACCEPTS(tri_calls_mask(w->calls, mask, VOCAB, &fuzz_error))) {
        REQUIRE(strstr(fuzz_error.message, "too many alternatives")); // a stated limit
        return false;
    }
    tritium_token token = choose(w, mask);
    if (token == TRI_NO_TOKEN) {
        REQUIRE(tri_calls_may_end(w->calls));
        return false;
    }
    if (tri_calls_draft(w->calls, &token, 1)) REQUIRE(allows(mask, token));
    tri_call_delta delta;
    const tri_span text = tri_token_text(fuzz_tokenizer(FUZZ_BYTE_LEVEL), token);
    if (!ACCEPTS(tri_calls_read(w->calls, text, false, &delta, &fuzz_error))) {
        REQUIRE(fuzz_error.status == TRITIUM_UNSUPPORTED); // the same limit
        return false;
    }
    take(w, &delta);
    return !delta.complete;
}

static bool walk(const tri_tool_set *set, tri_call_form form, const char *schema, uint64_t seed) {
    walker w = {.set = set, .random = seed, .phrase = ""};
    if (!ACCEPTS(tri_calls_create(set, form, schema, true, fuzz_tokenizer(FUZZ_BYTE_LEVEL),
                                  &w.calls, &fuzz_error)))
        return false;
    size_t steps = 0;
    while (steps < LONGEST_WALK && step(&w)) steps++;
    tri_buffer_free(&w.arguments);
    tri_calls_destroy(w.calls);
    return true;
}

bool fuzz_target(const uint8_t *data, size_t size) {
    json_t *request = json_loadb((const char *)data, size, 0, NULL);
    tri_buffer schema = fuzz_member_text(request, "schema");
    const char *text = schema.size ? schema.data : NULL;
    const uint64_t seed = XXH3_64bits(data, size);
    tri_tool_set set;
    const bool accepted = ACCEPTS(tri_tool_set_read(&set, request, &fuzz_error)) && set.count &&
                          walk(&set, set.forced ? TRI_CALL_BARE : TRI_CALL_WRAPPED, text, seed) &&
                          walk(&set, TRI_CALL_TAGS, text, seed);
    tri_buffer_free(&schema);
    json_decref(request);
    return accepted;
}
