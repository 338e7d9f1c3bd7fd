// A .trit file of either version, from its header to generated tokens.
#include <stdlib.h>
#include <xxhash.h>

#include "base/reader.h"
#include "format/rules.h"
#include "fuzz/exercise.h"
#include "model/model.h"

static void seal(uint8_t *file, size_t size, size_t checksum_at, uint64_t start, uint64_t length) {
    if (start > size || length > size - start) return;
    const uint64_t checksum = XXH3_64bits(file + start, length);
    memcpy(file + checksum_at, &checksum, sizeof checksum);
}

// Returns the start of the payload. Given it, also seals each tensor.
static size_t walk_records(uint8_t *file, tri_reader reader, size_t payload) {
    for (uint32_t count = tri_read_u32(&reader); count > 0 && !reader.overrun; count--) {
        tri_read_bytes(&reader, tri_read_u16(&reader) + 1U);
        tri_read_bytes(&reader, 2 + 4 * tri_min(tri_read_u8(&reader), TRI_MAX_DIMS) + 8);
        const uint64_t offset = tri_read_u64(&reader), length = tri_read_u64(&reader);
        const size_t checksum_at = reader.offset;
        if (tri_read_bytes(&reader, sizeof(uint64_t)) && payload)
            seal(file, reader.size, checksum_at, payload + offset,
                 tri_round_up(length, TRI_TRIT_ALIGNMENT));
    }
    return tri_round_up(reader.offset, TRI_TRIT_ALIGNMENT);
}

// As the maker of a hostile file would, or no mutation would get past them.
static void repair_checksums(uint8_t *file, size_t size) {
    tri_reader reader = {.data = file, .size = size};
    tri_read_u32(&reader);
    if (tri_read_u32(&reader) != TRI_TRIT_VERSION) return;
    tri_read_bytes(&reader, TRI_CHECKSUM_END - reader.offset);
    tri_read_bytes(&reader, tri_read_u32(&reader));
    if (reader.overrun) return;
    const size_t payload = walk_records(file, reader, 0);
    walk_records(file, reader, payload);
    seal(file, size, TRI_CHECKSUM_OFFSET, TRI_CHECKSUM_END, payload - TRI_CHECKSUM_END);
}

bool fuzz_target(const uint8_t *data, size_t size) {
    void *file;
    REQUIRE(posix_memalign(&file, TRI_TRIT_ALIGNMENT, tri_max(size, 1)) == 0);
    memcpy(file, data, size);
    repair_checksums(file, size);
    tritium_model *model;
    const bool accepted = ACCEPTS(tri_model_parse(file, size, NULL, &model, &fuzz_error));
    if (accepted) {
        const bool whole = ACCEPTS(tri_trit_check_sums(&model->file, NULL, NULL, &fuzz_error));
        REQUIRE(whole || model->file.version == 1);
        exercise_model(model);
        tritium_model_close(model);
    }
    free(file);
    return accepted;
}
