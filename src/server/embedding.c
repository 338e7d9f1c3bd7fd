#include "server/embedding.h"

#include <stdlib.h>

#include "base/memory.h"
#include "server/api.h"

// Upper bounds: one value as a float plus its text, and the JSON around one vector.
enum { VALUE_BYTES = 20, VECTOR_BYTES = 64 };

// ---- The request ----

static bool add_text(tri_embedding *embedding, const json_t *item, const char *param,
                     tri_fault *fault) {
    tri_embedder *embedder = &embedding->embedder;
    if (!json_is_string(item) && !json_is_array(item))
        return TRI_REFUSE(fault, param,
                          "`%s` must be a string, an array of token ids, or an array of those",
                          param);
    tritium_embedding_input input = {.text = json_string_value(item),
                                     .length = json_string_length(item)};
    tritium_token *tokens = NULL;
    bool good = input.text || tri_read_tokens(item, param, embedding->model->vocab_size, &tokens,
                                              &input.length, fault);
    input.tokens = tokens;
    tritium_error error;
    if (good && tri_embedder_add(embedder, &input, &error) != TRITIUM_OK) {
        tri_error_prefix(&error, "item %zu of `%s`", embedder->count, param);
        good = TRI_REFUSE_FOR(fault, param, &error);
    }
    free(tokens);
    return good;
}

bool tri_embedding_read(tri_embedding *embedding, const tri_served_model *model, tri_fields *fields,
                        const json_t *input, const char *param, bool truncate) {
    tritium_embedding_options options = {.truncate = truncate};
    tritium_error error;
    embedding->model = model;
    if (!tri_fields_count(fields, "dimensions", 1, UINT32_MAX, &options.dimensions)) return false;
    if (tri_embedder_start(&embedding->embedder, model->weights, model->context_length, &options,
                           &error) != TRITIUM_OK)
        return TRI_REFUSE_FOR(fields->fault, model->embeds ? "dimensions" : "model", &error);
    if (input && (!json_is_array(input) || json_is_number(json_array_get(input, 0))))
        return add_text(embedding, input, param, fields->fault);
    for (size_t i = 0; i < json_array_size(input); i++)
        if (!add_text(embedding, json_array_get(input, i), param, fields->fault)) return false;
    return true;
}

// ---- The job ----

static tritium_status step(void *context, tritium_engine *engine, bool *done,
                           tritium_error *error) {
    tri_embedding *embedding = context;
    tri_embedder *embedder = &embedding->embedder;
    const size_t read = embedder->tokens_read;
    TRI_TRY(tri_embedder_step(embedder, engine, error));
    tri_metrics_add(embedding->metrics, TRI_EMBEDDING_STEPS, 1);
    tri_metrics_add(embedding->metrics, TRI_PROMPT_TOKENS, (int64_t)(embedder->tokens_read - read));
    *done = embedder->done == embedder->count;
    return TRITIUM_OK;
}

static void abandon(void *embedding) {
    tri_embedder_stop(&((tri_embedding *)embedding)->embedder);
}

static bool compute(tri_embedding *embedding, tri_service *service, tri_exchange *exchange,
                    tri_fault *fault) {
    tri_embedder *embedder = &embedding->embedder;
    if (embedder->count == 0) return true;
    const size_t bytes = embedder->count * (embedder->dimensions * VALUE_BYTES + VECTOR_BYTES);
    if (!tri_budget_reserve(&exchange->reservation, bytes, fault)) return false;
    embedder->vectors = tri_alloc(embedder->count, embedder->dimensions * sizeof(float));
    if (!embedder->vectors) return TRI_DENY_NO_MEMORY(fault);
    const tri_server_job job = {.step = step, .abandon = abandon, .context = embedding};
    if (!tri_driver_run_job(service, exchange, embedding->model, job, fault)) return false;
    bool truncated = false;
    for (size_t i = 0; i < embedder->count; i++) truncated |= embedder->texts[i].truncated;
    if (truncated) tri_exchange_add_header(exchange, "Tritium-Truncated", "true");
    return true;
}

bool tri_embedding_serve(tri_body_reader *read, tri_embedding_writer *write, tri_service *service,
                         tri_exchange *exchange, tri_fault *fault) {
    tri_embedding embedding = {.metrics = &service->metrics};
    const bool good = tri_service_read_body(service, exchange, read, &embedding, fault) &&
                      compute(&embedding, service, exchange, fault);
    if (good) write(&embedding, &exchange->output);
    free(embedding.embedder.vectors);
    tri_embedder_free(&embedding.embedder);
    return good;
}

// ---- The reply ----

static void append_base64(tri_buffer *out, const uint8_t *bytes, size_t size) {
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        const size_t count = tri_min(size - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++) bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        char group[] = "====";
        for (size_t i = 0; i <= count; i++) group[i] = DIGITS[bits >> (18 - 6 * i) & 63];
        tri_buffer_append_string(out, group);
    }
}

void tri_embedding_write_vector(const tri_embedding *embedding, size_t index, tri_buffer *out) {
    const size_t count = embedding->embedder.dimensions;
    const float *vector = embedding->embedder.vectors + index * count;
    if (embedding->base64) {
        tri_buffer_append_string(out, "\"");
        append_base64(out, (const uint8_t *)vector, count * sizeof *vector);
        tri_buffer_append_string(out, "\"");
        return;
    }
    // Nine digits give every f32 back exactly.
    for (size_t i = 0; i < count; i++)
        tri_buffer_printf(out, i ? ",%.9g" : "[%.9g", (double)vector[i]);
    tri_buffer_append_string(out, "]");
}
