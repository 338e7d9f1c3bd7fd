#include "convert/w2a8/placement.h"

#include <stdio.h>

#include "base/error.h"
#include "format/w2a8.h"

static const char QKV[] = "attention.wqkv";
static const char GATE_UP[] = "feed_forward.w13";

static const char *const NAMES[TRI_ROLES] = {
    [TRI_ROLE_EMBEDDING] = "tok_embeddings",
    [TRI_ROLE_ATTENTION_NORM] = "attention_norm",
    [TRI_ROLE_Q] = QKV,
    [TRI_ROLE_K] = QKV,
    [TRI_ROLE_V] = QKV,
    [TRI_ROLE_ATTENTION_SUB_NORM] = "attention.attn_sub_norm",
    [TRI_ROLE_O] = "attention.wo",
    [TRI_ROLE_MLP_NORM] = "ffn_norm",
    [TRI_ROLE_GATE] = GATE_UP,
    [TRI_ROLE_UP] = GATE_UP,
    [TRI_ROLE_MLP_SUB_NORM] = "feed_forward.ffn_sub_norm",
    [TRI_ROLE_DOWN] = "feed_forward.w2",
    [TRI_ROLE_FINAL_NORM] = "norm",
    [TRI_ROLE_HEAD] = "output",
};

static size_t projection_rows(tri_role role, const tri_config *config) {
    if (role == TRI_ROLE_Q) return config->heads * config->head_dim;
    if (NAMES[role] == QKV) return config->kv_heads * config->head_dim;
    return NAMES[role] == GATE_UP ? config->ffn : config->hidden;
}

tri_placement tri_w2a8_place(const tri_slot *slot, const tri_config *config) {
    tri_placement place = {.shape = slot->shape};
    char layer[32] = "";
    if (slot->role != TRI_ROLE_EMBEDDING && slot->role < TRI_ROLE_FINAL_NORM)
        snprintf(layer, sizeof layer, "layers.%zu.", slot->layer);
    snprintf(place.name, sizeof place.name, "%s%s.weight", layer, NAMES[slot->role]);
    snprintf(place.scale_name, sizeof place.scale_name, "%s%s.weight_scale", layer,
             NAMES[slot->role]);
    if (slot->form != TRI_FORM_TERNARY) return place;

    size_t rows = 0;
    for (tri_role role = 0; role < TRI_ROLES; role++) {
        if (NAMES[role] != NAMES[slot->role]) continue;
        if (role == slot->role) {
            place.part = place.parts;
            place.first_row = rows;
        }
        place.parts++;
        rows += projection_rows(role, config);
    }
    place.shape = tri_matrix_shape(rows, tri_w2a8_bytes(1, tri_shape_cols(&slot->shape)));
    return place;
}

tritium_status tri_w2a8_check_slot(const tri_slot *slot, tritium_error *error) {
    if (!NAMES[slot->role])
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "tensor %s has no place in W2A8, which is for BitNet's and Llama's layers; "
                        "keep the model as a .trit or GGUF file",
                        slot->name);
    if (slot->own_norm)
        return TRI_FAIL(
            error, TRITIUM_UNSUPPORTED,
            "tensor %s has no place in W2A8, whose stacked projections share one input; "
            "keep the model as a .trit file",
            slot->name);
    if (slot->form != TRI_FORM_TERNARY) return TRITIUM_OK;
    return tri_w2a8_check_shape(slot->name, tri_shape_rows(&slot->shape),
                                tri_shape_cols(&slot->shape), error);
}

tri_slot tri_w2a8_tied_head(const tri_config *config) {
    return (tri_slot){.name = "lm_head.weight",
                      .role = TRI_ROLE_HEAD,
                      .shape = tri_matrix_shape(config->vocab, config->hidden)};
}
