#include "text/grammar/compile/patterns.h"

#include "text/utf8.h"

static tritium_status add_expression(tri_program *program, const tri_expression *expression,
                                     tritium_error *error) {
    if (expression->kind == TRI_AVOID_TEXT)
        return tri_program_avoid_text(program, expression->text, error);
    const tritium_status status =
        tri_program_add(program, expression->text, expression->kind == TRI_AVOID_PATTERN, error);
    if (status != TRITIUM_OK)
        tri_error_prefix(error, "in \"%.*s\"", TRI_SPAN_SHOWN(expression->text));
    return status;
}

// An automaton that cannot be built is left without distances.
static void build(tri_compiler *c, const tri_expression *expressions, size_t count, uint32_t min) {
    tri_automaton *automaton = tri_buffer_extend(&c->schema->automata, sizeof *automaton);
    if (!tri_compiler_check(c, automaton)) return;
    // A lenient schema falls back on these automata, so they are exempt from the budget.
    int64_t unlimited = INT64_MAX;
    const bool trusted =
        min == 0 && (count == 0 || (count == 1 && expressions->kind == TRI_MATCH_BUILT_IN));
    int64_t *budget = trusted ? &unlimited : &c->automaton_steps;
    tri_program program = {0};
    tritium_error cause;
    tritium_status status = TRITIUM_OK;
    size_t added = 0;
    // With the budget spent, nothing is read, and the automaton fails at its first step.
    for (; added < count && status == TRITIUM_OK && *budget >= 0; added++)
        status = add_expression(&program, &expressions[added], &cause);
    *budget -= TRI_ITEM_COUNT(program.instructions, tri_instruction);
    const bool read = status == TRITIUM_OK;
    if (read) status = tri_automaton_build(automaton, &program, min, budget, &cause);
    tri_program_free(&program);
    if (status == TRITIUM_OK || !tri_compiler_check(c, status != TRITIUM_OUT_OF_MEMORY)) return;

    tri_automaton_free(automaton);
    *automaton = (tri_automaton){0};
    for (size_t i = read ? 0 : added - 1; i < (read ? count : added); i++)
        if (expressions[i].kind != TRI_MATCH_BUILT_IN)
            tri_waive(c, expressions[i].keyword, cause.message);
    if (read && min > 0) tri_waive(c, TRI_KW_MIN_LENGTH, cause.message);
}

uint32_t tri_find_automaton(tri_compiler *c, const tri_expression *expressions, size_t count,
                            uint32_t min) {
    if (!tri_compiler_step(c)) return TRI_NONE;
    tri_buffer key = {0};
    tri_buffer_append(&key, &min, sizeof min);
    for (size_t i = 0; i < count; i++) {
        const tri_expression *e = &expressions[i];
        const size_t head[] = {e->kind, e->text.size};
        tri_buffer_append(&key, head, sizeof head);
        tri_buffer_append(&key, e->text.data, e->text.size);
    }
    c->steps -= (int64_t)(key.size / 64); // so that the limit bounds the keys too
    const uint32_t index = key.failed ? TRI_NONE : tri_intern(&c->automata, tri_buffer_span(&key));
    tri_buffer_free(&key);
    if (index == TRI_ITEM_COUNT(c->schema->automata, tri_automaton))
        build(c, expressions, count, min);
    if (!tri_compiler_check(c, index != TRI_NONE)) return TRI_NONE;
    return tri_automaton_at(c->schema, index)->distances ? index : TRI_NONE;
}

bool tri_matches(tri_compiler *c, tri_keyword keyword, tri_span pattern, tri_span text,
                 bool otherwise) {
    const uint32_t index =
        tri_find_automaton(c, &(tri_expression){TRI_MATCH_PATTERN, pattern, keyword}, 1, 0);
    if (index == TRI_NONE) {
        tri_waive(c, keyword, NULL);
        return otherwise;
    }
    const tri_automaton *automaton = tri_automaton_at(c->schema, index);
    c->steps -= (int64_t)(text.size / 16);
    uint32_t state = 0;
    while (text.size && state != TRI_NONE) {
        const tri_character character = tri_utf8_read(text);
        state = tri_automaton_edge(automaton, state, character.code)->target;
        text = tri_span_from(text, character.size);
    }
    return tri_automaton_distance(automaton, state) == 0;
}

bool tri_add_property_terms(tri_compiler *c, const tri_rules *rules, const char *name,
                            tri_buffer *terms) {
    json_t *schema = json_object_get(rules->at[TRI_KW_PROPERTIES], name);
    bool covered = schema;
    tri_add_term(c, terms, tri_rules_of(c, schema), TRI_KW_NONE);
    const char *pattern;
    json_object_foreach (rules->at[TRI_KW_PATTERN_PROPERTIES], pattern, schema) {
        if (!tri_matches(c, TRI_KW_PATTERN_PROPERTIES, tri_span_of(pattern), tri_span_of(name),
                         false))
            continue;
        covered = true;
        tri_add_term(c, terms, tri_rules_of(c, schema), TRI_KW_NONE);
    }
    if (covered) return true;
    tri_add_term(c, terms, tri_rules_of(c, rules->at[TRI_KW_ADDITIONAL_PROPERTIES]), TRI_KW_NONE);
    return rules->at[TRI_KW_ADDITIONAL_PROPERTIES];
}
