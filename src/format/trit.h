// The .trit container: versions 1 and 2 are read, version 2 is written. See docs/format.md.
#pragma once

#include "format/tensor.h"
#include "os/mapping.h"
#include "os/pool.h"

#define TRI_TRIT_MAGIC "TRIT"

enum { TRI_TRIT_VERSION = 2, TRI_TRIT_ALIGNMENT = 64, TRI_MAX_CONFIG = 16 << 20 };

// A section is a tensor of bytes that holds no weights. Its name begins like this, as does that of
// any other tensor that a reader may ignore.
#define TRI_SECTION_PREFIX "tritium."
#define TRI_SECTION_TOKENIZER TRI_SECTION_PREFIX "tokenizer"
#define TRI_SECTION_GENERATION TRI_SECTION_PREFIX "generation"

// ---- Reading

typedef struct tri_trit {
    char *path; // for messages
    const uint8_t *data;
    size_t size;
    uint32_t version;
    uint64_t checksum;  // version 1: of the payload, or 0; version 2: of the header
    const char *config; // config.json; not terminated
    size_t config_size;
    size_t payload_offset;
    tri_tensor *tensors; // sorted by name; their data is aligned to TRI_TRIT_ALIGNMENT
    size_t tensor_count;
    char *names;
    tri_mapping mapping; // empty when parsed from memory
} tri_trit;

// Both check the header and every record, and touch no tensor. After a failure `file` is zeroed.
// `bytes` is aligned to TRI_TRIT_ALIGNMENT and outlives `file`. For `catch_sigbus`, see
// tri_mapping_options.
tritium_status tri_trit_open(const char *path, bool catch_sigbus, tri_trit *file,
                             tritium_error *error);
tritium_status tri_trit_parse(const void *bytes, size_t size, const char *name, tri_trit *file,
                              tritium_error *error);
void tri_trit_close(tri_trit *file); // accepts a zeroed one

// NULL when there is none.
const tri_tensor *tri_trit_find(const tri_trit *file, const char *name);

// Differs between any two files. For version 1, whose header may have no checksum, it reads all.
uint64_t tri_trit_fingerprint(const tri_trit *file);

// Rules P1 to P3 (rules.h) for every ternary tensor. The error names the first bad weight. `pool`
// may be NULL.
tritium_status tri_trit_check_beats(const tri_trit *file, tri_pool *pool, tritium_error *error);

// The checksums of the tensors of a few rows, such as norms and the tokenizer. Version 1 has none.
tritium_status tri_trit_check_small_sums(const tri_trit *file, tritium_error *error);

// tri_trit_check_beats and all the other checksums, in one pass over the file.
tritium_status tri_trit_check_beats_and_sums(const tri_trit *file, tri_pool *pool,
                                             tritium_error *error);

// Every checksum, which reads the whole file. `progress` may be NULL.
tritium_status tri_trit_check_sums(const tri_trit *file, tritium_progress_fn *progress,
                                   void *context, tritium_error *error);

// ---- Writing

typedef struct tri_trit_writer tri_trit_writer;

// `tensors` gives each one's name, dtype, shape, scale and group, in the order of the payload. The
// names and `config` must outlive the writer.
tritium_status tri_trit_writer_open(const char *path, const char *config, size_t config_size,
                                    const tri_tensor *tensors, size_t count,
                                    tri_trit_writer **writer, tritium_error *error);

// The next bytes of the first unfinished tensor: whole rows, if it is ternary. Checks P1 and P2.
tritium_status tri_trit_write(tri_trit_writer *writer, const void *bytes, size_t size,
                              tritium_error *error);

// The same for rows with group scales, which are F16 [count][groups]. Checks P3 too.
tritium_status tri_trit_write_grouped(tri_trit_writer *writer, const tri_beat *beats,
                                      const uint16_t *scales, size_t count, tritium_error *error);

// Releases `writer`, which may be NULL. The file appears only if `status` is TRITIUM_OK and every
// tensor is complete. Returns the first failure.
tritium_status tri_trit_writer_close(tri_trit_writer *writer, tritium_status status,
                                     tritium_error *error);
