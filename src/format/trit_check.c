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

static tritium_status check_sum_of(const tri_trit *file, const tri_tensor *tensor,
                                   tritium_error *error) {
    if (XXH3_64bits(tensor->data, tri_round_up(tensor->size, TRI_TRIT_ALIGNMENT)) ==
        tensor->checksum)
        return TRITIUM_OK;
    return tri_trit_explain(
        file, TRI_FAIL(error, TRITIUM_BAD_FILE, "corrupt: %s fails its checksum", tensor->name),
        error);
}

static bool is_small(const tri_tensor *tensor) {
    enum { FEW_ROWS = 8 };
    return tri_shape_rows(&tensor->shape) <= FEW_ROWS;
}

tritium_status tri_trit_check_small_sums(const tri_trit *file, tritium_error *error) {
    for (size_t i = 0; i < file->tensor_count && file->version >= 2; i++)
        if (is_small(&file->tensors[i])) TRI_TRY(check_sum_of(file, &file->tensors[i], error));
    return TRITIUM_OK;
}

typedef struct check_job {
    const tri_trit *file;
    bool with_sums; // of the tensors that are not small
    atomic_bool failed;
} check_job;

// The checksum follows the beats at once, while the tensor is still in the cache.
static void check_tensor(void *context, size_t item, size_t worker) {
    (void)worker;
    check_job *job = context;
    const tri_tensor *tensor = &job->file->tensors[item];
    if (check_beats_of(tensor, NULL) != TRITIUM_OK ||
        (job->with_sums && !is_small(tensor) &&
         check_sum_of(job->file, tensor, NULL) != TRITIUM_OK))
        atomic_store_explicit(&job->failed, true, memory_order_relaxed);
}

static tritium_status check_tensors(const tri_trit *file, bool with_sums, tri_pool *pool,
                                    tritium_error *error) {
    check_job job = {.file = file, .with_sums = with_sums};
    tri_pool_run(pool, file->tensor_count, check_tensor, &job);
    if (!atomic_load_explicit(&job.failed, memory_order_relaxed)) return TRITIUM_OK;

    // Again in order, so that the message does not depend on the threads. P1 to P3 go first,
    // because they can name the weight.
    for (size_t i = 0; i < file->tensor_count; i++)
        TRI_TRY(tri_trit_explain(file, check_beats_of(&file->tensors[i], error), error));
    if (with_sums) TRI_TRY(tri_trit_check_sums(file, NULL, NULL, error));
    return tri_file_changed(file->path, error); // since the same check failed a moment ago
}

tritium_status tri_trit_check_beats(const tri_trit *file, tri_pool *pool, tritium_error *error) {
    return check_tensors(file, false, pool, error);
}

tritium_status tri_trit_check_beats_and_sums(const tri_trit *file, tri_pool *pool,
                                             tritium_error *error) {
    if (file->version >= 2) return check_tensors(file, true, pool, error);
    TRI_TRY(check_tensors(file, false, pool, error));
    return tri_trit_check_sums(file, NULL, NULL, error);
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
    enum { CHUNK = 16 << 20 };
    if (file->checksum == 0) return TRITIUM_OK;
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t start = file->payload_offset; start < file->size; start += CHUNK) {
        const size_t end = tri_min(start + CHUNK, file->size);
        for (size_t i = start; i < end; i++) hash = (hash ^ file->data[i]) * 0x1000000001B3U;
        TRI_TRY(advance(bar, end - start, error));
    }
    if (hash == file->checksum) return TRITIUM_OK;
    return tri_trit_explain(
        file, TRI_FAIL(error, TRITIUM_BAD_FILE, "corrupt: its payload fails its checksum"), error);
}

tritium_status tri_trit_check_sums(const tri_trit *file, tritium_progress_fn *progress,
                                   void *context, tritium_error *error) {
    meter bar = {progress, context, 0, file->size - file->payload_offset};
    if (file->version == 1) return check_version_1(file, &bar, error);
    for (size_t i = 0; i < file->tensor_count; i++) {
        TRI_TRY(check_sum_of(file, &file->tensors[i], error));
        TRI_TRY(advance(&bar, tri_round_up(file->tensors[i].size, TRI_TRIT_ALIGNMENT), error));
    }
    return TRITIUM_OK;
}
