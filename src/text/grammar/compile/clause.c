#include "text/grammar/compile/clause.h"

#include "text/grammar/compile/shapes.h"

// A keyword with branches, of which none has been taken yet.
typedef struct choice {
    tri_keyword keyword;
    uint32_t owner;   // a conjunct
    const char *name; // of the property, for a dependency
} choice;

static void push(tri_clause *clause, tri_buffer *stack, const void *item, size_t size) {
    tri_buffer_append(stack, item, size);
    tri_compiler_check(clause->c, !stack->failed);
}

static tri_conjunct conjunct_at(const tri_clause *clause, uint32_t index) {
    return TRI_ITEMS(clause->conjuncts, tri_conjunct)[index];
}

tri_clause_mark tri_clause_save(const tri_clause *clause) {
    return (tri_clause_mark){clause->types, clause->conjuncts.size, clause->exclusions.size,
                             clause->demands.size, clause->choices.size};
}

void tri_clause_restore(tri_clause *clause, tri_clause_mark mark) {
    clause->types = mark.types;
    tri_buffer_truncate(&clause->conjuncts, mark.conjuncts);
    tri_buffer_truncate(&clause->exclusions, mark.exclusions);
    tri_buffer_truncate(&clause->demands, mark.demands);
    tri_buffer_truncate(&clause->choices, mark.choices);
}

// ---- Queries ----

// Counts steps for a scan of the clause's lists: some queries run for every pair of branches.
static void count_scan(const tri_clause *clause) {
    clause->c->steps -= TRI_ITEM_COUNT(clause->conjuncts, tri_conjunct) / 4 +
                        TRI_ITEM_COUNT(clause->demands, tri_demand) / 8;
}

static bool is_demanded(const tri_clause *clause, const char *name, bool present) {
    count_scan(clause);
    TRI_EACH (tri_demand, demand, clause->demands)
        if (demand->present == present && strcmp(demand->name, name) == 0) return true;
    return false;
}

bool tri_clause_names(const tri_clause *clause, const char *name) {
    TRI_EACH (tri_conjunct, each, clause->conjuncts)
        if (json_object_get(each->rules->at[TRI_KW_PROPERTIES], name) ||
            json_object_get(each->rules->required, name))
            return true;
    return is_demanded(clause, name, true);
}

bool tri_clause_names_any(const tri_clause *clause) {
    count_scan(clause);
    TRI_EACH (tri_conjunct, each, clause->conjuncts)
        if (json_object_size(each->rules->at[TRI_KW_PROPERTIES]) || each->rules->required)
            return true;
    TRI_EACH (tri_demand, demand, clause->demands)
        if (demand->present) return true;
    return false;
}

// The library that wrote a `discriminator` needs that property, even where it has a default.
bool tri_clause_requires(const tri_clause *clause, const char *name) {
    TRI_EACH (tri_conjunct, each, clause->conjuncts) {
        if (json_object_get(each->rules->required, name)) return true;
        const json_t *discriminator = json_object_get(each->rules->json, "discriminator");
        if (tri_json_equals(json_object_get(discriminator, "propertyName"), name) &&
            tri_clause_names(clause, name))
            return true;
    }
    return is_demanded(clause, name, true);
}

bool tri_clause_forbids(const tri_clause *clause, const char *name) {
    return is_demanded(clause, name, false);
}

bool tri_clause_admits(const tri_clause *clause, json_t *constant, const tri_rules *source) {
    TRI_EACH (tri_conjunct, each, clause->conjuncts)
        if (!tri_fits_locally(clause->c, constant, each->rules, each->rules == source))
            return false;
    return true;
}

void tri_clause_range(const tri_clause *clause, tri_keyword minimum, tri_keyword maximum,
                      uint32_t *min, uint32_t *max) {
    size_t low = 0, high = TRI_NONE;
    TRI_EACH (tri_conjunct, each, clause->conjuncts) {
        low = tri_max(low, tri_count_of(each->rules, minimum, 0));
        high = tri_min(high, tri_count_of(each->rules, maximum, TRI_NONE));
    }
    TRI_EACH (tri_exclusion, each, clause->exclusions) {
        if (each->violated == maximum)
            low = tri_max(low, tri_count_of(each->rules, maximum, 0) + 1);
        if (each->violated == minimum)
            high = tri_min(high, tri_count_of(each->rules, minimum, 0) - 1);
    }
    *min = (uint32_t)low;
    *max = (uint32_t)high;
}

void tri_clause_waive(const tri_clause *clause, tri_keyword keyword) {
    TRI_EACH (tri_conjunct, each, clause->conjuncts)
        if (each->rules->at[keyword]) tri_waive(clause->c, keyword, NULL);
}

// ---- Adding ----

void tri_clause_exclude(tri_clause *clause, json_t *schema, tri_keyword cause) {
    if (clause->c->relaxed) {
        tri_waive(clause->c, cause, NULL);
        return;
    }
    const tri_exclusion exclusion = {tri_resolved_rules_of(clause->c, schema), cause, TRI_KW_NONE};
    push(clause, &clause->exclusions, &exclusion, sizeof exclusion);
}

bool tri_clause_demand(tri_clause *clause, tri_demand demand) {
    if ((demand.present ? tri_clause_forbids : tri_clause_requires)(clause, demand.name))
        return false;
    push(clause, &clause->demands, &demand, sizeof demand);
    return tri_compiler_step(clause->c);
}

static void add_choice(tri_clause *clause, choice added) {
    const bool alternatives = added.keyword == TRI_KW_ANY_OF || added.keyword == TRI_KW_ONE_OF;
    if (clause->c->relaxed && !alternatives)
        tri_waive(clause->c, added.keyword, NULL);
    else if (tri_compiler_step(clause->c))
        push(clause, &clause->choices, &added, sizeof added);
}

static void add_choices(tri_clause *clause, const tri_rules *rules, uint32_t owner) {
    static const tri_keyword BRANCHING[] = {TRI_KW_ANY_OF, TRI_KW_ONE_OF, TRI_KW_IF};
    for (size_t i = 0; i < TRI_COUNT(BRANCHING); i++)
        if (rules->at[BRANCHING[i]]) add_choice(clause, (choice){BRANCHING[i], owner, NULL});
    for (size_t k = TRI_KW_DEPENDENCIES; k <= TRI_KW_DEPENDENT_SCHEMAS; k++) {
        const char *name;
        json_t *needs;
        json_object_foreach (rules->at[k], name, needs)
            add_choice(clause, (choice){(tri_keyword)k, owner, name});
    }
}

// NOLINTBEGIN(misc-no-recursion): tri_compiler_descend limits the depth

// Adds a schema with its `$ref` and `allOf`. False when that leaves nothing to fit the clause, as
// does a schema that is a part of itself.
static bool add(tri_clause *clause, json_t *schema, uint32_t parent) {
    tri_compiler *c = clause->c;
    const tri_rules *rules = tri_rules_of(c, schema);
    const uint32_t index = TRI_ITEM_COUNT(clause->conjuncts, tri_conjunct);
    if (!rules->present) return tri_compiler_step(c);
    for (uint32_t i = parent; i != TRI_NONE; i = conjunct_at(clause, i).parent)
        if (conjunct_at(clause, i).rules == rules) return false;
    count_scan(clause);
    TRI_EACH (tri_conjunct, each, clause->conjuncts)
        if (each->rules == rules) return true;

    clause->types &= rules->types;
    push(clause, &clause->conjuncts, &(tri_conjunct){rules, parent}, sizeof(tri_conjunct));
    if (!clause->types || !tri_compiler_descend(c)) return false;
    bool possible = add(clause, rules->at[TRI_KW_REF], index);
    for (size_t i = 0; possible && i < json_array_size(rules->at[TRI_KW_ALL_OF]); i++)
        possible = add(clause, json_array_get(rules->at[TRI_KW_ALL_OF], i), index);
    tri_compiler_ascend(c);
    if (rules->at[TRI_KW_NOT]) tri_clause_exclude(clause, rules->at[TRI_KW_NOT], TRI_KW_NOT);
    add_choices(clause, rules, index);
    return possible && tri_compiler_ok(c);
}

// ---- Emitting ----

static void emit_if_fitting(tri_clause *clause, json_t *constant, const tri_rules *source) {
    if (!tri_clause_admits(clause, constant, source)) return;
    TRI_EACH (tri_exclusion, each, clause->exclusions)
        if (tri_fits(clause->c, constant, each->rules, TRI_FOR_SOME_VALIDATOR)) return;
    tri_emit_constant(clause->c, constant);
}

// Without `type`, the types are those that the other keywords constrain.
static unsigned types_to_write(const tri_clause *clause) {
    unsigned constrained = 0;
    TRI_EACH (tri_conjunct, each, clause->conjuncts) {
        if (each->rules->at[TRI_KW_TYPE]) return clause->types;
        constrained |= each->rules->constrained;
    }
    return constrained ? constrained : clause->types;
}

static void emit_clause(tri_clause *clause) {
    tri_clause_waive(clause, TRI_KW_DYNAMIC_REF);
    tri_clause_waive(clause, TRI_KW_RECURSIVE_REF);
    TRI_EACH (tri_conjunct, each, clause->conjuncts) {
        if (!tri_has_constants(each->rules)) continue;
        for (size_t i = 0; tri_constant_at(each->rules, i) && tri_compiler_step(clause->c); i++)
            emit_if_fitting(clause, tri_constant_at(each->rules, i), each->rules);
        return;
    }
    const unsigned types = types_to_write(clause);
    if (types & TRI_TYPE_NULL) emit_if_fitting(clause, json_null(), NULL);
    if (types & TRI_TYPE_BOOLEAN) {
        emit_if_fitting(clause, json_true(), NULL);
        emit_if_fitting(clause, json_false(), NULL);
    }
    static const unsigned OTHERS[] = {TRI_TYPE_NUMBER, TRI_TYPE_STRING, TRI_TYPE_ARRAY,
                                      TRI_TYPE_OBJECT};
    for (size_t i = 0; i < TRI_COUNT(OTHERS); i++)
        if (types & OTHERS[i]) tri_emit_type(clause, types & OTHERS[i]);
}

// ---- Choosing ----

static bool take_dependency(tri_clause *clause, choice taken, json_t *needs, bool present) {
    if (!tri_clause_demand(clause, (tri_demand){taken.name, .present = present})) return false;
    if (!present) return true;
    for (size_t i = 0; i < json_array_size(needs); i++) {
        const char *name = json_string_value(json_array_get(needs, i));
        if (!tri_clause_demand(clause, (tri_demand){name, .present = true})) return false;
    }
    return json_is_array(needs) || add(clause, needs, taken.owner);
}

// False when nothing fits the clause with that branch.
static bool take_branch(tri_clause *clause, choice taken, size_t branch) {
    const tri_rules *rules = conjunct_at(clause, taken.owner).rules;
    json_t *given = rules->at[taken.keyword];
    if (taken.name)
        return take_dependency(clause, taken, json_object_get(given, taken.name), branch == 0);
    if (taken.keyword == TRI_KW_IF && branch == 0)
        return add(clause, given, taken.owner) &&
               add(clause, tri_json_member(rules->json, "then"), taken.owner);
    if (taken.keyword == TRI_KW_IF) {
        tri_clause_exclude(clause, given, TRI_KW_IF);
        return add(clause, tri_json_member(rules->json, "else"), taken.owner);
    }
    if (!add(clause, json_array_get(given, branch), taken.owner)) return false;
    if (taken.keyword == TRI_KW_ANY_OF) return true;
    for (size_t i = 0; i < json_array_size(given) && tri_compiler_step(clause->c); i++) {
        if (i != branch) tri_clause_exclude(clause, json_array_get(given, i), TRI_KW_ONE_OF);
        if (i != branch && clause->c->relaxed) break; // it is waived
    }
    return true;
}

static void choose(tri_clause *clause, uint32_t next) {
    if (!tri_compiler_descend(clause->c)) return;
    if (next == TRI_ITEM_COUNT(clause->choices, choice)) {
        emit_clause(clause);
    } else {
        const choice open = TRI_ITEMS(clause->choices, choice)[next];
        const json_t *given = conjunct_at(clause, open.owner).rules->at[open.keyword];
        const size_t branches = open.name || open.keyword == TRI_KW_IF ? 2 : json_array_size(given);
        const tri_clause_mark mark = tri_clause_save(clause);
        for (size_t i = 0; i < branches && tri_compiler_ok(clause->c); i++) {
            if (take_branch(clause, open, i)) choose(clause, next + 1);
            tri_clause_restore(clause, mark);
        }
    }
    tri_compiler_ascend(clause->c);
}

// NOLINTEND(misc-no-recursion)

void tri_emit_terms(tri_compiler *c, const tri_term *terms, size_t count) {
    tri_clause clause = {c, .types = TRI_ALL_TYPES};
    bool possible = true;
    for (size_t i = 0; possible && i < count; i++) {
        if (terms[i].negated_by)
            tri_clause_exclude(&clause, terms[i].rules->json, (tri_keyword)terms[i].negated_by);
        else
            possible = add(&clause, terms[i].rules->json, TRI_NONE);
    }
    if (possible) choose(&clause, 0);
    tri_buffer_free(&clause.conjuncts);
    tri_buffer_free(&clause.exclusions);
    tri_buffer_free(&clause.demands);
    tri_buffer_free(&clause.choices);
}
