// Numbers the states of syntax.c, so that a masker can compute and cache token masks for them.
#include "text/tools/calls.h"

#include <stdlib.h>

#include "base/memory.h"
#include "text/grammar/masker.h"
#include "text/stream.h"
#include "text/tools/syntax.h"

enum { SPARE_STATE_BYTES = 4 << 20 };

struct tri_calls {
    tri_call_syntax syntax;
    tri_buffer unenforced;
    tri_call_state state;

    tri_masker *masker;
    tri_interner states; // those that the masker has seen
    bool exhausted;      // there was no memory for one
    size_t compact_at;   // unused states are dropped at this many bytes

    tri_call_output output;
    tri_text_stream *characters; // holds back an incomplete character of the arguments
    tri_buffer arguments;
};

// ---- Numbered states ----

static uint32_t number_of(tri_calls *calls, const tri_call_state *state) {
    const uint32_t number =
        tri_intern(&calls->states, (tri_span){(const char *)state, sizeof *state});
    calls->exhausted |= number == TRI_NONE;
    return number;
}

static tri_call_state state_at(const tri_calls *calls, uint32_t number) {
    tri_call_state state;
    memcpy(&state, tri_interned(&calls->states, number).data, sizeof state);
    return state;
}

static uint32_t step(void *context, uint32_t number, uint8_t byte) {
    tri_calls *calls = context;
    tri_call_state state = state_at(calls, number);
    return tri_call_step(&calls->syntax, &state, byte, NULL) ? number_of(calls, &state) : TRI_NONE;
}

static bool is_in_free_text(void *context, uint32_t number, uint32_t *room) {
    const tri_calls *calls = context;
    const tri_call_state state = state_at(calls, number);
    return tri_call_is_in_free_text(&calls->syntax, &state, room);
}

static tritium_status check_parsers(const tri_calls *calls, tritium_error *error) {
    tritium_status failure = calls->exhausted ? TRITIUM_OUT_OF_MEMORY : TRITIUM_OK;
    for (size_t i = 0; !failure && i < tri_callee_count(&calls->syntax); i++)
        failure = calls->syntax.callees[i].parser.failure;
    if (failure == TRITIUM_OK) return TRITIUM_OK;
    if (failure == TRITIUM_OUT_OF_MEMORY) return TRI_NO_MEMORY(error, "the tools' grammar");
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "a schema keeps too many alternatives open at once; make those of `anyOf` "
                    "differ sooner");
}

// Computing masks creates states that the reply never reaches. When there are many, drops them.
static tritium_status prepare(tri_calls *calls, tritium_error *error) {
    TRI_TRY(check_parsers(calls, error));
    for (size_t i = 0; i < tri_callee_count(&calls->syntax); i++)
        calls->syntax.callees[i].parser.work = 0;
    tri_parser *parser = &calls->syntax.callees[calls->state.callee].parser;
    uint32_t *kept = tri_call_sole_parser_state(&calls->state);
    if (!kept || parser->states.bytes.size + calls->states.bytes.size < calls->compact_at)
        return TRITIUM_OK;
    tri_masker_forget(calls->masker);
    tri_interner_free(&calls->states);
    calls->states = (tri_interner){0};
    *kept = tri_parser_keep_only(parser, *kept);
    calls->compact_at = parser->states.bytes.size + SPARE_STATE_BYTES;
    return check_parsers(calls, error);
}

// ---- Starting and ending ----

static tritium_status start(tri_calls *calls, const tritium_tokenizer *tokenizer,
                            tritium_error *error) {
    calls->state = tri_call_start(&calls->syntax);
    calls->compact_at = SPARE_STATE_BYTES;
    calls->masker = tri_masker_create(tokenizer, (tri_byte_machine){calls, step, is_in_free_text});
    if (!calls->masker) return TRI_NO_MEMORY(error, "the tools' grammar");
    return tri_text_stream_create(NULL, 0, &calls->characters, error);
}

tritium_status tri_calls_create(const tri_tool_set *set, tri_call_form form, const char *schema,
                                bool lenient_schema, const tritium_tokenizer *tokenizer,
                                tri_calls **calls, tritium_error *error) {
    *calls = NULL;
    tri_calls *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "the tools' grammar");
    made->syntax =
        (tri_call_syntax){.form = form, .forced = set->forced, .parallel = set->parallel};
    tritium_status status =
        tri_callees_compile(&made->syntax, set, schema, lenient_schema, &made->unenforced, error);
    if (status == TRITIUM_OK) status = start(made, tokenizer, error);
    if (status == TRITIUM_OK)
        *calls = made;
    else
        tri_calls_destroy(made);
    return status;
}

void tri_calls_destroy(tri_calls *calls) {
    if (!calls) return;
    tri_callees_free(&calls->syntax);
    tri_buffer_free(&calls->unenforced);
    tri_masker_destroy(calls->masker);
    tri_interner_free(&calls->states);
    tri_call_output_free(&calls->output);
    tri_text_stream_destroy(calls->characters);
    tri_buffer_free(&calls->arguments);
    free(calls);
}

const char *tri_calls_unenforced(const tri_calls *calls) {
    return calls->unenforced.data;
}

// ---- What may come next ----

bool tri_calls_may_end(const tri_calls *calls) {
    return tri_call_may_end(&calls->syntax, &calls->state);
}

tritium_status tri_calls_mask(tri_calls *calls, uint64_t *mask, size_t vocab_size,
                              tritium_error *error) {
    TRI_TRY(prepare(calls, error));
    const uint32_t now = number_of(calls, &calls->state);
    const bool any = now != TRI_NONE && tri_masker_mask(calls->masker, now, mask, vocab_size);
    TRI_TRY(check_parsers(calls, error));
    if (any || tri_calls_may_end(calls)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the model's vocabulary has no token for what the call needs next");
}

size_t tri_calls_draft(tri_calls *calls, tritium_token *tokens, size_t max_count) {
    if (tri_calls_may_end(calls) || prepare(calls, NULL) != TRITIUM_OK) return 0;
    const uint32_t now = number_of(calls, &calls->state);
    if (now == TRI_NONE) return 0;
    const size_t count = tri_masker_forced_tokens(calls->masker, now, tokens, max_count);
    if (check_parsers(calls, NULL) != TRITIUM_UNSUPPORTED) return count;
    // A draft that is too much work must not end the reply.
    for (size_t i = 0; i < tri_callee_count(&calls->syntax); i++)
        calls->syntax.callees[i].parser.failure = TRITIUM_OK;
    tri_masker_forget(calls->masker);
    return 0;
}

// ---- Reading ----

static bool read_bytes(tri_calls *calls, tri_span text) {
    tri_call_output *out = &calls->output;
    tri_buffer_truncate(&out->content, 0);
    tri_buffer_truncate(&out->arguments, 0);
    out->name = NULL;
    for (size_t i = 0; i < text.size; i++) {
        const size_t begun = out->begun;
        const bool has_call = out->name || out->arguments.size;
        if (!tri_call_step(&calls->syntax, &calls->state, (uint8_t)text.data[i], out) ||
            (has_call && out->begun > begun))
            return false;
    }
    return true;
}

static bool is_complete(tri_calls *calls) {
    if (!tri_calls_may_end(calls)) return false;
    const uint32_t now = number_of(calls, &calls->state);
    return now != TRI_NONE && tri_masker_is_stuck(calls->masker, now);
}

tritium_status tri_calls_read(tri_calls *calls, tri_span text, bool last, tri_call_delta *delta,
                              tritium_error *error) {
    TRI_TRY(prepare(calls, error));
    const bool fits = read_bytes(calls, text);
    const bool complete = fits && is_complete(calls);
    TRI_TRY(check_parsers(calls, error));
    if (!fits)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "the text does not fit a tool call here");

    tri_call_output *out = &calls->output;
    if (last) tri_call_output_finish(out);
    const tri_span bytes = tri_buffer_span(&out->arguments);
    tri_buffer_truncate(&calls->arguments, 0);
    (void)tri_text_stream_push(calls->characters, bytes.data, bytes.size, &calls->arguments);
    if (out->content.failed || out->arguments.failed || calls->arguments.failed)
        return TRI_NO_MEMORY(error, "the reply");
    *delta = (tri_call_delta){tri_buffer_span(&out->content), out->name,
                              tri_buffer_span(&calls->arguments), complete};
    return TRITIUM_OK;
}

size_t tri_calls_completed(const tri_calls *calls) {
    return calls->output.completed;
}
