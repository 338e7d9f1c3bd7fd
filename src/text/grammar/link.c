#include "text/grammar/link.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MAX_BRANCHES = 1000000 };

typedef struct linker {
    tri_schema *schema;
    const tri_branch *branches;
    tri_value *unlinked;
    uint32_t *visits; // by value: the last value that led to it, plus one
    uint32_t *pending;
    size_t followed;
} linker;

static void gather_shapes(linker *l, uint32_t value) {
    tri_buffer *options = &l->schema->options;
    const uint32_t first = TRI_ITEM_COUNT(*options, uint32_t);
    l->pending[0] = value;
    l->visits[value] = value + 1;
    for (size_t pending = 1; pending > 0;) {
        const tri_value next = l->unlinked[l->pending[--pending]];
        for (uint32_t i = 0; i < next.count; i++, l->followed++) {
            const tri_branch branch = l->branches[next.first + i];
            if (!branch.is_value) {
                tri_buffer_append(options, &branch.index, sizeof branch.index);
            } else if (l->visits[branch.index] != value + 1) {
                l->visits[branch.index] = value + 1;
                l->pending[pending++] = branch.index;
            }
        }
    }
    *tri_value_at(l->schema, value) =
        (tri_value){first, TRI_ITEM_COUNT(*options, uint32_t) - first, TRI_NONE};
}

static tritium_status gather_all(linker *l, uint32_t count, tritium_error *error) {
    if (!l->unlinked || !l->visits || !l->pending) return TRI_NO_MEMORY(error, "the schema");
    memcpy(l->unlinked, l->schema->values.data, l->schema->values.size);
    for (uint32_t value = 0; value < count; value++) {
        gather_shapes(l, value);
        if (l->followed > MAX_BRANCHES)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "the schema has over %d alternatives with its references written out",
                            MAX_BRANCHES);
    }
    return l->schema->options.failed ? TRI_NO_MEMORY(error, "the schema") : TRITIUM_OK;
}

static bool is_settled(const tri_schema *schema, const tri_member *member) {
    return !member->required || tri_value_at(schema, member->value)->nesting != TRI_NONE;
}

// Whether all that the shape must hold is known to fit in fewer levels than `nesting`.
static bool fits(const tri_schema *schema, const tri_json_shape *shape, uint32_t nesting) {
    if (shape->kind != TRI_JSON_SHAPE_ARRAY && shape->kind != TRI_JSON_SHAPE_OBJECT) return true;
    if (nesting == 0 || shape->least > shape->most) return false;
    for (uint32_t i = 0; i <= shape->count; i++)
        if (!is_settled(schema, tri_member_at(schema, shape, i))) return false;
    return true;
}

// Settles the shapes, and then the values, that take exactly `nesting` levels. False if none does.
static bool settle(tri_schema *schema, uint32_t nesting) {
    bool found = false;
    for (uint32_t i = 0; i < TRI_ITEM_COUNT(schema->shapes, tri_json_shape); i++) {
        tri_json_shape *shape = tri_json_shape_at(schema, i);
        if (shape->nesting != TRI_NONE || !fits(schema, shape, nesting)) continue;
        shape->nesting = nesting;
        found = true;
    }
    for (uint32_t i = 0; i < TRI_ITEM_COUNT(schema->values, tri_value); i++) {
        tri_value *value = tri_value_at(schema, i);
        for (uint32_t j = 0; j < value->count && value->nesting == TRI_NONE; j++)
            value->nesting =
                tri_json_shape_at(schema, TRI_ITEMS(schema->options, uint32_t)[value->first + j])
                    ->nesting;
    }
    return found;
}

tritium_status tri_schema_link(tri_schema *schema, const tri_branch *branches,
                               tritium_error *error) {
    const uint32_t count = TRI_ITEM_COUNT(schema->values, tri_value);
    linker l = {schema, branches, .unlinked = tri_alloc(count, sizeof(tri_value)),
                .visits = tri_alloc(count, sizeof(uint32_t)),
                .pending = tri_alloc(count, sizeof(uint32_t))};
    const tritium_status status = gather_all(&l, count, error);
    free(l.unlinked);
    free(l.visits);
    free(l.pending);
    TRI_TRY(status);

    settle(schema, 0);
    for (uint32_t nesting = 1; nesting <= TRI_MAX_NESTING && settle(schema, nesting);) nesting++;
    if (tri_value_at(schema, 0)->nesting != TRI_NONE) return TRITIUM_OK;
    return TRI_FAIL(
        error, TRITIUM_BAD_ARGUMENT,
        "no document of up to %d levels fits the schema; look for a required value that "
        "is impossible, or that must contain itself",
        TRI_MAX_NESTING);
}
