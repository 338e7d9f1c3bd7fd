#include "model/prompt_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/reader.h"
#include "cache/packing.h"
#include "model/model.h"
#include "os/file.h"
#include "os/path.h"

enum { VERSION = 1 };

typedef struct header {
    char magic[8];
    uint32_t version;
    uint32_t tokens;
    uint64_t model;
    char numerics[12];
    char kv[8];
    uint32_t states;
} header;

_Static_assert(sizeof(header) == 48, "it has no padding");

static const char MAGIC[8] = {'T', 'R', 'I', 'P', 'R', 'O', 'M', 'P'};

// Without the counts.
static header header_for(const tritium_engine *engine) {
    header h = {.version = VERSION, .model = tri_trit_fingerprint(&engine->model->file)};
    memcpy(h.magic, MAGIC, sizeof MAGIC);
    snprintf(h.numerics, sizeof h.numerics, "%s", tri_numerics_name(engine->numerics));
    snprintf(h.kv, sizeof h.kv, "%s", tri_kv_type_name(engine->kv_type));
    return h;
}

static tri_state_shape shape_of(const tritium_engine *engine, const tri_state *state) {
    return (tri_state_shape){&engine->config->delta, tri_layers_with(engine->config, TRI_DELTA_NET),
                             state->pending};
}

static size_t largest_block(const tritium_engine *engine) {
    const size_t *bytes = engine->blocks.block_bytes;
    return tri_max(bytes[TRI_KV_PAGE], bytes[TRI_RECURRENT_STATE]);
}

// ---- Checking ----

#define UNUSABLE(error, path, format, ...) \
    TRI_FAIL(error, TRITIUM_BAD_FILE, "the prompt cache %s " format, path, __VA_ARGS__)
#define DAMAGED(error, path, how) UNUSABLE(error, path, "is damaged: %s", how)

static tritium_status check_origin(const header *h, const tritium_engine *engine, const char *path,
                                   tritium_error *error) {
    const header ours = header_for(engine);
    if (h->model != ours.model)
        return UNUSABLE(error, path, "was made with another model than %s",
                        engine->model->file.path ? engine->model->file.path : "this");
    if (memcmp(h->numerics, ours.numerics, sizeof ours.numerics) != 0)
        return UNUSABLE(error, path, "was made with the numerics %.12s, not %s", h->numerics,
                        ours.numerics);
    if (memcmp(h->kv, ours.kv, sizeof ours.kv) != 0)
        return UNUSABLE(error, path, "was made with the KV type %.8s, not %s", h->kv, ours.kv);
    return TRITIUM_OK;
}

// Of a file that this engine can use, and whose header claims this many tokens.
static uint64_t largest_size(const tritium_engine *engine, size_t tokens) {
    const uint64_t token = sizeof(tritium_token) + tri_kv_position_bytes(&engine->kv_shape);
    const uint64_t state = 2 * sizeof(uint32_t) + engine->blocks.block_bytes[TRI_RECURRENT_STATE];
    return sizeof(header) + tri_min(tokens, engine->config->context) * token +
           TRI_PROMPT_FILE_STATES * state + sizeof(uint64_t);
}

static tritium_status check_whole(const tri_mapping *file, const tritium_engine *engine,
                                  const char *path, header *h, tritium_error *error) {
    if (memcmp(file->data, MAGIC, tri_min(file->size, sizeof MAGIC)) != 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "%s is not a prompt cache, and is left as it is; choose another name",
                        path);
    uint64_t checksum;
    if (file->size < sizeof *h + sizeof checksum) return DAMAGED(error, path, "it is cut off");
    memcpy(h, file->data, sizeof *h);
    if (h->version != VERSION)
        return UNUSABLE(error, path, "has version %u, and this release reads version %d",
                        h->version, VERSION);
    // The checksum takes time in proportion to the size, so an impossible size is refused first.
    if (file->size > largest_size(engine, h->tokens)) {
        TRI_TRY(check_origin(h, engine, path, error));
        return DAMAGED(error, path, "it is longer than its header and the model's context allow");
    }
    const size_t covered = file->size - sizeof checksum;
    memcpy(&checksum, file->data + covered, sizeof checksum);
    if (checksum != XXH3_64bits(file->data, covered))
        return DAMAGED(error, path, "it is cut off, or fails its checksum");
    return TRITIUM_OK;
}

static bool find_states(tri_prompt_file *file, const tritium_engine *engine, tri_reader *reader) {
    if (file->state_count > (tri_is_recurrent(engine) ? TRI_PROMPT_FILE_STATES : 0)) return false;
    size_t before = 0;
    for (size_t i = 0; i < file->state_count; i++) {
        tri_state *state = &file->states[i].state;
        state->applied = tri_read_u32(reader);
        state->pending = tri_read_u32(reader);
        const size_t length = tri_state_length(state);
        if (state->pending > TRI_MAX_PENDING || length <= before || length > file->count)
            return false;
        before = length;
        file->states[i].packed =
            tri_read_bytes(reader, tri_state_packed_bytes(shape_of(engine, state)));
    }
    return true;
}

static tritium_status parse(tri_prompt_file *file, const tritium_engine *engine, const char *path,
                            tritium_error *error) {
    header h;
    TRI_TRY(check_whole(&file->mapping, engine, path, &h, error));
    TRI_TRY(check_origin(&h, engine, path, error));
    tri_reader reader = {file->mapping.data, file->mapping.size - sizeof(uint64_t), sizeof h,
                         false};
    file->count = h.tokens;
    file->state_count = h.states;
    file->tokens = (const void *)tri_read_bytes(&reader, file->count * sizeof *file->tokens);
    uint64_t page_bytes;
    const bool counted =
        tri_checked_mul(file->count, tri_kv_position_bytes(&engine->kv_shape), &page_bytes);
    file->pages = tri_read_bytes(&reader, page_bytes);
    if (!counted || !find_states(file, engine, &reader) || reader.overrun ||
        reader.offset != reader.size ||
        tritium_model_check_tokens(engine->model, file->tokens, file->count, NULL) != TRITIUM_OK)
        return DAMAGED(error, path, "its contents do not match its header");
    return TRITIUM_OK;
}

// Report this now, rather than after a long prefill.
static tritium_status require_folder(const char *path, tritium_error *error) {
    char *folder = tri_path_parent(path);
    if (!folder) return TRI_NO_MEMORY(error, "a path");
    tritium_status status = TRITIUM_OK;
    if (tri_file_stat(folder).kind != TRI_FOLDER)
        status = TRI_FAIL(error, TRITIUM_IO_ERROR,
                          "cannot keep a prompt cache at %s: there is no folder %s", path, folder);
    free(folder);
    return status;
}

tritium_status tri_prompt_file_open(const tritium_engine *engine, const char *path,
                                    tri_prompt_file *file, tritium_error *error) {
    *file = (tri_prompt_file){0};
    const tri_file_kind kind = tri_file_stat(path).kind;
    if (!path[0] || kind == TRI_FOLDER || kind == TRI_SPECIAL)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "\"%s\" cannot be a prompt cache; name an ordinary file", path);
    if (kind == TRI_MISSING) return require_folder(path, error);
    TRI_TRY(tri_mapping_open(path, &file->mapping, error));
    const tritium_status status =
        file->mapping.size ? parse(file, engine, path, error) : TRITIUM_OK;
    if (status != TRITIUM_OK) tri_prompt_file_close(file);
    return status;
}

void tri_prompt_file_close(tri_prompt_file *file) {
    tri_mapping_close(&file->mapping);
    *file = (tri_prompt_file){0};
}

// ---- Reading. `staging` has room for any block ----

static size_t page_positions(size_t count, size_t page) {
    return tri_min(count - page * TRI_SPAN, TRI_SPAN);
}

static tritium_status upload(const tri_block_pool *pool, const tri_block *block,
                             const void *staging, tritium_error *error) {
    return tri_block_copy(pool, TRI_COPY_IN, block->data, staging, pool->block_bytes[block->kind],
                          error);
}

static tritium_status read_pages(const tri_prompt_file *file, size_t count, tri_kv_cache *kv,
                                 void *staging, tritium_error *error) {
    const size_t packed_page = TRI_SPAN * tri_kv_position_bytes(&kv->shape);
    TRI_TRY(tri_kv_cache_reserve(kv, 0, count, error));
    for (size_t page = 0; page < kv->page_count; page++) {
        tri_page_unpack(&kv->shape, file->pages + page * packed_page,
                        page_positions(file->count, page), staging);
        TRI_TRY(upload(kv->pool, kv->pages[page], staging, error));
    }
    return TRITIUM_OK;
}

static tritium_status read_state(const tri_saved_state *saved, tritium_sequence *sequence,
                                 void *staging, tritium_error *error) {
    tri_block_pool *pool = &sequence->engine->blocks;
    tri_state state = saved->state;
    tri_state_unpack(shape_of(sequence->engine, &state), saved->packed, staging);
    state.pending = tri_min(state.pending, sequence->length - state.applied);
    // Now only a snapshot holds the state before, and a tight budget can take it back.
    tri_state_replace(pool, &sequence->state, (tri_state){0});
    TRI_TRY(tri_block_take(pool, TRI_RECURRENT_STATE, &state.block, error));
    sequence->state = state;
    TRI_TRY(upload(pool, state.block, staging, error));
    tri_sequence_snapshot(sequence);
    return TRITIUM_OK;
}

tritium_status tri_prompt_file_read(const tri_prompt_file *file, size_t count,
                                    tritium_sequence *sequence, tritium_error *error) {
    void *staging = tri_alloc(largest_block(sequence->engine), 1);
    if (!staging) return TRI_NO_MEMORY(error, "the prompt cache");
    tritium_status status = read_pages(file, count, &sequence->kv, staging, error);
    memcpy(sequence->tokens, file->tokens, count * sizeof *file->tokens);
    sequence->length = count;
    for (size_t i = 0; status == TRITIUM_OK && i < file->state_count; i++)
        if (file->states[i].state.applied <= count)
            status = read_state(&file->states[i], sequence, staging, error);
    free(staging);
    if (status != TRITIUM_OK) tritium_sequence_truncate(sequence, 0);
    return status;
}

// ---- Writing ----

typedef struct writer {
    tritium_engine *engine;
    tri_output *output;
    XXH3_state_t *hash;
    uint8_t *staging, *packed; // each has room for any block
    tritium_error *error;
} writer;

static tritium_status put(const writer *w, const void *bytes, size_t size) {
    XXH3_64bits_update(w->hash, bytes, size);
    return tri_output_write(w->output, bytes, size, w->error);
}

static tritium_status download(const writer *w, const tri_block *block) {
    const tri_block_pool *pool = &w->engine->blocks;
    return tri_block_copy(pool, TRI_COPY_OUT, w->staging, block->data,
                          pool->block_bytes[block->kind], w->error);
}

static tritium_status put_pages(const writer *w, const tri_kv_cache *kv, size_t count) {
    for (size_t page = 0; page < tri_ceil_div(count, TRI_SPAN); page++) {
        const size_t positions = page_positions(count, page);
        TRI_TRY(download(w, kv->pages[page]));
        tri_page_pack(&kv->shape, w->staging, positions, w->packed);
        TRI_TRY(put(w, w->packed, positions * tri_kv_position_bytes(&kv->shape)));
    }
    return TRITIUM_OK;
}

static tritium_status put_state(const writer *w, const tri_saved_state *saved) {
    const tri_state *state = &saved->state;
    const tri_state_shape shape = shape_of(w->engine, state);
    const uint32_t place[] = {(uint32_t)state->applied, (uint32_t)state->pending};
    TRI_TRY(put(w, place, sizeof place));
    if (saved->packed) return put(w, saved->packed, tri_state_packed_bytes(shape));
    TRI_TRY(download(w, state->block));
    tri_state_pack(shape, w->staging, w->packed);
    return put(w, w->packed, tri_state_packed_bytes(shape));
}

static tritium_status put_all(const writer *w, const tritium_sequence *sequence, size_t count,
                              const tri_saved_state *states, size_t state_count) {
    header h = header_for(w->engine);
    h.tokens = (uint32_t)count;
    h.states = (uint32_t)state_count;
    XXH3_64bits_reset(w->hash);
    TRI_TRY(put(w, &h, sizeof h));
    TRI_TRY(put(w, sequence->tokens, count * sizeof *sequence->tokens));
    TRI_TRY(put_pages(w, &sequence->kv, count));
    for (size_t i = 0; i < state_count; i++) TRI_TRY(put_state(w, &states[i]));
    const uint64_t checksum = XXH3_64bits_digest(w->hash);
    return put(w, &checksum, sizeof checksum);
}

tritium_status tri_prompt_file_write(const char *path, const tritium_sequence *sequence,
                                     size_t count, const tri_saved_state *states,
                                     size_t state_count, tri_prompt_file *old,
                                     tritium_error *error) {
    writer w = {.engine = sequence->engine,
                .hash = XXH3_createState(),
                .staging = tri_alloc(largest_block(sequence->engine), 1),
                .packed = tri_alloc(largest_block(sequence->engine), 1),
                .error = error};
    tritium_status status = w.hash && w.staging && w.packed
                                ? tri_output_open(path, &w.output, error)
                                : TRI_NO_MEMORY(error, "the prompt cache");
    if (status == TRITIUM_OK) status = put_all(&w, sequence, count, states, state_count);
    XXH3_freeState(w.hash);
    free(w.staging);
    free(w.packed);
    tri_prompt_file_close(old); // Windows cannot replace a file that is mapped
    return tri_output_close(w.output, status, error);
}
