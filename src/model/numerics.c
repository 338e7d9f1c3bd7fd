#include "model/numerics.h"

#include "base/error.h"

static const char *const NAMES[] = {"reference", "folded", "intmlp"};

const char *tri_numerics_name(tri_numerics numerics) {
    return NAMES[numerics];
}

// What keeps a model from intmlp, or NULL.
static const char *intmlp_obstacle(const tri_config *config, const tri_weights *weights) {
    if (config->activation != TRI_RELU2) return "its activation is not relu2";
    if (config->hidden > TRI_INTMLP_MAX_HIDDEN) return "its gated product may not fit 64 bits";
    if (config->hadamard_block) return "its inputs are rotated";
    for (size_t i = 0; i < config->layers; i++) {
        const tri_mlp_weights *mlp = &weights->layers[i].mlp;
        if (!mlp->sub_norm.gain) return "its MLP has no sub-norm";
        if (mlp->down.own_norm.gain) return "its projections have their own norms";
        if (mlp->gate.ternary.group || mlp->up.ternary.group || mlp->down.ternary.group)
            return "it has group scales";
    }
    return NULL;
}

tritium_status tri_numerics_choose(const char *name, const tri_config *config,
                                   const tri_weights *weights, tri_numerics *numerics,
                                   tritium_error *error) {
    const char *obstacle = intmlp_obstacle(config, weights);
    *numerics = obstacle ? TRI_FOLDED : TRI_INTMLP;
    if (!name) return TRITIUM_OK;
    for (tri_numerics mode = TRI_REFERENCE; mode <= TRI_INTMLP; mode++) {
        if (strcmp(name, NAMES[mode]) != 0) continue;
        if (mode == TRI_INTMLP && obstacle)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "this model cannot use numerics \"intmlp\": %s; choose folded or "
                            "reference",
                            obstacle);
        *numerics = mode;
        return TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "unknown numerics \"%s\"; choose reference, folded or intmlp", name);
}
