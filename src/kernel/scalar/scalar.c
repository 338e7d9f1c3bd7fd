#include "kernel/scalar/scalar.h"

#include "kernel/sparse.h"

uint64_t tri_scalar_stream(const void *bytes, size_t size) {
    uint64_t total = 0;
    for (size_t offset = 0; offset < size; offset += sizeof total) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + offset, sizeof word);
        total ^= word;
    }
    return total;
}

const tri_kernels tri_scalar_kernels = {
    .name = "scalar",
    .ternary = {{1, &tri_scalar_ternary}},
    .grouped = {{1, &tri_scalar_grouped}},
    .sparse = &tri_scalar_sparse,
    .screen = tri_scalar_screen,
    .dense = tri_scalar_dense,
    .attend = tri_scalar_attend,
    .delta = tri_scalar_delta,
    .row = &tri_scalar_row,
    .stream = tri_scalar_stream,
};
