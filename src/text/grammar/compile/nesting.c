#include "text/grammar/compile/nesting.h"

// Whether all that the shape must hold is known to fit in fewer levels than `nesting`.
static bool fits(const tri_schema *schema, const tri_json_shape *shape, uint32_t nesting) {
    if (!tri_is_container(shape)) return true;
    if (nesting == 0 || shape->least > shape->most) return false;
    uint32_t required = 0, usable = 0;
    for (uint32_t i = 0; i < shape->count + !tri_has_keys(shape); i++) {
        const tri_member *member = tri_member_at(schema, shape, i);
        const bool settled = tri_member_fits(schema, shape, member, nesting - 1);
        if (member->required && !settled) return false;
        required += member->required;
        usable += settled;
    }
    if (shape->kind == TRI_JSON_SHAPE_MAP) return usable > 0 || shape->least == 0;
    return !tri_has_keys(shape) || (required <= shape->most && usable >= shape->least);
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
            value->nesting = tri_json_shape_at(schema, tri_option_at(schema, value, j))->nesting;
    }
    return found;
}

void tri_schema_measure_nesting(tri_schema *schema) {
    settle(schema, 0);
    for (uint32_t nesting = 1; nesting <= TRI_MAX_NESTING && settle(schema, nesting);) nesting++;
}
