// Finds or downloads one file of a repository, and checks it.
#include "hub/remote/download.h"

#include <errno.h>
#include <nettle/base16.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <nettle/version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/sniff.h"
#include "base/string.h"
#include "hub/hf_cache.h"
#include "os/file.h"
#include "os/mapping.h"
#include "os/path.h"

#define PARTIAL ".incomplete"

enum { HASH_CHUNK = 8 << 20 };
static const uint64_t MAX_FILE = 50000000000; // the most that the hub serves over plain HTTP

// ---- Checking ----

static const struct nettle_hash *hash_of(const tri_remote_file *file) {
    if (tri_is_hex(file->id, 2 * SHA256_DIGEST_SIZE)) return &nettle_sha256;
    return tri_is_hex(file->id, 2 * SHA1_DIGEST_SIZE) ? &nettle_sha1 : NULL;
}

bool tri_blob_has_checksum(const tri_remote_file *file) {
    return hash_of(file) != NULL;
}

static tritium_status check_digest(const tri_job *job, const tri_remote_file *file,
                                   const tri_mapping *content, tritium_error *error) {
    const struct nettle_hash *hash = hash_of(file);
    if (!hash) return TRITIUM_OK;
    union {
        struct sha1_ctx sha1;
        struct sha256_ctx sha256;
    } state;
    char text[TRI_HUB_PART + 16];
    hash->init(&state);
    if (hash == &nettle_sha1) { // git hashes this header too, with its NUL
        const int length = snprintf(text, sizeof text, "blob %zu", content->size);
        hash->update(&state, (size_t)length + 1, (const uint8_t *)text);
    }
    snprintf(text, sizeof text, "checking %s", file->name);
    for (size_t done = 0; done < content->size; done += HASH_CHUNK) {
        const size_t size = tri_min(HASH_CHUNK, content->size - done);
        TRI_TRY(tri_job_progress(job, text, done, content->size, error));
        hash->update(&state, size, content->data + done);
        tri_mapping_release(content->data + done, size);
    }
    uint8_t digest[SHA256_DIGEST_SIZE];
    char hex[sizeof file->id] = "";
#if NETTLE_VERSION_MAJOR >= 4
    hash->digest(&state, digest);
#else
    hash->digest(&state, hash->digest_size, digest);
#endif
    base16_encode_update(hex, hash->digest_size, digest);
    if (strcmp(hex, file->id) == 0) return TRITIUM_OK;
    return TRI_FAIL(
        error, TRITIUM_BAD_FILE,
        "%s failed its checksum: the hub announced %s %s, but what came has %s; try again",
        file->name, hash->name, file->id, hex);
}

// TRITIUM_BAD_FILE when the content is not the file.
static tritium_status check(const tri_job *job, const tri_remote_file *file, const char *path,
                            tritium_error *error) {
    tri_mapping content;
    TRI_TRY(
        tri_mapping_open_with(path, (tri_mapping_options){.catch_sigbus = true}, &content, error));
    tritium_status status =
        file->size == TRI_UNKNOWN_SIZE || file->size == content.size
            ? check_digest(job, file, &content, error)
            : TRI_FAIL(error, TRITIUM_BAD_FILE,
                       "%s came with %zu bytes, but the hub announced %llu; try again", file->name,
                       content.size, (unsigned long long)file->size);
    const char *wrong_file = tri_describe_wrong_file(content.data, content.size);
    if (status == TRITIUM_BAD_FILE && wrong_file)
        status = TRI_FAIL(error, TRITIUM_BAD_FILE, "what came as %s is %s", file->name, wrong_file);
    tri_mapping_close(&content);
    return status;
}

// ---- Downloading ----

typedef struct file_receiver {
    tri_receiver receiver;
    const tri_remote_file *file;
    const char *path;
    FILE *stream;
} file_receiver;

static tritium_status write_failure(const file_receiver *r, tritium_error *error) {
    return TRI_FAIL(
        error, TRITIUM_IO_ERROR,
        "cannot write %s: %s; free some space and try again, or move the cache with TRITIUM_CACHE",
        r->path, strerror(errno));
}

static tritium_status open_partial(file_receiver *r, const char *mode, tritium_error *error) {
    if (r->stream) fclose(r->stream);
    r->stream = fopen(r->path, mode);
    if (!r->stream) return write_failure(r, error);
    setvbuf(r->stream, NULL, _IONBF, 0); // what has arrived survives a kill
    r->receiver.offset = tri_file_stat(r->path).size;
    return TRITIUM_OK;
}

static tritium_status empty_partial(tri_receiver *receiver, tritium_error *error) {
    return open_partial((file_receiver *)receiver, "wb", error);
}

static tritium_status extend_partial(tri_receiver *receiver, const void *bytes, size_t size,
                                     tritium_error *error) {
    const file_receiver *r = (file_receiver *)receiver;
    if (fwrite(bytes, 1, size, r->stream) != size) return write_failure(r, error);
    receiver->offset += size;
    if (receiver->offset <= r->file->size && receiver->offset <= MAX_FILE) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is longer than the hub announced", r->file->name);
}

static tritium_status complete_partial(tri_repository *repository, const tri_remote_file *file,
                                       const char *partial, tritium_error *error) {
    char stage[TRI_HUB_PART + 16];
    snprintf(stage, sizeof stage, "downloading %s", file->name);
    file_receiver r = {.receiver = {.restart = empty_partial,
                                    .write = extend_partial,
                                    .stage = stage,
                                    .total = file->size == TRI_UNKNOWN_SIZE ? 0 : file->size},
                       .file = file,
                       .path = partial};
    tritium_status status = open_partial(&r, "ab", error);
    if (status == TRITIUM_OK && r.receiver.offset < file->size)
        status = tri_api_download(repository, file->name, &r.receiver, error);
    if (r.stream && fclose(r.stream) != 0 && status == TRITIUM_OK)
        status = write_failure(&r, error);
    // A body that is too long goes to the check too, which recognises a web page and says so.
    if (status == TRITIUM_OK || (status == TRITIUM_BAD_FILE && file->size != TRI_UNKNOWN_SIZE))
        status = check(repository->job, file, partial, error);
    if (status == TRITIUM_BAD_FILE) tri_file_remove(partial, NULL);
    return status;
}

static tritium_status download(tri_repository *repository, const tri_remote_file *file,
                               const char *blob, tritium_error *error) {
    char *partial = tri_format("%s" PARTIAL, blob);
    if (!partial) return TRI_NO_MEMORY(error, "a path");
    const uint64_t resumed_bytes = tri_file_stat(partial).size;
    if (resumed_bytes > 0)
        tri_job_notice(repository->job, "Resuming %s after %llu bytes", file->name,
                       (unsigned long long)resumed_bytes);
    tritium_status status = complete_partial(repository, file, partial, error);
    if (status == TRITIUM_BAD_FILE && resumed_bytes > 0) {
        tri_job_notice(repository->job, "The resumed %s was damaged; starting over", file->name);
        status = complete_partial(repository, file, partial, error);
    }
    if (status == TRITIUM_OK) status = tri_file_rename(partial, blob, error);
    if (status == TRITIUM_OK && !hash_of(file))
        tri_job_notice(repository->job, "The server gave no checksum for %s", file->name);
    free(partial);
    return status;
}

// ---- Finding ----

// Our own blob first. A path is NULL when there is no such cache, or no memory.
typedef struct candidates {
    char *paths[3];
} candidates;

static candidates candidates_of(const tri_repository *repository, const tri_remote_file *file,
                                const char *blobs) {
    const char *repo = repository->name->repo;
    char in_snapshot[2 * TRI_HUB_PART];
    snprintf(in_snapshot, sizeof in_snapshot, "%s/%s", repository->revision, file->name);
    return (candidates){{tri_path_join(blobs, file->id), tri_hf_cache_path(repo, "blobs", file->id),
                         tri_hf_cache_path(repo, "snapshots", in_snapshot)}};
}

static void free_candidates(candidates *in) {
    for (size_t i = 0; i < TRI_COUNT(in->paths); i++) free(in->paths[i]);
}

// The first of the candidates that really has the file, or NULL.
static tritium_status find_copy(const tri_job *job, const tri_remote_file *file,
                                const candidates *in, const char **found, tritium_error *error) {
    *found = NULL;
    for (size_t i = 0; i < TRI_COUNT(in->paths) && !*found; i++) {
        const char *path = in->paths[i];
        if (!path || tri_file_stat(path).kind != TRI_REGULAR) continue;
        const tritium_status status = check(job, file, path, error);
        if (status == TRITIUM_CANCELLED) return status;
        if (status == TRITIUM_OK) *found = path;
    }
    return TRITIUM_OK;
}

tritium_status tri_blob_obtain(tri_repository *repository, const tri_remote_file *file,
                               const char *blobs, char **path, tritium_error *error) {
    candidates in = candidates_of(repository, file, blobs);
    const char *own = in.paths[0], *found = NULL;
    tritium_status status =
        own ? find_copy(repository->job, file, &in, &found, error) : TRI_NO_MEMORY(error, "a path");
    if (status == TRITIUM_OK && !found) status = download(repository, file, own, error);
    if (status == TRITIUM_OK) status = tri_path_resolve(found ? found : own, path, error);
    free_candidates(&in);
    return status;
}

uint64_t tri_blob_bytes_present(const tri_repository *repository, const tri_remote_file *file,
                                const char *blobs) {
    candidates in = candidates_of(repository, file, blobs);
    char *partial = tri_format("%s/%s" PARTIAL, blobs, file->id);
    uint64_t bytes = partial ? tri_file_stat(partial).size : 0;
    for (size_t i = 0; i < TRI_COUNT(in.paths); i++)
        if (in.paths[i] && tri_file_stat(in.paths[i]).size == file->size) bytes = file->size;
    free(partial);
    free_candidates(&in);
    return bytes < file->size ? bytes : file->size;
}
