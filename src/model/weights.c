#include "model/weights.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/string.h"
#include "model/family.h"

typedef struct binding {
    const tri_trit *file;
    const tri_config *config;
    tri_weights *weights;
    tri_slot *slots;
    size_t slot_count;
    bool *used; // for each tensor of the file
} binding;

static const tri_tensor *take(const binding *bind, const char *name) {
    const tri_tensor *tensor = tri_trit_find(bind->file, name);
    if (tensor) bind->used[tensor - bind->file->tensors] = true;
    return tensor;
}

static tri_projection *projection_at(tri_layer *layer, tri_role role) {
    switch (role) {
    case TRI_ROLE_Q: return &layer->q;
    case TRI_ROLE_K: return &layer->k;
    case TRI_ROLE_V: return &layer->v;
    case TRI_ROLE_O: return &layer->o;
    case TRI_ROLE_GATE: return &layer->gate;
    case TRI_ROLE_UP: return &layer->up;
    default: return &layer->down;
    }
}

static tri_norm *norm_at(tri_weights *weights, const tri_slot *slot) {
    tri_layer *layer = &weights->layers[slot->layer];
    switch (slot->role) {
    case TRI_ROLE_ATTENTION_NORM: return &layer->attention_norm;
    case TRI_ROLE_ATTENTION_SUB_NORM: return &layer->attention_sub_norm;
    case TRI_ROLE_MLP_NORM: return &layer->mlp_norm;
    case TRI_ROLE_MLP_SUB_NORM: return &layer->mlp_sub_norm;
    case TRI_ROLE_FINAL_NORM: return &weights->final_norm;
    default: return &projection_at(layer, slot->role)->own_norm;
    }
}

// Checks each tensor, and counts the gains that cannot be used in place.
static tritium_status admit_all(const binding *bind, size_t *narrow_gains, tritium_error *error) {
    for (size_t i = 0; i < bind->slot_count; i++) {
        const tri_tensor *tensor = take(bind, bind->slots[i].name);
        TRI_TRY(tri_slot_admit(&bind->slots[i], tensor, error));
        if (tensor->shape.ndim == 1 && tensor->dtype != TRI_DTYPE_F32)
            *narrow_gains += tensor->shape.dims[0];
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

static void place_all(const binding *bind) {
    const tri_config *config = bind->config;
    tri_weights *weights = bind->weights;
    float *room = weights->widened;
    for (size_t i = 0; i < bind->slot_count; i++) {
        const tri_slot *slot = &bind->slots[i];
        const tri_tensor *tensor = tri_trit_find(bind->file, slot->name);
        if (slot->form == TRI_FORM_TERNARY)
            projection_at(&weights->layers[slot->layer], slot->role)->matrix =
                tri_tensor_ternary(tensor);
        else if (slot->role == TRI_ROLE_EMBEDDING)
            weights->embedding = weights->head = tri_tensor_dense(tensor);
        else if (slot->role == TRI_ROLE_HEAD)
            weights->head = tri_tensor_dense(tensor);
        else
            *norm_at(weights, slot) = (tri_norm){
                gain_of(tensor, &room), slot->own_norm ? config->own_norm_eps : config->norm_eps};
    }
}

// A version 1 file may hold a tied head twice.
static tritium_status admit_tied_copy(const binding *bind, tritium_error *error) {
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
    if (fitting < TRI_SCREEN_PARTS)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "the head's screen does not fit the head; convert the model again");
    return tri_screen_bind(parts, config->vocab, config->hidden, &bind->weights->screen, error);
}

bool tri_is_auxiliary(const char *name) {
    return tri_starts_with(name, TRI_SECTION_PREFIX) || tri_starts_with(name, "screen.");
}

static tritium_status bind_all(const binding *bind, tritium_error *error) {
    tri_weights *weights = bind->weights;
    size_t narrow_gains = 0;
    if (!bind->used) return TRI_NO_MEMORY(error, "the list of tensors");
    TRI_TRY(admit_all(bind, &narrow_gains, error));
    TRI_TRY(admit_tied_copy(bind, error));
    for (size_t i = 0; i < bind->file->tensor_count; i++) {
        const char *name = bind->file->tensors[i].name;
        if (!bind->used[i] && !tri_is_auxiliary(name))
            return tri_slot_refuse(bind->config, name, error);
    }

    weights->layers = tri_alloc(bind->config->layers, sizeof *weights->layers);
    weights->widened = tri_alloc(narrow_gains, sizeof *weights->widened);
    if (!weights->layers || !weights->widened) return TRI_NO_MEMORY(error, "the layers");
    place_all(bind);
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
