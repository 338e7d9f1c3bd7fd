// The shapes of arrays and objects.
#include "text/grammar/compile/patterns.h"
#include "text/grammar/compile/shapes.h"

typedef struct container {
    tri_compiler *c;
    const tri_clause *clause; // NULL for a constant
    tri_json_shape shape;
    tri_buffer members;
} container;

static void add_member(container *made, tri_member member) {
    tri_buffer_append(&made->members, &member, sizeof member);
    made->shape.count++;
}

static void emit(container *made) {
    if (tri_compiler_check(made->c, !made->members.failed))
        tri_emit_shape(made->c, made->shape, tri_buffer_span(&made->members));
    tri_buffer_free(&made->members);
}

static void add_schema(tri_compiler *c, tri_buffer *terms, json_t *schema) {
    tri_add_term(c, terms, tri_rules_of(c, schema), TRI_KW_NONE);
}

static uint32_t value_of(tri_compiler *c, const tri_rules *rules) {
    tri_buffer terms = {0};
    tri_add_term(c, &terms, rules, TRI_KW_NONE);
    return tri_intern_value(c, &terms, NULL);
}

static uint32_t key_of(tri_compiler *c, const char *name) {
    return value_of(c, tri_rules_with_text(c, TRI_KW_CONST, name));
}

void tri_emit_constant_container(tri_compiler *c, json_t *constant) {
    const bool array = json_is_array(constant);
    container made = {
        c, .shape = {array ? TRI_JSON_SHAPE_ARRAY : TRI_JSON_SHAPE_OBJECT, .max = TRI_NONE}};
    for (size_t i = 0; i < json_array_size(constant); i++) {
        const tri_rules *item = tri_rules_with(c, TRI_KW_CONST, json_array_get(constant, i));
        add_member(&made, (tri_member){.value = value_of(c, item), .required = true});
    }
    if (array) made.shape.min = made.shape.max = made.shape.count;
    const char *name;
    json_t *member;
    json_object_foreach (constant, name, member) {
        const uint32_t key = key_of(c, name);
        add_member(&made,
                   (tri_member){key, value_of(c, tri_rules_with(c, TRI_KW_CONST, member)), true});
    }
    emit(&made);
}

// ---- Arrays ----

// To violate an exclusion's `items`, the first item is enough.
static uint32_t item_value(const tri_clause *clause, size_t index) {
    tri_compiler *c = clause->c;
    tri_buffer terms = {0};
    TRI_EACH (tri_conjunct, each, clause->conjuncts)
        add_schema(c, &terms, tri_item_schema(each->rules, index));
    TRI_EACH (tri_exclusion, each, clause->exclusions)
        if (index == 0 && each->violated == TRI_KW_ITEMS)
            tri_add_term(c, &terms, tri_rules_of(c, each->rules->at[TRI_KW_ITEMS]), each->cause);
    return tri_intern_value(c, &terms, NULL);
}

void tri_emit_array(const tri_clause *clause) {
    container made = {clause->c, clause, .shape = {.kind = TRI_JSON_SHAPE_ARRAY}};
    tri_json_shape *shape = &made.shape;
    tri_clause_range(clause, TRI_KW_MIN_ITEMS, TRI_KW_MAX_ITEMS, &shape->min, &shape->max);
    tri_clause_waive(clause, TRI_KW_CONTAINS);
    tri_clause_waive(clause, TRI_KW_UNEVALUATED_ITEMS);
    size_t prefix = 0;
    TRI_EACH (tri_conjunct, each, clause->conjuncts) {
        prefix = tri_max(prefix, json_array_size(each->rules->at[TRI_KW_PREFIX_ITEMS]));
        if (each->rules->at[TRI_KW_UNIQUE_ITEMS] && shape->max > 1)
            shape->kind = TRI_JSON_SHAPE_SET;
    }
    TRI_EACH (tri_exclusion, each, clause->exclusions) {
        if (each->violated != TRI_KW_ITEMS) continue;
        prefix = tri_max(prefix, 1);
        shape->min = (uint32_t)tri_max(shape->min, 1);
    }
    for (size_t i = 0; i < prefix && tri_compiler_ok(made.c); i++)
        add_member(&made, (tri_member){.value = item_value(clause, i), .required = i < shape->min});
    shape->rest =
        (tri_member){.value = item_value(clause, prefix), .required = shape->min > prefix};
    emit(&made);
}

void tri_check_sets(tri_compiler *c) {
    TRI_EACH (tri_set_shape, each, c->sets) {
        if (!tri_compiler_ok(c)) return;
        tri_json_shape *set = tri_json_shape_at(c->schema, each->shape);
        const tri_schema_value *items = tri_schema_value_at(c->schema, set->rest.value);
        const tri_json_shape *only =
            items->count == 1 ? tri_json_shape_at(c->schema, tri_option_at(c->schema, items, 0))
                              : NULL;
        if (set->count == 0 && only && only->kind == TRI_JSON_SHAPE_LITERALS) {
            set->max = (uint32_t)tri_min(set->max, only->count);
            continue;
        }
        set->kind = TRI_JSON_SHAPE_ARRAY;
        c->place = each->place;
        if (set->count > 1 || items->count > 0)
            tri_waive(c, TRI_KW_UNIQUE_ITEMS,
                      "the items are not an `enum` of scalars; list them, or remove it");
    }
}

// ---- Objects that name their properties ----

// `unevaluatedProperties` sees what its own schema's parts evaluate. That is the whole clause only
// for the first conjunct, when the others all descend from it.
static json_t *unevaluated_schema(const tri_clause *clause) {
    json_t *schema = NULL;
    size_t roots = 0;
    TRI_EACH (tri_conjunct, each, clause->conjuncts) roots += each->parent == TRI_NONE;
    TRI_EACH (tri_conjunct, each, clause->conjuncts) {
        json_t *own = each->rules->at[TRI_KW_UNEVALUATED_PROPERTIES];
        if (!own || json_is_true(own)) continue;
        bool sees_all = roots == 1;
        TRI_EACH (tri_conjunct, other, clause->conjuncts)
            if (other < each && other->rules->present != TRI_KW_BIT(TRI_KW_REF)) sees_all = false;
        if (sees_all)
            schema = own;
        else
            tri_waive(clause->c, TRI_KW_UNEVALUATED_PROPERTIES, NULL);
    }
    return schema;
}

static void add_name(tri_compiler *c, json_t *names, const char *name) {
    if (tri_compiler_step(c)) tri_compiler_check(c, json_object_set(names, name, json_true()) == 0);
}

// A map whose keys are an `enum` is written as an object of those, so that none is repeated.
static bool add_listed_names(const tri_clause *clause, json_t *names) {
    TRI_EACH (tri_conjunct, each, clause->conjuncts) {
        const tri_rules *keys =
            tri_resolved_rules_of(clause->c, each->rules->at[TRI_KW_PROPERTY_NAMES]);
        for (size_t i = 0; tri_constant_at(keys, i); i++) {
            const json_t *key = tri_constant_at(keys, i);
            if (json_is_string(key) && strlen(json_string_value(key)) == json_string_length(key))
                add_name(clause->c, names, json_string_value(key));
        }
        if (tri_has_constants(keys)) return true;
    }
    return false;
}

// Gathers the names in the order in which they are written. False for a map.
static bool gather_names(const tri_clause *clause, json_t *names) {
    const char *name;
    json_t *schema;
    TRI_EACH (tri_conjunct, each, clause->conjuncts)
        json_object_foreach (each->rules->at[TRI_KW_PROPERTIES], name, schema)
            add_name(clause->c, names, name);
    // exclude.c assumes that an object which names properties gets no others.
    const bool closed = clause->exclusions.size && tri_clause_names_any(clause);
    const bool listed = !json_object_size(names) && !closed && add_listed_names(clause, names);
    TRI_EACH (tri_conjunct, each, clause->conjuncts)
        json_object_foreach (each->rules->required, name, schema) add_name(clause->c, names, name);
    TRI_EACH (tri_demand, demand, clause->demands)
        if (demand->present) add_name(clause->c, names, demand->name);
    return listed || json_object_size(names);
}

static void add_property(container *made, const char *name, json_t *unevaluated) {
    tri_compiler *c = made->c;
    const tri_rules *key = tri_rules_with_text(c, TRI_KW_CONST, name);
    if (!tri_compiler_ok(c)) return;
    const char *outer = c->place;
    c->place = json_string_value(key->at[TRI_KW_CONST]);
    tri_buffer terms = {0};
    bool evaluated = false;
    TRI_EACH (tri_conjunct, each, made->clause->conjuncts) {
        evaluated |= tri_add_property_terms(c, each->rules, name, &terms);
        const tri_rules *keys = tri_rules_of(c, each->rules->at[TRI_KW_PROPERTY_NAMES]);
        if (!tri_fits(c, key->at[TRI_KW_CONST], keys, TRI_FOR_EVERY_VALIDATOR))
            add_schema(c, &terms, json_false());
    }
    if (!evaluated) add_schema(c, &terms, unevaluated);
    TRI_EACH (tri_demand, demand, made->clause->demands) {
        if (strcmp(demand->name, name) != 0) continue;
        if (!demand->present) add_schema(c, &terms, json_false());
        if (demand->term.rules)
            tri_add_term(c, &terms, demand->term.rules, (tri_keyword)demand->term.negated_by);
    }
    const uint32_t value = tri_intern_value(c, &terms, NULL);
    add_member(made,
               (tri_member){value_of(c, key), value, tri_clause_requires(made->clause, name)});
    if (tri_compiler_ok(c)) c->place = outer;
}

// ---- Maps ----

// Keys that match `pattern`, or none if it is NULL, and no other pattern of the clause.
static uint32_t key_value(const tri_clause *clause, const char *pattern) {
    tri_compiler *c = clause->c;
    tri_buffer terms = {0};
    tri_add_term(c, &terms, tri_rules_with_text(c, TRI_KW_TYPE, "string"), TRI_KW_NONE);
    TRI_EACH (tri_conjunct, each, clause->conjuncts) {
        add_schema(c, &terms, each->rules->at[TRI_KW_PROPERTY_NAMES]);
        const char *other;
        json_t *schema;
        json_object_foreach (each->rules->at[TRI_KW_PATTERN_PROPERTIES], other, schema)
            tri_add_term(c, &terms, tri_rules_with_text(c, TRI_KW_PATTERN, other),
                         pattern && !strcmp(other, pattern) ? TRI_KW_NONE
                                                            : TRI_KW_PATTERN_PROPERTIES);
    }
    TRI_EACH (tri_demand, demand, clause->demands)
        tri_add_term(c, &terms, tri_rules_with_text(c, TRI_KW_CONST, demand->name), TRI_KW_NOT);
    return tri_intern_value(c, &terms, NULL);
}

static void add_entries(container *made, const char *pattern, json_t *unevaluated) {
    tri_buffer terms = {0};
    bool evaluated = false, possible = true;
    TRI_EACH (tri_conjunct, each, made->clause->conjuncts) {
        json_t *const *at = each->rules->at;
        json_t *schema = pattern ? json_object_get(at[TRI_KW_PATTERN_PROPERTIES], pattern) : NULL;
        if (!schema) schema = at[TRI_KW_ADDITIONAL_PROPERTIES];
        evaluated = evaluated || schema;
        possible = possible && !json_is_false(schema);
        add_schema(made->c, &terms, schema);
    }
    if (!evaluated) add_schema(made->c, &terms, unevaluated);
    const uint32_t value = tri_intern_value(made->c, &terms, NULL);
    if (possible) add_member(made, (tri_member){key_value(made->clause, pattern), value, false});
}

// With patterns, other keys are written only if `additionalProperties` describes them.
static void add_all_entries(container *made, json_t *unevaluated) {
    bool has_patterns = false, describes_others = false;
    TRI_EACH (tri_conjunct, each, made->clause->conjuncts) {
        const char *pattern;
        json_t *schema;
        json_object_foreach (each->rules->at[TRI_KW_PATTERN_PROPERTIES], pattern, schema) {
            has_patterns = true;
            if (tri_compiler_ok(made->c)) add_entries(made, pattern, unevaluated);
        }
        describes_others |= json_is_object(each->rules->at[TRI_KW_ADDITIONAL_PROPERTIES]);
    }
    if (!has_patterns || describes_others) add_entries(made, NULL, unevaluated);
}

void tri_emit_object(const tri_clause *clause) {
    tri_compiler *c = clause->c;
    container made = {c, clause, .shape = {.kind = TRI_JSON_SHAPE_OBJECT}};
    tri_json_shape *shape = &made.shape;
    tri_clause_range(clause, TRI_KW_MIN_PROPERTIES, TRI_KW_MAX_PROPERTIES, &shape->min,
                     &shape->max);
    json_t *unevaluated = unevaluated_schema(clause);
    json_t *names = json_object(), *member;
    const char *name;
    tri_compiler_check(c, names);
    if (gather_names(clause, names)) {
        json_object_foreach (names, name, member) add_property(&made, name, unevaluated);
        if (shape->min > shape->count || (c->relaxed && shape->min > 0)) {
            tri_waive(c, TRI_KW_MIN_PROPERTIES, "it is above the number of properties named");
            shape->min = c->relaxed ? 0 : shape->count;
        }
    } else {
        shape->kind = TRI_JSON_SHAPE_MAP;
        add_all_entries(&made, unevaluated);
        if (shape->min > 1)
            tri_waive(c, TRI_KW_MIN_PROPERTIES,
                      "keys that are not named might repeat; name them, or lower it to 1");
    }
    json_decref(names);
    emit(&made);
}
