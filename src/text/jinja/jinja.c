#include "text/jinja/jinja.h"

#include "text/jinja/evaluate.h"

static const tri_jinja_limits DEFAULT_LIMITS = {
    .steps = 100000000, .memory = 256 << 20, .text = 16 << 20};

// What each byte of the variables adds to the limits. A value counts as VALUE_BYTES.
enum { STEPS_PER_BYTE = 16, MEMORY_PER_BYTE = 32, TEXT_PER_BYTE = 4, VALUE_BYTES = 32 };

static tri_jinja begin(const tri_jinja_limits *limits, tritium_error *error) {
    return (tri_jinja){
        .limits = limits ? *limits : DEFAULT_LIMITS, .status = TRITIUM_UNSUPPORTED, .error = error};
}

// ---- Variables from JSON ----

static void raise_limits(tri_jinja *j, uint64_t bytes) {
    j->limits.steps += STEPS_PER_BYTE * bytes;
    j->limits.memory += MEMORY_PER_BYTE * bytes;
    j->limits.text += TEXT_PER_BYTE * bytes;
}

static tri_value import_string(tri_jinja *j, const char *text, size_t size, bool marked) {
    raise_limits(j, size);
    return tri_string(tri_str_copy(j, (tri_span){text, size}, marked));
}

static bool is_marked(const json_t *string, const json_t *unmarked) {
    for (size_t i = 0; i < json_array_size(unmarked); i++)
        if (json_array_get(unmarked, i) == string) return false;
    return true;
}

static tri_value import(tri_jinja *j, json_t *json, const json_t *unmarked) {
    raise_limits(j, VALUE_BYTES);
    if (json_is_string(json))
        return import_string(j, json_string_value(json), json_string_length(json),
                             is_marked(json, unmarked));
    if (json_is_integer(json)) return tri_int(json_integer_value(json));
    if (json_is_real(json)) return tri_float(json_real_value(json));
    if (json_is_boolean(json)) return tri_bool(json_is_true(json));
    if (json_is_null(json)) return TRI_NONE;
    if (j->depth == TRI_JINJA_MAX_DEPTH)
        tri_jinja_fail(j, "the request nests deeper than the limit of %d levels",
                       TRI_JINJA_MAX_DEPTH);
    tri_jinja_enter(j);
    tri_list list = {0};
    for (size_t i = 0; i < json_array_size(json); i++)
        tri_list_push(j, &list, import(j, json_array_get(json, i), unmarked));
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const char *key = json_object_iter_key(at);
        tri_list_push(j, &list, import_string(j, key, strlen(key), true));
        tri_list_push(j, &list, import(j, json_object_iter_value(at), unmarked));
    }
    tri_jinja_leave(j);
    return tri_collection(json_is_array(json) ? TRI_VALUE_LIST : TRI_VALUE_DICT, list);
}

// ---- Rendering ----

typedef struct rendering {
    const tri_jinja_input *input;
    tri_buffer *text, *marks;
} rendering;

static void render(tri_jinja *j, void *context) {
    const rendering *r = context;
    const tri_syntax_tree tree = tri_jinja_parse(j, r->input->source);
    j->status = TRITIUM_BAD_ARGUMENT;
    j->line = 1;
    tri_scope *scope = tri_scope_create(j, NULL);
    scope->variables = import(j, r->input->variables, r->input->unmarked).list;
    tri_str out = TRI_EMPTY_STR;
    tri_execute(j, scope, tree.body, &out);
    tri_buffer_append(r->text, out.data, out.size);
    tri_buffer_append(r->marks, out.marks, out.size);
}

tritium_status tri_jinja_render(const tri_jinja_input *input, tri_buffer *text, tri_buffer *marks,
                                tritium_error *error) {
    tri_jinja j = begin(input->limits, error);
    TRI_TRY(tri_jinja_protect(&j, render, &(rendering){input, text, marks}));
    return text->failed || marks->failed ? TRI_NO_MEMORY(error, "the conversation") : TRITIUM_OK;
}

// ---- Asking about a template ----

typedef struct search {
    tri_span source;
    const char *variable;
    bool found;
} search;

static void find_variable(tri_jinja *j, void *context) {
    search *s = context;
    const tri_list names = tri_jinja_parse(j, s->source).variables;
    for (size_t i = 0; i < names.count; i++)
        s->found |= tri_span_is(tri_str_span(names.items[i].str), s->variable);
}

tritium_status tri_jinja_mentions(tri_span source, const char *variable, bool *mentioned,
                                  tritium_error *error) {
    tri_jinja j = begin(NULL, error);
    search s = {source, variable, false};
    const tritium_status status = tri_jinja_protect(&j, find_variable, &s);
    *mentioned = s.found;
    return status;
}

tritium_status tri_jinja_check(tri_span source, tritium_error *error) {
    bool mentioned;
    return tri_jinja_mentions(source, "", &mentioned, error);
}
