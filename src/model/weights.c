#include "model/weights.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/string.h"
#include "format/transpose.h"
#include "model/family.h"

typedef struct binding {
    const tri_trit *file;
    const tri_config *config;
    tri_weights *weights;
    tri_slot *slots;
    size_t slot_count;
    bool *used;                    // for each tensor of the file
    const float *signs[TRI_ROLES]; // under their roles
} binding;

static const tri_tensor *take(const binding *bind, const char *name) {
    const tri_tensor *tensor = tri_trit_find(bind->file, name);
    if (tensor) bind->used[tensor - bind->file->tensors] = true;
    return tensor;
}

// Where a slot's tensor goes: one of the three. A projection also names the role of its signs.
typedef struct destination {
    tri_projection *projection;
    tri_role signs;
    tri_norm *norm;
    const float **numbers;
} destination;

static destination projection(tri_projection *place, tri_role signs) {
    return (destination){.projection = place, .signs = signs};
}

static destination norm(tri_norm *place) {
    return (destination){.norm = place};
}

static destination numbers(const float **place) {
    return (destination){.numbers = place};
}

static destination destination_of(binding *bind, const tri_slot *slot) {
    tri_weights *weights = bind->weights;
    tri_layer *layer = &weights->layers[slot->layer];
    tri_attention_weights *attention = &layer->attention;
    tri_delta_net_weights *delta_net = &layer->delta_net;
    const tri_role hidden = TRI_ROLE_HIDDEN_SIGNS;
    switch (slot->role) {
    case TRI_ROLE_EMBEDDING: return projection(&weights->embedding, hidden);
    case TRI_ROLE_ATTENTION_NORM: return norm(&layer->mixer_norm);
    case TRI_ROLE_Q: return projection(&attention->q, hidden);
    case TRI_ROLE_K: return projection(&attention->k, hidden);
    case TRI_ROLE_V: return projection(&attention->v, hidden);
    case TRI_ROLE_Q_NORM: return norm(&attention->q_norm);
    case TRI_ROLE_K_NORM: return norm(&attention->k_norm);
    case TRI_ROLE_ATTENTION_SUB_NORM: return norm(&attention->sub_norm);
    case TRI_ROLE_O: return projection(&attention->o, TRI_ROLE_ATTENTION_SIGNS);
    case TRI_ROLE_DELTA_QKV: return projection(&delta_net->qkv, hidden);
    case TRI_ROLE_DELTA_GATE: return projection(&delta_net->gate, hidden);
    case TRI_ROLE_DELTA_ALPHA: return projection(&delta_net->a, hidden);
    case TRI_ROLE_DELTA_BETA: return projection(&delta_net->b, hidden);
    case TRI_ROLE_DELTA_TAPS: return numbers(&delta_net->rule.taps);
    case TRI_ROLE_DELTA_A: return numbers(&delta_net->rule.a);
    case TRI_ROLE_DELTA_DT_BIAS: return numbers(&delta_net->rule.dt_bias);
    case TRI_ROLE_DELTA_NORM: return norm(&delta_net->rule.norm);
    case TRI_ROLE_DELTA_OUT: return projection(&delta_net->out, TRI_ROLE_DELTA_SIGNS);
    case TRI_ROLE_MLP_NORM: return norm(&layer->mlp_norm);
    case TRI_ROLE_GATE: return projection(&layer->mlp.gate, hidden);
    case TRI_ROLE_UP: return projection(&layer->mlp.up, hidden);
    case TRI_ROLE_MLP_SUB_NORM: return norm(&layer->mlp.sub_norm);
    case TRI_ROLE_DOWN: return projection(&layer->mlp.down, TRI_ROLE_FFN_SIGNS);
    case TRI_ROLE_FINAL_NORM: return norm(&weights->final_norm);
    case TRI_ROLE_HEAD: return projection(&weights->head, hidden);
    case TRI_ROLE_HIDDEN_SIGNS:
    case TRI_ROLE_ATTENTION_SIGNS:
    case TRI_ROLE_DELTA_SIGNS:
    case TRI_ROLE_FFN_SIGNS: return numbers(&bind->signs[slot->role]);
    case TRI_ROLES: break;
    }
    return (destination){0};
}

size_t tri_layer_projections(const tri_layer *layer,
                             tri_named_projection list[TRI_MAX_LAYER_PROJECTIONS]) {
    const tri_attention_weights *attention = &layer->attention;
    const tri_delta_net_weights *delta_net = &layer->delta_net;
    const tri_named_projection all[] = {
        {"q", &attention->q},       {"k", &attention->k},     {"v", &attention->v},
        {"o", &attention->o},       {"qkv", &delta_net->qkv}, {"z", &delta_net->gate},
        {"a", &delta_net->a},       {"b", &delta_net->b},     {"out", &delta_net->out},
        {"gate", &layer->mlp.gate}, {"up", &layer->mlp.up},   {"down", &layer->mlp.down}};
    size_t count = 0;
    for (size_t i = 0; i < TRI_COUNT(all); i++)
        if (tri_projection_rows(all[i].projection) > 0) list[count++] = all[i];
    return count;
}

uint64_t tri_layer_bytes(const tri_layer *layer) {
    tri_named_projection all[TRI_MAX_LAYER_PROJECTIONS];
    uint64_t bytes = 0;
    for (size_t i = tri_layer_projections(layer, all); i-- > 0;)
        bytes += tri_projection_bytes(all[i].projection);
    return bytes;
}

static void list_array(tri_buffer *arrays, const void *data, size_t size) {
    if (data) tri_buffer_append(arrays, &(tri_weight_array){data, size}, sizeof(tri_weight_array));
}

static void list_floats(tri_buffer *arrays, const float *data, size_t count) {
    list_array(arrays, data, count * sizeof *data);
}

static void list_projection(tri_buffer *arrays, const tri_projection *projection) {
    const tri_ternary *ternary = &projection->ternary;
    const size_t cols = tri_is_ternary(projection) ? ternary->cols : projection->dense.cols;
    list_array(arrays, ternary->beats, tri_beat_bytes(ternary));
    list_array(arrays, ternary->scales, tri_scale_bytes(ternary));
    list_array(arrays, projection->dense.values, tri_projection_bytes(projection));
    list_floats(arrays, projection->own_norm.gain, cols);
    list_floats(arrays, projection->rotation.signs, cols);
}

void tri_weights_list_arrays(const tri_weights *weights, const tri_config *config,
                             tri_buffer *arrays) {
    const tri_delta_config *delta = &config->delta;
    list_projection(arrays, &weights->embedding);
    for (const tri_layer *layer = weights->layers; layer < weights->layers + config->layers;
         layer++) {
        tri_named_projection all[TRI_MAX_LAYER_PROJECTIONS];
        for (size_t i = tri_layer_projections(layer, all); i-- > 0;)
            list_projection(arrays, all[i].projection);
        const tri_delta_rule *rule = &layer->delta_net.rule;
        list_floats(arrays, layer->mixer_norm.gain, config->hidden);
        list_floats(arrays, layer->attention.q_norm.gain, config->head_dim);
        list_floats(arrays, layer->attention.k_norm.gain, config->head_dim);
        list_floats(arrays, layer->attention.sub_norm.gain, config->heads * config->head_dim);
        list_floats(arrays, rule->taps, delta->taps * tri_delta_channels(delta));
        list_floats(arrays, rule->a, delta->value_heads);
        list_floats(arrays, rule->dt_bias, delta->value_heads);
        list_floats(arrays, rule->norm.gain, delta->value_dim);
        list_floats(arrays, layer->mlp_norm.gain, config->hidden);
        list_floats(arrays, layer->mlp.sub_norm.gain, config->ffn);
    }
    list_floats(arrays, weights->final_norm.gain, config->hidden);
    list_projection(arrays, &weights->head);
}

// Checks each tensor, and counts the elements of the vectors that are not F32.
static tritium_status check_slots(const binding *bind, size_t *gains_to_widen,
                                  tritium_error *error) {
    for (size_t i = 0; i < bind->slot_count; i++) {
        const tri_tensor *tensor = take(bind, bind->slots[i].name);
        TRI_TRY(tri_slot_check(&bind->slots[i], tensor, error));
        if (tensor->shape.ndim == 1 && tensor->dtype != TRI_DTYPE_F32)
            *gains_to_widen += tensor->shape.dims[0];
    }
    return TRITIUM_OK;
}

static const float *gain_of(const tri_tensor *tensor, float **room) {
    if (tensor->dtype == TRI_DTYPE_F32) return tensor->data;
    float *gain = *room;
    *room += tensor->shape.dims[0];
    for (size_t i = 0; i < tensor->shape.dims[0]; i++)
        gain[i] = tri_float_at(tensor->data, tri_dtype_to_float(tensor->dtype), i);
    return gain;
}

static void place(binding *bind, const tri_slot *slot, float **room) {
    const tri_config *config = bind->config;
    const tri_tensor *tensor = tri_trit_find(bind->file, slot->name);
    const destination to = destination_of(bind, slot);
    if (to.numbers) *to.numbers = gain_of(tensor, room);
    if (to.norm) *to.norm = (tri_norm){gain_of(tensor, room), config->norm_eps};
    if (!to.projection) return;
    if (slot->own_norm) {
        to.projection->own_norm = (tri_norm){gain_of(tensor, room), config->own_norm_eps};
    } else if (tensor->dtype == TRI_DTYPE_TERNARY) {
        to.projection->ternary = tri_tensor_ternary(tensor);
        to.projection->rotation = (tri_rotation){bind->signs[to.signs], config->hadamard_block};
    } else {
        to.projection->dense = tri_tensor_dense(tensor);
    }
}

static void place_all(binding *bind) {
    const tri_config *config = bind->config;
    tri_weights *weights = bind->weights;
    float *room = weights->widened;
    // Backwards, so that the signs are known before the matrices that use them.
    for (size_t i = bind->slot_count; i-- > 0;) place(bind, &bind->slots[i], &room);
    if (config->tied_head) weights->head = weights->embedding;

    size_t seen[] = {[TRI_ATTENTION] = 0, [TRI_DELTA_NET] = 0};
    for (size_t i = 0; i < config->layers; i++) {
        weights->layers[i].mixer = config->mixers[i];
        weights->layers[i].cache_layer = seen[config->mixers[i]]++;
    }
}

static tritium_status check_signs(const binding *bind, tritium_error *error) {
    for (const tri_slot *slot = bind->slots; slot < bind->slots + bind->slot_count; slot++) {
        const float *signs = bind->signs[slot->role];
        for (size_t i = 0; signs && i < tri_shape_cols(&slot->shape); i++)
            if (signs[i] != 1 && signs[i] != -1)
                return TRI_FAIL(error, TRITIUM_BAD_FILE,
                                "%s holds %g, and a sign must be 1 or -1; convert the model again",
                                slot->name, (double)signs[i]);
    }
    return TRITIUM_OK;
}

// A version 1 file may hold a tied head twice.
static tritium_status check_tied_copy(const binding *bind, tritium_error *error) {
    const tri_tensor *copy = bind->config->tied_head ? take(bind, TRI_HEAD_NAME) : NULL;
    const tri_tensor *embedding = tri_trit_find(bind->file, bind->slots[0].name);
    if (!copy || (copy->dtype == embedding->dtype && copy->size == embedding->size &&
                  memcmp(copy->data, embedding->data, copy->size) == 0))
        return TRITIUM_OK;
    return tri_slot_refuse_head(error);
}

tri_tensor tri_screen_record(const tri_config *config, tri_screen_part part) {
    const tri_screen_tensor tensor = tri_screen_describe(part, config->vocab, config->hidden);
    return (tri_tensor){.name = tensor.name,
                        .dtype = tensor.is_f32 ? TRI_DTYPE_F32 : TRI_DTYPE_BYTES,
                        .shape = tri_matrix_shape(tensor.rows, tensor.cols),
                        .scale = 1};
}

static tritium_status bind_screen(const binding *bind, tritium_error *error) {
    const tri_config *config = bind->config;
    const void *parts[TRI_SCREEN_PARTS] = {0};
    size_t present = 0, fitting = 0;
    for (tri_screen_part part = 0; part < TRI_SCREEN_PARTS; part++) {
        const tri_tensor wanted = tri_screen_record(config, part);
        const tri_tensor *tensor = tri_trit_find(bind->file, wanted.name);
        if (!tensor) continue;
        present++;
        fitting += tensor->dtype == wanted.dtype && tri_shape_equal(&tensor->shape, &wanted.shape);
        parts[part] = tensor->data;
    }
    if (present == 0) return TRITIUM_OK;
    if (fitting < TRI_SCREEN_PARTS || tri_is_ternary(&bind->weights->head))
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "the head's screen does not fit the head; convert the model again");
    return tri_screen_bind(parts, config->vocab, config->hidden, &bind->weights->screen, error);
}

tri_tensor tri_transposed_record(const tri_config *config, size_t layer,
                                 tri_transposed_name *name) {
    snprintf(name->text, sizeof name->text, TRI_SECTION_PREFIX "layers.%zu.down_transposed", layer);
    return (tri_tensor){.name = name->text,
                        .dtype = TRI_DTYPE_TERNARY,
                        .shape = tri_matrix_shape(config->ffn, config->hidden),
                        .scale = 1};
}

static tritium_status bind_transposed(const binding *bind, tritium_error *error) {
    for (size_t layer = 0; layer < bind->config->layers; layer++) {
        tri_projection *down = &bind->weights->layers[layer].mlp.down;
        tri_transposed_name name;
        const tri_tensor wanted = tri_transposed_record(bind->config, layer, &name);
        const tri_tensor *tensor = tri_trit_find(bind->file, wanted.name);
        if (!tensor) continue;
        if (tensor->dtype != wanted.dtype || !tri_shape_equal(&tensor->shape, &wanted.shape) ||
            tensor->group || down->ternary.group)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s does not fit %s; convert the model again",
                            wanted.name, down->ternary.name);
        down->transposed = tri_tensor_ternary(tensor);
    }
    return TRITIUM_OK;
}

tritium_status tri_weights_verify_transposed(const tri_weights *weights, const tri_config *config,
                                             size_t *count, tritium_error *error) {
    *count = 0;
    for (size_t layer = 0; layer < config->layers; layer++) {
        const tri_projection *down = &weights->layers[layer].mlp.down;
        if (down->transposed.rows == 0) continue;
        if (!tri_is_transpose(&down->ternary, &down->transposed))
            return TRI_FAIL(error, TRITIUM_BAD_FILE,
                            "%s is not the transpose of %s; convert the model again",
                            down->transposed.name, down->ternary.name);
        ++*count;
    }
    return TRITIUM_OK;
}

bool tri_is_auxiliary(const char *name) {
    return tri_starts_with(name, TRI_SECTION_PREFIX) || tri_starts_with(name, "screen.");
}

static tritium_status bind_all(binding *bind, tritium_error *error) {
    tri_weights *weights = bind->weights;
    size_t gains_to_widen = 0;
    if (!bind->used) return TRI_NO_MEMORY(error, "the list of tensors");
    TRI_TRY(check_slots(bind, &gains_to_widen, error));
    TRI_TRY(check_tied_copy(bind, error));
    for (size_t i = 0; i < bind->file->tensor_count; i++) {
        const char *name = bind->file->tensors[i].name;
        if (!bind->used[i] && !tri_is_auxiliary(name))
            return tri_slot_refuse(bind->config, name, error);
    }

    weights->layers = tri_alloc(bind->config->layers, sizeof *weights->layers);
    weights->widened = tri_alloc(gains_to_widen, sizeof *weights->widened);
    if (!weights->layers || !weights->widened) return TRI_NO_MEMORY(error, "the layers");
    place_all(bind);
    TRI_TRY(check_signs(bind, error));
    TRI_TRY(bind_transposed(bind, error));
    return bind_screen(bind, error);
}

tritium_status tri_weights_bind(const tri_trit *file, const tri_config *config,
                                tri_weights *weights, tritium_error *error) {
    *weights = (tri_weights){0};
    binding bind = {.file = file, .config = config, .weights = weights};
    TRI_TRY(tri_slots_list(config, &bind.slots, &bind.slot_count, error));
    bind.used = tri_alloc(file->tensor_count, sizeof *bind.used);
    const tritium_status status = bind_all(&bind, error);
    free(bind.used);
    free(bind.slots);
    return status;
}

void tri_weights_free(tri_weights *weights) {
    free(weights->layers);
    free(weights->widened);
    *weights = (tri_weights){0};
}
