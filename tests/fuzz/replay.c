// Stands in for libFuzzer, with any compiler: runs each file, then the same mutations every time.
//
// usage: TARGET MUTATIONS FILE...
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "fuzz/fuzz.h"
#include "os/file.h"

enum { ROOM_TO_GROW = 4096, CHANGES_IN_A_ROW = 3 };

static uint64_t state;

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity) {
    const uint64_t bits = tri_random_next(&state);
    const size_t at = size ? (size_t)(bits >> 16) % size : 0;
    if (size == 0) return 0;
    switch (bits % 8) {
    case 0: return at;
    case 1:
        if (size == capacity) return size;
        memmove(data + at + 1, data + at, size - at);
        return size + 1;
    case 2: data[at] = 0; return size;
    case 3: memset(data + at, 0xFF, tri_min(size - at, 4)); return size;
    default: data[at] ^= (uint8_t)(1 << (bits >> 8) % 8); return size;
    }
}

// From a block of just that size, so that a sanitizer sees any read past it.
static bool run(const void *data, size_t size) {
    uint8_t *exact = tri_alloc(size, 1);
    REQUIRE(exact);
    memcpy(exact, data, size);
    const bool accepted = fuzz_target(exact, size);
    free(exact);
    return accepted;
}

static void run_mutations(const tri_buffer *input, size_t count) {
    const size_t capacity = input->size + ROOM_TO_GROW;
    uint8_t *data = tri_alloc(capacity, 1);
    REQUIRE(data);
    for (size_t i = 0, size = 0; i < count; i++) {
        if (i % CHANGES_IN_A_ROW == 0) {
            size = input->size;
            memcpy(data, input->data, size);
        }
        size = LLVMFuzzerCustomMutator(data, size, capacity, (unsigned)tri_random_next(&state));
        run(data, size);
    }
    free(data);
}

int main(int count, char **arguments) {
    REQUIRE(count > 2);
    const size_t mutations = strtoul(arguments[1], NULL, 10);
    for (int i = 2; i < count; i++) {
        tri_buffer input = {0};
        REQUIRE(ACCEPTS(tri_file_read(arguments[i], SIZE_MAX, &input, &fuzz_error)));
        printf("%s: ", arguments[i]);
        fflush(stdout);
        puts(run(input.data, input.size) ? "accepted" : fuzz_error.message);
        run_mutations(&input, mutations);
        tri_buffer_free(&input);
    }
    return 0;
}
