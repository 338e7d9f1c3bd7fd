#include "server/models.h"

size_t tri_models_count(const tri_models *models) {
    (void)models;
    return 1;
}

tri_model_listing tri_models_list(tri_models *models, size_t index) {
    (void)index;
    tritium_model_info info = TRITIUM_INIT(tritium_model_info);
    tritium_model_describe(models->only.weights, &info);
    return (tri_model_listing){models->only.name, info.file_bytes, models->only.context_length,
                               &models->only};
}

bool tri_models_find(const tri_models *models, const char *name, size_t *index, tri_fault *fault) {
    (void)models, (void)name, (void)fault;
    *index = 0;
    return true;
}

bool tri_models_load(tri_models *models, size_t index, const tri_served_model **model,
                     tri_fault *fault) {
    (void)index, (void)fault;
    *model = &models->only;
    return true;
}
