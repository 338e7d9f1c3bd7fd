#include "hub/remote/room.h"

#include "hub/remote/blob.h"
#include "os/capacity.h"

tritium_status tri_check_room(const tri_repository *repository, const tri_plan *plan,
                              const char *blobs, tritium_error *error) {
    double download = 0, all = 0;
    for (size_t i = 0; i < plan->count; i++) {
        const tri_remote_file *file = &plan->files[i];
        if (file->size == TRI_UNKNOWN_SIZE) continue;
        all += (double)file->size;
        download += (double)(file->size - tri_blob_bytes_at_hand(repository, file, blobs));
    }
    const double model = all * plan->converted_share + plan->converted_extra;
    const double memory = (double)tri_memory_capacity(), disk = (double)tri_disk_free(blobs);
    if (model > memory)
        tri_job_notice(repository->job,
                       "Warning: the model needs about %.2f GB of memory, and there are %.2f GB "
                       "here. It would be read from the disk for every token, which is very slow",
                       model / 1e9, memory / 1e9);
    if (download + model <= disk) return TRITIUM_OK;
    return TRI_FAIL(
        error, TRITIUM_IO_ERROR,
        "it needs about %.2f GB of disk (%.2f to download and %.2f converted), and %.2f "
        "GB are free; free some space, or move the cache with TRITIUM_CACHE",
        (download + model) / 1e9, download / 1e9, model / 1e9, disk / 1e9);
}
