// Listing a pass's launches, running them, and bringing back the hidden states and the logits.
#include "backend/cuda/state.h"
#include "base/error.h"

// ---- Listing ----

void tri_cuda_restart(tri_cuda_backend *cuda) {
    tri_cuda_queue_clear(&cuda->queue);
    cuda->launches = 0;
    cuda->logit_rows = 0;
    cuda->failure.status = TRITIUM_OK;
}

bool tri_cuda_check(tri_cuda_backend *cuda, tritium_status status) {
    if (status != TRITIUM_OK) cuda->tokens.count = cuda->outputs.count = 0;
    return status == TRITIUM_OK;
}

const void *tri_cuda_resident(tri_cuda_backend *cuda, const void *original) {
    const void *copy = original ? tri_cuda_weights_find(&cuda->weights, original) : NULL;
    if (original && !copy)
        tri_error_set(&cuda->failure, TRITIUM_BAD_ARGUMENT,
                      "a tensor of layer %zu was not uploaded to the GPU; please report this",
                      cuda->base.model_layer);
    return copy;
}

static uint32_t *status_in(const tri_cuda_backend *cuda, char *results) {
    return (uint32_t *)(void *)(results + cuda->status_offset);
}

tri_cuda_fault_site tri_cuda_next_site(const tri_cuda_backend *cuda) {
    return (tri_cuda_fault_site){status_in(cuda, cuda->results.device), cuda->launches,
                                 (uint32_t)cuda->base.model_layer};
}

void tri_cuda_add(tri_cuda_backend *cuda, tri_cuda_launch launch) {
    tri_cuda_queue_add(&cuda->queue, launch);
    cuda->launches++;
}

// ---- Running ----

bool tri_cuda_run_listed(tri_cuda_backend *cuda, bool recurs, void *to, const void *from,
                         size_t size) {
    tritium_error *error = &cuda->failure;
    tritium_status status = error->status;
    if (status == TRITIUM_OK)
        status = tri_cuda_queue_start(&cuda->queue, cuda->device, recurs, error);
    if (status == TRITIUM_OK)
        status = tri_cuda_copy(cuda->device, TRI_COPY_OUT, to, from, size, error);
    return tri_cuda_check(cuda, tri_cuda_wait(cuda->device, status, error));
}

// Brings back the results from `first` on, as far as these logits.
static tritium_status fetch_results(tri_cuda_backend *cuda, bool recurs, size_t first,
                                    size_t logits, tritium_error *error) {
    const size_t end = tri_cuda_logit_offset(cuda) + logits * sizeof(float);
    if (!tri_cuda_run_listed(cuda, recurs, cuda->results.host + first, cuda->results.device + first,
                             end - first) &&
        error)
        *error = cuda->failure;
    return cuda->failure.status;
}

static float *logits_in(const tri_cuda_backend *cuda, char *results) {
    return (float *)(void *)(results + tri_cuda_logit_offset(cuda));
}

static tritium_status describe_fault(const tri_cuda_backend *cuda, uint32_t status,
                                     tritium_error *error) {
    const size_t layer = status % (1U << TRI_CUDA_LAUNCH_SHIFT) >> TRI_CUDA_LAYER_SHIFT;
    const bool too_large = status % (1U << TRI_CUDA_LAYER_SHIFT) == TRI_CUDA_KV_TOO_LARGE;
    return too_large && cuda->setup.kv.type == TRI_KV_F16 ? tri_fail_f16_cache(layer, error)
                                                          : tri_fail_activation(layer, error);
}

// An overflow in the head does not fail the pass. The logits are dropped, and `head` reports it
// when it computes them again.
tritium_status tri_cuda_finish(tri_backend *backend, tri_activations *x, tri_norm norm,
                               const float **hidden, tritium_error *error) {
    tri_cuda_backend *cuda = tri_cuda_of(backend);
    const size_t outputs = cuda->tokens.count, vocab = cuda->setup.vocab;
    const size_t first = cuda->status_offset - tri_cuda_hidden_bytes(&cuda->setup, outputs);
    const size_t rows = backend->expected_head && outputs <= TRI_CUDA_SMALL_PASS ? outputs : 0;
    float *states = (float *)(void *)(cuda->results.device + first);
    if (outputs > 0) tri_cuda_normalise(cuda, states, x, norm);
    const uint32_t head_launch = cuda->launches;
    if (rows > 0)
        tri_cuda_project_head(cuda,
                              &(tri_head_request){backend->expected_head, states, rows, NULL, vocab,
                                                  logits_in(cuda, cuda->results.device)});
    *hidden = cuda->hidden = (const float *)(const void *)(cuda->results.host + first);
    TRI_TRY(fetch_results(cuda, cuda->recurs && !backend->observer, first, rows * vocab, error));

    const uint32_t status = *status_in(cuda, cuda->results.host);
    if (status >> TRI_CUDA_LAUNCH_SHIFT < head_launch) return describe_fault(cuda, status, error);
    if (status == TRI_CUDA_NO_FAULT) cuda->logit_rows = rows;
    return TRITIUM_OK;
}

// ---- The head ----

// The request's logits if the last pass has brought them, else NULL.
static const float *logits_at_hand(const tri_cuda_backend *cuda, const tri_head_request *request) {
    if (request->rows || request->head != cuda->base.expected_head) return NULL;
    for (size_t row = 0; row + request->count <= cuda->logit_rows; row++)
        if (request->hidden == cuda->hidden + row * cuda->setup.hidden)
            return logits_in(cuda, cuda->results.host) + row * request->row_count;
    return NULL;
}

// For no more states than the results have room for.
static tritium_status run_head(tri_cuda_backend *cuda, tri_head_request request,
                               tritium_error *error) {
    tri_cuda_mirror *tables = &cuda->tables;
    const size_t hidden_bytes = request.count * cuda->setup.hidden * sizeof(float);
    const size_t list_bytes = request.rows ? request.row_count * sizeof *request.rows : 0;
    TRI_TRY(tri_cuda_reserve(cuda->device, tables, hidden_bytes + list_bytes, error));
    memcpy(tables->host, request.hidden, hidden_bytes);
    request.hidden = (const float *)(const void *)tables->device;
    if (request.rows) {
        memcpy(tables->host + hidden_bytes, request.rows, list_bytes);
        request.rows = (const uint32_t *)(const void *)(tables->device + hidden_bytes);
    }
    request.logits = logits_in(cuda, cuda->results.device);

    tri_cuda_restart(cuda);
    tri_cuda_project_head(cuda, &request);
    if (tri_cuda_fill(cuda->device, status_in(cuda, cuda->results.device), 0xFF, sizeof(uint32_t),
                      &cuda->failure) == TRITIUM_OK)
        (void)tri_cuda_copy(cuda->device, TRI_COPY_IN, tables->device, tables->host,
                            hidden_bytes + list_bytes, &cuda->failure);
    TRI_TRY(
        fetch_results(cuda, false, cuda->status_offset, request.count * request.row_count, error));
    return *status_in(cuda, cuda->results.host) == TRI_CUDA_NO_FAULT ? TRITIUM_OK
                                                                     : tri_fail_logit(error);
}

tritium_status tri_cuda_head(tri_backend *backend, const tri_head_request *request,
                             tritium_error *error) {
    tri_cuda_backend *cuda = tri_cuda_of(backend);
    const size_t row_bytes = request->row_count * sizeof(float);
    const float *ready = logits_at_hand(cuda, request);
    if (ready) memcpy(request->logits, ready, request->count * row_bytes);

    const size_t most = tri_min(cuda->setup.max_tokens, TRI_CUDA_SMALL_PASS);
    for (size_t done = 0; !ready && row_bytes > 0 && done < request->count; done += most) {
        tri_head_request part = *request;
        part.hidden += done * cuda->setup.hidden;
        part.count = tri_min(request->count - done, most);
        TRI_TRY(run_head(cuda, part, error));
        memcpy(request->logits + done * request->row_count, logits_in(cuda, cuda->results.host),
               part.count * row_bytes);
    }
    return TRITIUM_OK;
}
