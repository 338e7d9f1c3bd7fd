// Narrows a clause until it violates all its exclusions (negated schemas). Most need no work: the
// branches of a `oneOf` usually differ in type, in a tag or in what they require. For the rest,
// each keyword that can be violated gives a narrower clause, with shapes of its own.
#include "text/grammar/compile/shapes.h"

// The choices multiply across exclusions. Each outcome fits the schema, so the rest can be dropped.
enum { MAX_OUTCOMES = 32 };

typedef struct search {
    tri_clause *clause;
    tri_compiler *c;
    unsigned type;
    size_t outcomes;
    size_t attempts; // at violating an exclusion
} search;

static tri_exclusion *exclusion_at(const search *s, uint32_t index) {
    return &TRI_ITEMS(s->clause->exclusions, tri_exclusion)[index];
}

static bool requires_constants(const tri_rules *rules) {
    return rules->at[TRI_KW_CONST] ? tri_mandatory(rules, TRI_KW_CONST) : rules->at[TRI_KW_ENUM];
}

// ---- What is violated already ----

static bool are_disjoint(tri_compiler *c, const tri_rules *fitted, const tri_rules *other) {
    for (size_t i = 0; tri_constant_at(fitted, i); i++)
        if (tri_fits(c, tri_constant_at(fitted, i), other, TRI_FOR_SOME_VALIDATOR)) return false;
    return tri_has_constants(fitted) || !(fitted->types & other->types);
}

// Whether no value that the clause allows for the property fits `schema`.
static bool property_violates(const search *s, const char *name, json_t *schema) {
    const tri_rules *other = tri_resolved_rules_of(s->c, schema);
    TRI_EACH (tri_conjunct, each, s->clause->conjuncts) {
        json_t *own = json_object_get(each->rules->at[TRI_KW_PROPERTIES], name);
        if (own && are_disjoint(s->c, tri_resolved_rules_of(s->c, own), other)) return true;
    }
    return !other->types;
}

// An object that names properties gets no others.
static bool is_never_written(const search *s, const char *name) {
    return tri_clause_forbids(s->clause, name) ||
           (!tri_clause_names(s->clause, name) && tri_clause_names_any(s->clause));
}

static bool is_closed_to(const tri_rules *rules, const char *name) {
    return json_is_false(rules->at[TRI_KW_ADDITIONAL_PROPERTIES]) &&
           !rules->at[TRI_KW_PATTERN_PROPERTIES] &&
           !json_object_get(rules->at[TRI_KW_PROPERTIES], name);
}

static bool object_violates(const search *s, const tri_rules *rules) {
    const char *name;
    json_t *schema;
    json_object_foreach (rules->at[TRI_KW_PROPERTIES], name, schema)
        if (tri_compiler_step(s->c) && tri_clause_requires(s->clause, name) &&
            property_violates(s, name, schema))
            return true;
    json_object_foreach (rules->required, name, schema)
        if (is_never_written(s, name)) return true;
    TRI_EACH (tri_conjunct, each, s->clause->conjuncts)
        json_object_foreach (each->rules->required, name, schema)
            if (tri_compiler_step(s->c) && is_closed_to(rules, name)) return true;
    return false;
}

static bool avoids_constants(const search *s, const tri_rules *rules) {
    for (size_t i = 0; tri_constant_at(rules, i) && tri_compiler_step(s->c); i++) {
        json_t *constant = tri_constant_at(rules, i);
        if ((tri_type_of(constant) & s->type) && tri_clause_admits(s->clause, constant, NULL))
            return false;
    }
    return true;
}

// NOLINTBEGIN(misc-no-recursion): tri_compiler_descend limits the depth

static bool is_violated(const search *s, const tri_rules *rules);

static size_t count_violated(const search *s, const json_t *schemas) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(schemas) && tri_compiler_ok(s->c); i++)
        count += is_violated(s, tri_rules_of(s->c, json_array_get(schemas, i)));
    return count;
}

static bool are_all_violated(const search *s, const json_t *schemas) {
    return schemas && count_violated(s, schemas) == json_array_size(schemas);
}

// Whether everything that would be written for the clause is sure to violate the rules.
static bool is_violated(const search *s, const tri_rules *rules) {
    if (!(rules->types & s->type) || !tri_compiler_descend(s->c)) return true;
    json_t *const *at = rules->at;
    const bool violated = (requires_constants(rules) && avoids_constants(s, rules)) ||
                          (s->type == TRI_TYPE_OBJECT && object_violates(s, rules)) ||
                          (at[TRI_KW_REF] && is_violated(s, tri_rules_of(s->c, at[TRI_KW_REF]))) ||
                          count_violated(s, at[TRI_KW_ALL_OF]) > 0 ||
                          are_all_violated(s, at[TRI_KW_ANY_OF]) ||
                          are_all_violated(s, at[TRI_KW_ONE_OF]);
    tri_compiler_ascend(s->c);
    return violated;
}

// ---- Ways to violate an exclusion ----

static void resolve(search *s, uint32_t from);

// Recurses with `violated` chosen for the exclusion, and then undoes what was added since `mark`. A
// newly named property may satisfy an earlier exclusion after all, so `again` rechecks them all.
static void follow(search *s, uint32_t index, tri_keyword violated, tri_clause_mark mark,
                   bool again) {
    const size_t attempts = s->attempts;
    exclusion_at(s, index)->violated = violated;
    resolve(s, again ? 0 : index + 1);
    exclusion_at(s, index)->violated = TRI_KW_NONE;
    tri_clause_restore(s->clause, mark);
    s->attempts = attempts + 1;
}

static void try_demand(search *s, uint32_t index, tri_demand demand) {
    const tri_clause_mark mark = tri_clause_save(s->clause);
    const bool is_new = demand.present && !tri_clause_names(s->clause, demand.name);
    if (tri_clause_demand(s->clause, demand)) follow(s, index, TRI_KW_PROPERTIES, mark, is_new);
}

// Whether the clause holds the property to this very schema.
static bool shares_property(const search *s, const char *name, json_t *schema) {
    TRI_EACH (tri_conjunct, each, s->clause->conjuncts)
        if (tri_are_equal(s->c, schema, json_object_get(each->rules->at[TRI_KW_PROPERTIES], name)))
            return true;
    return false;
}

typedef enum property_kind { TAGS, NAMED, UNNAMED } property_kind;

// Gives a property a value that the exclusion refuses.
static void try_values(search *s, uint32_t index, property_kind wanted) {
    const tri_exclusion exclusion = *exclusion_at(s, index);
    const char *name;
    json_t *schema;
    json_object_foreach (exclusion.rules->at[TRI_KW_PROPERTIES], name, schema) {
        const tri_rules *rules = tri_resolved_rules_of(s->c, schema);
        if (!tri_compiler_step(s->c) || !rules->present || shares_property(s, name, schema))
            continue;
        const bool is_tag = tri_has_constants(rules) || property_violates(s, name, schema);
        if ((!tri_clause_names(s->clause, name) ? UNNAMED : is_tag ? TAGS : NAMED) == wanted)
            try_demand(s, index, (tri_demand){name, true, {rules, exclusion.cause}});
    }
}

// Tries the natural differences first: a tag, or a property that is missing or extra. Only if there
// is none does it restrict a named property's value, or add a property just to differ.
static void try_properties(search *s, uint32_t index) {
    const tri_rules *rules = exclusion_at(s, index)->rules;
    const size_t before = s->attempts;
    const char *name;
    json_t *schema;
    try_values(s, index, TAGS);
    json_object_foreach (rules->required, name, schema)
        try_demand(s, index, (tri_demand){name, .present = false});
    for (uint32_t i = 0; i < TRI_ITEM_COUNT(s->clause->conjuncts, tri_conjunct); i++) {
        const tri_rules *own = TRI_ITEMS(s->clause->conjuncts, tri_conjunct)[i].rules;
        json_object_foreach (own->at[TRI_KW_PROPERTIES], name, schema)
            if (tri_compiler_step(s->c) && is_closed_to(rules, name))
                try_demand(s, index, (tri_demand){name, .present = true});
    }
    if (s->attempts == before) try_values(s, index, NAMED);
    if (s->attempts == before) try_values(s, index, UNNAMED);
}

// The keywords that scalars.c and containers.c know how to violate.
static bool can_violate(const search *s, const tri_rules *rules, tri_keyword keyword) {
    switch (keyword) {
    case TRI_KW_ENUM:
    case TRI_KW_CONST: return s->type == TRI_TYPE_STRING;
    case TRI_KW_ITEMS: return !rules->at[TRI_KW_PREFIX_ITEMS];
    case TRI_KW_MIN_LENGTH:
    case TRI_KW_MIN_ITEMS:
    case TRI_KW_MIN_PROPERTIES: return tri_count_of(rules, keyword, 0) > 0;
    case TRI_KW_MINIMUM:
    case TRI_KW_EXCLUSIVE_MINIMUM:
    case TRI_KW_MAXIMUM:
    case TRI_KW_EXCLUSIVE_MAXIMUM:
    case TRI_KW_PATTERN:
    case TRI_KW_MAX_LENGTH:
    case TRI_KW_MAX_ITEMS:
    case TRI_KW_MAX_PROPERTIES: return true;
    default: return false;
    }
}

// Violates one part of an `allOf`, or all those of an `anyOf` or a `oneOf`.
static void try_parts(search *s, uint32_t index, tri_keyword keyword) {
    const tri_exclusion exclusion = *exclusion_at(s, index);
    const tri_clause_mark mark = tri_clause_save(s->clause);
    json_t *parts = exclusion.rules->at[keyword];
    if (keyword == TRI_KW_REF) tri_clause_exclude(s->clause, parts, exclusion.cause);
    for (size_t i = 0; i < json_array_size(parts) && tri_compiler_step(s->c); i++) {
        tri_clause_exclude(s->clause, json_array_get(parts, i), exclusion.cause);
        if (keyword == TRI_KW_ALL_OF) follow(s, index, keyword, mark, false);
    }
    if (keyword != TRI_KW_ALL_OF) follow(s, index, keyword, mark, false);
}

// Whether the clause might violate the rules in a way that is not tried. If not, it always fits
// them.
static bool has_untried_violations(const search *s, const tri_rules *rules) {
    uint64_t tried = TRI_KW_BIT(TRI_KW_PROPERTIES) | TRI_KW_BIT(TRI_KW_REQUIRED) |
                     TRI_KW_BIT(TRI_KW_MIN_LENGTH) | TRI_KW_BIT(TRI_KW_MIN_ITEMS) |
                     TRI_KW_BIT(TRI_KW_MIN_PROPERTIES);
    if (s->type == TRI_TYPE_OBJECT && tri_clause_names_any(s->clause) &&
        json_is_boolean(rules->at[TRI_KW_ADDITIONAL_PROPERTIES]))
        tried |= TRI_KW_BIT(TRI_KW_ADDITIONAL_PROPERTIES);
    return (s->type & ~rules->types) || (rules->present & tri_keywords_for(s->type) & ~tried);
}

static void try_violations(search *s, uint32_t index) {
    const tri_exclusion exclusion = *exclusion_at(s, index);
    const tri_clause_mark mark = tri_clause_save(s->clause);
    const uint64_t keywords = tri_keywords_for(s->type);
    const size_t before = s->attempts;
    if (s->type == TRI_TYPE_OBJECT) try_properties(s, index);
    for (size_t k = 0; k < TRI_KEYWORD_COUNT; k++) {
        const tri_keyword keyword = (tri_keyword)k;
        if (!(keywords & TRI_KW_BIT(k)) || !tri_mandatory(exclusion.rules, keyword)) continue;
        if (keyword == TRI_KW_REF || (keyword >= TRI_KW_ALL_OF && keyword <= TRI_KW_ONE_OF))
            try_parts(s, index, keyword);
        else if (can_violate(s, exclusion.rules, keyword))
            follow(s, index, keyword, mark, false);
    }
    if (s->attempts > before || !has_untried_violations(s, exclusion.rules)) return;
    tri_waive(s->c, exclusion.cause,
              exclusion.cause == TRI_KW_ONE_OF
                  ? "its branches overlap; use `anyOf`, or give each a property with a `const`"
                  : NULL);
    follow(s, index, TRI_KW_TYPE, mark, false);
}

static void emit(search *s) {
    s->outcomes++;
    if (s->type == TRI_TYPE_STRING)
        tri_emit_string(s->clause);
    else if (s->type == TRI_TYPE_ARRAY)
        tri_emit_array(s->clause);
    else if (s->type == TRI_TYPE_OBJECT)
        tri_emit_object(s->clause);
    else
        tri_emit_number(s->clause, s->type == TRI_TYPE_INTEGER);
}

// Violates each exclusion from `from` on, and then emits the clause.
static void resolve(search *s, uint32_t from) {
    if (s->outcomes >= MAX_OUTCOMES || !tri_compiler_descend(s->c)) return;
    const uint32_t count = TRI_ITEM_COUNT(s->clause->exclusions, tri_exclusion);
    while (from < count &&
           (exclusion_at(s, from)->violated || is_violated(s, exclusion_at(s, from)->rules)))
        from++;
    if (from < count)
        try_violations(s, from);
    else
        emit(s);
    tri_compiler_ascend(s->c);
}

// NOLINTEND(misc-no-recursion)

void tri_emit_type(tri_clause *clause, unsigned type) {
    resolve(&(search){clause, clause->c, .type = type}, 0);
}
