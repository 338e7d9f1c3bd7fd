// A safetensors file by itself.
#include "convert/safetensors.h"

#include "fuzz/fuzz.h"

bool fuzz_target(const uint8_t *data, size_t size) {
    tri_safetensors file;
    const bool accepted = ACCEPTS(tri_safetensors_parse(data, size, "input", &file, &fuzz_error));
    if (accepted) {
        uint64_t covered;
        memcpy(&covered, data, sizeof covered);
        covered += sizeof covered;
        for (size_t i = 0; i < file.count; i++) {
            const tri_safetensor *tensor = &file.tensors[i];
            REQUIRE(tensor->data >= data && tensor->size <= (size_t)(data + size - tensor->data));
            REQUIRE(tri_safetensors_find(&file, tensor->name) == tensor);
            covered += tensor->size;
        }
        REQUIRE(covered == size);
    }
    tri_safetensors_free(&file);
    return accepted;
}
