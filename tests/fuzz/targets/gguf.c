// A GGUF file, converted and run.
#include "convert/convert.h"

#include "fuzz/exercise.h"

bool fuzz_target(const uint8_t *data, size_t size) {
    tri_checkpoint checkpoint = tri_checkpoint_empty();
    const bool accepted =
        ACCEPTS(tri_gguf_import_bytes(data, size, &PLAIN_JOB, &checkpoint, &fuzz_error)) &&
        exercise_checkpoint(&checkpoint, size);
    tri_checkpoint_free(&checkpoint);
    return accepted;
}
