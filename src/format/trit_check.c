// The checks that read a .trit file's payload.
#include <stdatomic.h>
#include <xxhash.h>

#include "base/error.h"
#include "format/rules.h"

static tritium_status check_beats_of(const tri_tensor *tensor, tritium_error *error) {
    if (tensor->dtype != TRI_DTYPE_TERNARY) return TRITIUM_OK;
    const tri_ternary matrix = tri_tensor_ternary(tensor);
    TRI_TRY(tri_beats_check(&matrix, 0, error));
    return tri_scales_check(&matrix, error);
}

typedef struct beat_pass {
    const tri_tensor *tensors;
    atomic_bool failed;
} beat_pass;

static void check_beats_task(void *context, size_t item, size_t worker) {
    (void)worker;
    beat_pass *pass = context;
    if (check_beats_of(&pass->tensors[item], NULL) != TRITIUM_OK)
        atomic_store_explicit(&pass->failed, true, memory_order_relaxed);
}

tritium_status tri_trit_check_beats(const tri_trit *file, tri_pool *pool, tritium_error *error) {
    beat_pass pass = {.tensors = file->tensors};
    tri_pool_run(pool, file->tensor_count, check_beats_task, &pass);
    if (!atomic_load_explicit(&pass.failed, memory_order_relaxed)) return TRITIUM_OK;

    // Again in order, so that the message does not depend on the threads.
    for (size_t i = 0; i < file->tensor_count; i++)
        TRI_TRY(tri_trit_blame(file, check_beats_of(&file->tensors[i], error), error));
    return TRITIUM_OK;
}

tritium_status tri_trit_check_tensor(const tri_trit *file, const tri_tensor *tensor,
                                     tritium_error *error) {
    if (file->version == 1 ||
        XXH3_64bits(tensor->data, tri_round_up(tensor->size, TRI_TRIT_ALIGNMENT)) ==
            tensor->checksum)
        return TRITIUM_OK;
    return tri_trit_blame(
        file, TRI_FAIL(error, TRITIUM_BAD_FILE, "corrupt: %s fails its checksum", tensor->name),
        error);
}

// From version 2 on, the header's checksum covers those of the tensors.
uint64_t tri_trit_fingerprint(const tri_trit *file) {
    return file->version >= 2 ? file->checksum : XXH3_64bits(file->data, file->size);
}

typedef struct meter {
    tritium_progress_fn *progress;
    void *context;
    uint64_t done, total;
} meter;

static tritium_status advance(meter *bar, size_t bytes, tritium_error *error) {
    bar->done += bytes;
    if (!bar->progress || bar->progress(bar->context, "checksums", bar->done, bar->total))
        return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_CANCELLED, "cancelled");
}

// FNV-1a in form, but the multiplier is version 1's own.
static tritium_status check_version_1(const tri_trit *file, meter *bar, tritium_error *error) {
    enum { STEP = 16 << 20 };
    if (file->checksum == 0) return TRITIUM_OK;
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t start = file->payload_offset; start < file->size; start += STEP) {
        const size_t end = tri_min(start + STEP, file->size);
        for (size_t i = start; i < end; i++) hash = (hash ^ file->data[i]) * 0x1000000001B3U;
        TRI_TRY(advance(bar, end - start, error));
    }
    if (hash == file->checksum) return TRITIUM_OK;
    return tri_trit_blame(
        file, TRI_FAIL(error, TRITIUM_BAD_FILE, "corrupt: its payload fails its checksum"), error);
}

tritium_status tri_trit_check_sums(const tri_trit *file, tritium_progress_fn *progress,
                                   void *context, tritium_error *error) {
    meter bar = {progress, context, 0, file->size - file->payload_offset};
    if (file->version == 1) return check_version_1(file, &bar, error);
    for (size_t i = 0; i < file->tensor_count; i++) {
        TRI_TRY(tri_trit_check_tensor(file, &file->tensors[i], error));
        TRI_TRY(advance(&bar, tri_round_up(file->tensors[i].size, TRI_TRIT_ALIGNMENT), error));
    }
    return TRITIUM_OK;
}
