// A compiled tokenizer, as a .trit or W2A8 file holds it.
#include "fuzz/exercise.h"

bool fuzz_target(const uint8_t *data, size_t size) {
    tritium_tokenizer *tokenizer;
    const bool accepted = ACCEPTS(tri_tokenizer_view(data, size, &tokenizer, &fuzz_error));
    if (accepted) exercise_tokenizer(tokenizer);
    tritium_tokenizer_close(tokenizer);
    return accepted;
}
