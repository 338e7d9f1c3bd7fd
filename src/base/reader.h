// Reads little-endian fields from untrusted bytes. After a read past the end every read gives
// zeros, so a parser reads a whole record and checks `overrun` once.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read in place");

typedef struct tri_reader {
    const uint8_t *data;
    size_t size;
    size_t offset;
    bool overrun;
} tri_reader;

// The next `size` bytes, in place, or NULL.
static inline const uint8_t *tri_read_bytes(tri_reader *reader, uint64_t size) {
    if (size > reader->size - reader->offset) reader->overrun = true;
    if (reader->overrun) return NULL;
    const uint8_t *bytes = reader->data + reader->offset;
    reader->offset += (size_t)size;
    return bytes;
}

#define TRI_DEFINE_READ(name, type)                                  \
    static inline type name(tri_reader *reader) {                    \
        type value = 0;                                              \
        const uint8_t *bytes = tri_read_bytes(reader, sizeof value); \
        if (bytes) memcpy(&value, bytes, sizeof value);              \
        return value;                                                \
    }

TRI_DEFINE_READ(tri_read_u8, uint8_t)
TRI_DEFINE_READ(tri_read_u16, uint16_t)
TRI_DEFINE_READ(tri_read_u32, uint32_t)
TRI_DEFINE_READ(tri_read_u64, uint64_t)
TRI_DEFINE_READ(tri_read_f32, float)
TRI_DEFINE_READ(tri_read_f64, double)

#undef TRI_DEFINE_READ
