#include "text/tools/syntax.h"

typedef enum phase {
    CONTENT,
    BEFORE_DOCUMENT, // or before a call in its place
    DOCUMENT,
    PREFIX,
    NAME,
    AFTER_NAME,
    JSON_ARGUMENTS,
    BEFORE_TAG, // of a parameter, or the function's closing one
    PARAMETER,
    KEY,
    AFTER_KEY,
    VALUE,
    CLOSING,
    AFTER_CALL
} phase;

#define OPENING "<tool_call>"

static const char PARAMETER_TAG[] = "<parameter=";

static const struct {
    const char *prefix, *after_name, *closing;
} FORMS[] = {
    [TRI_CALL_TAGS] = {OPENING "\n<function=", ">\n", "</function>\n</tool_call>"},
    [TRI_CALL_WRAPPED] = {OPENING "\n{\"name\": \"", "\", \"arguments\": ", "}\n</tool_call>"},
    [TRI_CALL_BARE] = {"{\"name\": \"", "\", \"arguments\": ", "}"}};

static const tri_argument_cursor NO_VALUE = {
    .string = TRI_NONE, .json = TRI_NONE, .ended = TRI_NONE};

// The arguments of tri_call_step, for its helpers.
typedef struct reader {
    const tri_call_syntax *syntax;
    tri_call_state *state;
    tri_call_output *out; // may be NULL
} reader;

static tri_parser *parser_of(const tri_call_syntax *syntax, const tri_call_state *state) {
    return &syntax->callees[state->callee].parser;
}

static tri_buffer *arguments_of(reader r) {
    return r.out ? &r.out->arguments : NULL;
}

static bool enter(reader r, phase next, uint32_t position) {
    r.state->phase = next;
    r.state->position = position;
    return true;
}

// Reads a byte of fixed text, and after its last goes on to `next`.
static bool expect(reader r, const char *text, uint8_t byte, phase next) {
    if (byte != (uint8_t)text[r.state->position++]) return false;
    return text[r.state->position] || enter(r, next, 0);
}

// Gives the callee's parser some JSON, and appends it to `kept` unless that is NULL.
static bool feed(reader r, tri_span json, tri_buffer *kept) {
    uint32_t parsed = r.state->parsed;
    for (size_t i = 0; i < json.size && parsed != TRI_NONE; i++)
        parsed = tri_parser_step(parser_of(r.syntax, r.state), parsed, (uint8_t)json.data[i]);
    if (parsed == TRI_NONE) return false;
    r.state->parsed = parsed;
    if (kept) tri_buffer_append(kept, json.data, json.size);
    return true;
}

static bool feed_arguments(reader r, const char *json) {
    return feed(r, tri_span_of(json), arguments_of(r));
}

static bool start_parser(reader r, size_t callee) {
    r.state->callee = (uint32_t)callee;
    r.state->parsed = tri_parser_start(parser_of(r.syntax, r.state), 0);
    return r.state->parsed != TRI_NONE;
}

// ---- Outside calls ----

void tri_call_output_finish(tri_call_output *out) {
    out->content.failed |= out->held.failed;
    if (out->held.size) tri_buffer_append(&out->content, out->held.data, out->held.size);
    tri_buffer_truncate(&out->held, 0);
}

static bool read_content(reader r, uint8_t byte) {
    const uint32_t before = r.state->position;
    const bool goes_on = byte == (uint8_t)OPENING[before];
    const uint32_t matched = goes_on ? before + 1 : byte == OPENING[0];
    const bool opens = matched == sizeof OPENING - 1;
    if (r.out) {
        if (before && !goes_on) tri_call_output_finish(r.out);
        tri_buffer_append(&r.out->held, &byte, 1);
        if (opens) tri_buffer_truncate(&r.out->held, 0);
        if (!matched && byte != '\n' && byte != ' ') tri_call_output_finish(r.out);
    }
    return enter(r, opens ? PREFIX : CONTENT, matched);
}

static bool read_document(reader r, uint8_t byte) {
    if (r.state->phase == BEFORE_DOCUMENT) {
        if (byte == OPENING[0]) return enter(r, PREFIX, 1);
        if (!start_parser(r, r.syntax->function_count)) return false;
    }
    return feed(r, (tri_span){(const char *)&byte, 1}, r.out ? &r.out->content : NULL) &&
           enter(r, DOCUMENT, 0);
}

// ---- A call ----

static bool begin_call(reader r, size_t callee) {
    if (!start_parser(r, callee)) return false;
    if (r.out) {
        r.out->name = r.syntax->callees[callee].name;
        r.out->begun++;
    }
    return (r.syntax->form != TRI_CALL_TAGS || feed_arguments(r, "{")) && enter(r, AFTER_NAME, 1);
}

static bool read_name(reader r, uint8_t byte) {
    const tri_callee *callees = r.syntax->callees;
    const char *so_far = callees[r.state->callee].name;
    const uint32_t length = r.state->position;
    const bool ends = byte == (uint8_t)FORMS[r.syntax->form].after_name[0];
    for (uint32_t i = r.state->callee; byte && i < r.syntax->function_count; i++) {
        const char *name = callees[i].name;
        if ((uint8_t)name[length] != (ends ? 0 : byte) || memcmp(name, so_far, length) != 0)
            continue;
        r.state->callee = i;
        return ends ? begin_call(r, i) : enter(r, NAME, length + 1);
    }
    return false;
}

static bool read_closing(reader r, uint8_t byte) {
    if (!expect(r, FORMS[r.syntax->form].closing, byte, AFTER_CALL)) return false;
    if (r.state->phase != AFTER_CALL) return true;
    *r.state = (tri_call_state){
        .phase = AFTER_CALL, .parsed = TRI_NONE, .has_call = true, .value = NO_VALUE};
    if (r.out) r.out->completed++;
    return true;
}

static bool read_json_arguments(reader r, uint8_t byte) {
    return feed(r, (tri_span){(const char *)&byte, 1}, arguments_of(r)) ||
           (tri_parser_is_whole(parser_of(r.syntax, r.state), r.state->parsed) &&
            enter(r, CLOSING, 0) && read_closing(r, byte));
}

// ---- Arguments in tags. The parser is given the JSON that they stand for. ----

static bool read_tag(reader r, uint8_t byte) {
    if (r.state->position == 0) return byte == '<' && enter(r, BEFORE_TAG, 1);
    if (byte == '/') return feed_arguments(r, "}") && enter(r, CLOSING, 2);
    return byte == PARAMETER_TAG[1] && feed_arguments(r, r.state->has_argument ? ",\"" : "\"") &&
           enter(r, PARAMETER, 2);
}

static bool read_key(reader r, uint8_t byte) {
    if (byte == '>' && feed_arguments(r, "\":")) return enter(r, AFTER_KEY, 0);
    r.state->parsed =
        tri_step_escaped(parser_of(r.syntax, r.state), r.state->parsed, byte, arguments_of(r));
    return r.state->parsed != TRI_NONE;
}

static bool begin_value(reader r) {
    r.state->value = tri_argument_begin(parser_of(r.syntax, r.state), r.state->parsed,
                                        r.out ? &r.out->value : NULL);
    r.state->parsed = TRI_NONE;
    r.state->has_argument = true;
    return enter(r, VALUE, 0);
}

static bool read_value(reader r, uint8_t byte) {
    if (!tri_argument_step(parser_of(r.syntax, r.state), &r.state->value, byte,
                           r.out ? &r.out->value : NULL, arguments_of(r)))
        return false;
    if (!tri_argument_is_over(&r.state->value)) return true;
    r.state->parsed = r.state->value.ended;
    r.state->value = NO_VALUE;
    return enter(r, BEFORE_TAG, 0);
}

// ---- The state machine ----

tri_call_state tri_call_start(const tri_call_syntax *syntax) {
    const phase unforced = syntax->has_schema ? BEFORE_DOCUMENT : CONTENT;
    return (tri_call_state){
        .phase = syntax->forced ? PREFIX : unforced, .parsed = TRI_NONE, .value = NO_VALUE};
}

bool tri_call_step(const tri_call_syntax *syntax, tri_call_state *state, uint8_t byte,
                   tri_call_output *out) {
    const reader r = {syntax, state, out};
    const tri_call_form form = syntax->form;
    switch ((phase)state->phase) {
    case CONTENT: return read_content(r, byte);
    case BEFORE_DOCUMENT:
    case DOCUMENT: return read_document(r, byte);
    case PREFIX: return expect(r, FORMS[form].prefix, byte, NAME);
    case NAME: return read_name(r, byte);
    case AFTER_NAME:
        return expect(r, FORMS[form].after_name, byte,
                      form == TRI_CALL_TAGS ? BEFORE_TAG : JSON_ARGUMENTS);
    case JSON_ARGUMENTS: return read_json_arguments(r, byte);
    case BEFORE_TAG: return read_tag(r, byte);
    case PARAMETER: return expect(r, PARAMETER_TAG, byte, KEY);
    case KEY: return read_key(r, byte);
    case AFTER_KEY: return byte == '\n' && begin_value(r);
    case VALUE: return read_value(r, byte);
    case CLOSING: return read_closing(r, byte);
    case AFTER_CALL:
        return byte == '\n' && syntax->parallel && form != TRI_CALL_BARE && enter(r, PREFIX, 0);
    }
    return false;
}

// A line break after a call does not commit the model to another.
bool tri_call_may_end(const tri_call_syntax *syntax, const tri_call_state *state) {
    if (state->phase == DOCUMENT)
        return tri_parser_is_whole(parser_of(syntax, state), state->parsed);
    return state->phase == CONTENT || state->phase == AFTER_CALL ||
           (state->phase == PREFIX && state->position == 0 && state->has_call);
}

bool tri_call_is_in_free_text(const tri_call_syntax *syntax, const tri_call_state *state,
                              uint32_t *room) {
    const tri_parser *parser = parser_of(syntax, state);
    *room = TRI_NONE;
    if (state->phase == VALUE) return tri_argument_is_in_free_text(parser, &state->value, room);
    if (state->phase == DOCUMENT || state->phase == JSON_ARGUMENTS)
        return tri_parser_is_in_free_text(parser, state->parsed, room);
    return state->phase == CONTENT && state->position == 0;
}

uint32_t *tri_call_sole_parser_state(tri_call_state *state) {
    uint32_t *const places[] = {&state->parsed, &state->value.string, &state->value.json,
                                &state->value.ended};
    uint32_t *sole = NULL;
    for (size_t i = 0; i < TRI_COUNT(places); i++) {
        if (*places[i] == TRI_NONE) continue;
        if (sole) return NULL;
        sole = places[i];
    }
    return sole;
}

void tri_call_output_free(tri_call_output *out) {
    tri_buffer_free(&out->content);
    tri_buffer_free(&out->arguments);
    tri_buffer_free(&out->held);
    tri_buffer_free(&out->value.string);
    tri_buffer_free(&out->value.json);
}
