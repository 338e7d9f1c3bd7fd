// Compiles the schema of each function's parameters.
#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "text/tools/syntax.h"

// For all the tools together. Each schema also has limits of its own.
enum { MAX_STEPS = 100000000 };

// In JSON Schema an object that names no properties allows any, but for a function it means none.
static bool has_no_parameters(const json_t *parameters) {
    static const char *const SOURCES_OF_KEYS[] = {"properties",    "patternProperties",
                                                  "propertyNames", "required",
                                                  "minProperties", "$ref",
                                                  "allOf",         "anyOf",
                                                  "oneOf",         "enum",
                                                  "const",         "if"};
    for (size_t i = 0; i < TRI_COUNT(SOURCES_OF_KEYS); i++) {
        const json_t *given = json_object_get(parameters, SOURCES_OF_KEYS[i]);
        if (json_object_size(given) || json_array_size(given) || json_string_length(given) ||
            json_integer_value(given))
            return false;
    }
    return !tri_json_member(parameters, "additionalProperties");
}

// False when memory runs out.
static bool write_schema(json_t *parameters, tri_buffer *text) {
    json_t *schema = json_object();
    const bool written = schema && (!parameters || !json_object_update(schema, parameters)) &&
                         (tri_json_member(schema, "type") ||
                          !json_object_set_new(schema, "type", json_string("object"))) &&
                         (!has_no_parameters(schema) ||
                          !json_object_set(schema, "additionalProperties", json_false())) &&
                         tri_json_append(schema, JSON_COMPACT, text);
    json_decref(schema);
    return written;
}

static tritium_status check_is_object(tri_parser *parser, tritium_error *error) {
    if (tri_parser_step(parser, tri_parser_start(parser, 0), '{') != TRI_NONE) return TRITIUM_OK;
    if (parser->failure == TRITIUM_OUT_OF_MEMORY) return TRI_NO_MEMORY(error, "the tools");
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "the schema must be that of an object");
}

static tritium_status compile_function(tri_callee *callee, const json_t *tool, tri_call_form form,
                                       tritium_error *error) {
    const tri_span name = tri_json_span(tri_function_member(tool, "name"));
    memcpy(callee->name, name.data, name.size);
    callee->schema.lenient = !json_is_true(tri_function_member(tool, "strict"));
    tri_buffer text = {0};
    tritium_status status = write_schema(tri_function_member(tool, "parameters"), &text)
                                ? tri_schema_compile(&callee->schema, tri_buffer_span(&text), error)
                                : TRI_NO_MEMORY(error, "the tools");
    tri_buffer_free(&text);
    if (status == TRITIUM_OK && form == TRI_CALL_TAGS)
        status = check_is_object(&callee->parser, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "the parameters of %s", callee->name);
    return status;
}

// Both lists are as in "not, pattern".
static bool is_listed(const char *list, tri_span keyword) {
    for (size_t size; list && *list; list += size + strspn(list + size, ", ")) {
        size = strcspn(list, ",");
        if (tri_span_equal((tri_span){list, size}, keyword)) return true;
    }
    return false;
}

static void add_keywords(tri_buffer *all, const char *list) {
    for (size_t size; list && *list; list += size + strspn(list + size, ", ")) {
        size = strcspn(list, ",");
        if (!is_listed(all->data, (tri_span){list, size}))
            tri_buffer_printf(all, "%s%.*s", all->size ? ", " : "", (int)size, list);
    }
}

tritium_status tri_callees_compile(tri_call_syntax *syntax, const tri_tool_set *set,
                                   const char *schema, bool lenient_schema, tri_buffer *unenforced,
                                   tritium_error *error) {
    tri_callee *callees = syntax->callees = tri_alloc(set->count + 1, sizeof *callees);
    if (!callees) return TRI_NO_MEMORY(error, "the tools");
    syntax->function_count = set->count;
    syntax->has_schema = schema != NULL;
    uint64_t steps = 0;
    for (size_t i = 0; i < tri_callee_count(syntax); i++) {
        if (steps > MAX_STEPS)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "the tools' schemas are too intricate together; offer fewer tools, or "
                            "simplify their patterns");
        tri_callee *callee = &callees[i];
        callee->parser.schema = &callee->schema;
        callee->schema.lenient = lenient_schema;
        TRI_TRY(i == set->count && schema
                    ? tri_schema_compile(&callee->schema, tri_span_of(schema), error)
                    : compile_function(callee, set->tools[i], syntax->form, error));
        steps += callee->schema.steps;
        add_keywords(unenforced, callee->schema.unenforced.data);
    }
    return unenforced->failed ? TRI_NO_MEMORY(error, "the tools") : TRITIUM_OK;
}

void tri_callees_free(tri_call_syntax *syntax) {
    for (size_t i = 0; i < tri_callee_count(syntax); i++) {
        tri_parser_free(&syntax->callees[i].parser);
        tri_schema_free(&syntax->callees[i].schema);
    }
    free(syntax->callees);
}
