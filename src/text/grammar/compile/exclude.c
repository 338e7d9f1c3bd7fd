// Most exclusions cost nothing: the branches of a `oneOf` differ in type, in a tag or in what they
// require, so the clause already breaks the others. For any that is left, each known way to break
// it narrows the clause, and gives shapes of its own.
#include "text/grammar/compile/shapes.h"


// Ways multiply over exclusions. Any one of the outcomes is enough to fit the schema.
enum { MOST_OUTCOMES = 32 };

typedef struct search {
    tri_clause *clause;
    tri_compiler *c;
    unsigned type;
    size_t outcomes;
    size_t ways; // that were tried
} search;

static tri_exclusion *exclusion_at(const search *s, uint32_t index) {
    return &TRI_ITEMS(s->clause->exclusions, tri_exclusion)[index];
}

static bool binds_constants(const tri_rules *rules) {
    return rules->at[TRI_KW_CONST] ? tri_binding(rules, TRI_KW_CONST) : rules->at[TRI_KW_ENUM];
}

// ---- What is broken already ----

static bool are_disjoint(tri_compiler *c, const tri_rules *fitted, const tri_rules *other) {
    for (size_t i = 0; tri_constant_at(fitted, i); i++)
        if (tri_fits(c, tri_constant_at(fitted, i), other, TRI_FOR_SOME_VALIDATOR)) return false;
    return tri_has_constants(fitted) || !(fitted->types & other->types);
}

// Whether no value that the clause allows for the property fits `schema`.
static bool property_breaks(const search *s, const char *name, json_t *schema) {
    const tri_rules *other = tri_final_rules_of(s->c, schema);
    TRI_EACH (tri_conjunct, each, s->clause->conjuncts) {
        json_t *own = json_object_get(each->rules->at[TRI_KW_PROPERTIES], name);
        if (own && are_disjoint(s->c, tri_final_rules_of(s->c, own), other)) return true;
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

static bool object_breaks(const search *s, const tri_rules *rules) {
    const char *name;
    json_t *schema;
    json_object_foreach (rules->at[TRI_KW_PROPERTIES], name, schema)
        if (tri_compiler_step(s->c) && tri_clause_requires(s->clause, name) &&
            property_breaks(s, name, schema))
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

static bool is_broken(const search *s, const tri_rules *rules);

static size_t count_broken(const search *s, const json_t *schemas) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(schemas) && tri_compiler_is_well(s->c); i++)
        count += is_broken(s, tri_rules_of(s->c, json_array_get(schemas, i)));
    return count;
}

static bool are_all_broken(const search *s, const json_t *schemas) {
    return schemas && count_broken(s, schemas) == json_array_size(schemas);
}

// Whether everything that would be written for the clause is sure to break the rules.
static bool is_broken(const search *s, const tri_rules *rules) {
    if (!(rules->types & s->type) || !tri_compiler_descend(s->c)) return true;
    json_t *const *at = rules->at;
    const bool broken = (binds_constants(rules) && avoids_constants(s, rules)) ||
                        (s->type == TRI_TYPE_OBJECT && object_breaks(s, rules)) ||
                        (at[TRI_KW_REF] && is_broken(s, tri_rules_of(s->c, at[TRI_KW_REF]))) ||
                        count_broken(s, at[TRI_KW_ALL_OF]) > 0 ||
                        are_all_broken(s, at[TRI_KW_ANY_OF]) ||
                        are_all_broken(s, at[TRI_KW_ONE_OF]);
    tri_compiler_ascend(s->c);
    return broken;
}

// ---- Ways to break an exclusion ----

static void settle(search *s, uint32_t from);

// Goes on with `way` chosen for the exclusion, and then takes back what was added since `mark`.
// A property that is newly named may mend an earlier exclusion, so they are all looked at again.
static void follow(search *s, uint32_t index, tri_keyword way, tri_clause_mark mark, bool again) {
    const size_t ways = s->ways;
    exclusion_at(s, index)->way = way;
    settle(s, again ? 0 : index + 1);
    exclusion_at(s, index)->way = TRI_KW_NONE;
    tri_clause_restore(s->clause, mark);
    s->ways = ways + 1;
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
        const tri_rules *rules = tri_final_rules_of(s->c, schema);
        if (!tri_compiler_step(s->c) || !rules->present || shares_property(s, name, schema))
            continue;
        const bool is_tag = tri_has_constants(rules) || property_breaks(s, name, schema);
        if ((!tri_clause_names(s->clause, name) ? UNNAMED : is_tag ? TAGS : NAMED) == wanted)
            try_demand(s, index, (tri_demand){name, true, {rules, exclusion.cause}});
    }
}

// Plain ways come first. Only without one is a property spoiled, or made up, to be different.
static void try_properties(search *s, uint32_t index) {
    const tri_rules *rules = exclusion_at(s, index)->rules;
    const size_t before = s->ways;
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
    if (s->ways == before) try_values(s, index, NAMED);
    if (s->ways == before) try_values(s, index, UNNAMED);
}

// The keywords that scalars.c and containers.c know how to break.
static bool can_break(const search *s, const tri_rules *rules, tri_keyword keyword) {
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

// Breaks one part of an `allOf`, or all those of an `anyOf` or a `oneOf`.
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

// Whether the clause might break the rules in a way that is not tried. If not, it always fits them.
static bool has_unknown_ways(const search *s, const tri_rules *rules) {
    uint64_t tried = TRI_KW_BIT(TRI_KW_PROPERTIES) | TRI_KW_BIT(TRI_KW_REQUIRED) |
                     TRI_KW_BIT(TRI_KW_MIN_LENGTH) | TRI_KW_BIT(TRI_KW_MIN_ITEMS) |
                     TRI_KW_BIT(TRI_KW_MIN_PROPERTIES);
    if (s->type == TRI_TYPE_OBJECT && tri_clause_names_any(s->clause) &&
        json_is_boolean(rules->at[TRI_KW_ADDITIONAL_PROPERTIES]))
        tried |= TRI_KW_BIT(TRI_KW_ADDITIONAL_PROPERTIES);
    return (s->type & ~rules->types) || (rules->present & tri_keywords_for(s->type) & ~tried);
}

static void try_ways(search *s, uint32_t index) {
    const tri_exclusion exclusion = *exclusion_at(s, index);
    const tri_clause_mark mark = tri_clause_save(s->clause);
    const uint64_t keywords = tri_keywords_for(s->type);
    const size_t before = s->ways;
    if (s->type == TRI_TYPE_OBJECT) try_properties(s, index);
    for (size_t k = 0; k < TRI_KEYWORD_COUNT; k++) {
        const tri_keyword keyword = (tri_keyword)k;
        if (!(keywords & TRI_KW_BIT(k)) || !tri_binding(exclusion.rules, keyword)) continue;
        if (keyword == TRI_KW_REF || (keyword >= TRI_KW_ALL_OF && keyword <= TRI_KW_ONE_OF))
            try_parts(s, index, keyword);
        else if (can_break(s, exclusion.rules, keyword))
            follow(s, index, keyword, mark, false);
    }
    if (s->ways > before || !has_unknown_ways(s, exclusion.rules)) return;
    tri_waive(s->c, exclusion.cause,
              exclusion.cause == TRI_KW_ONE_OF
                  ? "its branches overlap; use `anyOf`, or give each a property with a `const`"
                  : NULL);
    follow(s, index, TRI_KW_TYPE, mark, false);
}

static void offer(search *s) {
    s->outcomes++;
    if (s->type == TRI_TYPE_STRING)
        tri_offer_string(s->clause);
    else if (s->type == TRI_TYPE_ARRAY)
        tri_offer_array(s->clause);
    else if (s->type == TRI_TYPE_OBJECT)
        tri_offer_object(s->clause);
    else
        tri_offer_number(s->clause, s->type == TRI_TYPE_INTEGER);
}

// Deals with the exclusions from `from` on.
static void settle(search *s, uint32_t from) {
    if (s->outcomes >= MOST_OUTCOMES || !tri_compiler_descend(s->c)) return;
    const uint32_t count = TRI_ITEM_COUNT(s->clause->exclusions, tri_exclusion);
    while (from < count &&
           (exclusion_at(s, from)->way || is_broken(s, exclusion_at(s, from)->rules)))
        from++;
    if (from < count)
        try_ways(s, from);
    else
        offer(s);
    tri_compiler_ascend(s->c);
}

// NOLINTEND(misc-no-recursion)

void tri_offer_type(tri_clause *clause, unsigned type) {
    settle(&(search){clause, clause->c, .type = type}, 0);
}
