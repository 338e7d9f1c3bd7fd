#include "backend/backend.h"

#include "base/error.h"

tritium_status tri_backend_create(const char *name, const tri_backend_setup *setup,
                                  tri_backend **backend, tritium_error *error) {
    *backend = NULL;
    if (name && strcmp(name, "cuda") == 0) {
#ifdef TRITIUM_HAS_CUDA
        return tri_cuda_backend_create(setup, backend, error);
#else
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "backend \"cuda\" is not in this build; install the CUDA toolkit and run "
                        "make again");
#endif
    }
    if (setup->device > 0)
        return TRI_FAIL(
            error, TRITIUM_BAD_ARGUMENT,
            "a device is a GPU, and only backend \"cuda\" has one; choose that backend, "
            "or leave the device out");
    return tri_cpu_backend_create(name, setup, backend, error);
}

tritium_status tri_fail_activation(size_t layer, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_OVERFLOW,
                    "an activation is not finite in layer %zu; the model's weights or scales are "
                    "damaged, so check the file with `tritium verify`",
                    layer);
}

tritium_status tri_fail_f16_cache(size_t layer, tritium_error *error) {
    return TRI_FAIL_OPTION(error, TRITIUM_OVERFLOW, TRI_OPTION_F32_KV,
                           "a key or value in layer %zu does not fit f16; use an f32 KV cache",
                           layer);
}

tritium_status tri_fail_logit(tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_OVERFLOW,
                    "a logit is not finite; the model's head is damaged, so check the file with "
                    "`tritium verify`");
}
