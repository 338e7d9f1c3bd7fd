// The beginning of a pass: the tables that tell the kernels its tokens, pages and states.
#include "backend/cuda/state.h"
#include "base/memory.h"

// The same array on both sides.
typedef struct table {
    void *host;
    const void *device;
} table;

typedef struct token_tables {
    table places, runs;
} token_tables;

// The lists of pages come last, so that the other tables stay where they are as a context grows.
typedef struct pass_tables {
    token_tables all, outputs;
    table output_rows, segments, pages;
    size_t size;
} pass_tables;

static size_t page_count(const tri_pass_segment *segment) {
    return tri_ceil_div(segment->position + segment->count, TRI_SPAN);
}

static table next_table(const tri_cuda_mirror *mirror, tri_layout *layout, size_t count,
                        size_t size) {
    char *host = tri_layout_array(layout, count, size);
    return (table){host, host ? mirror->device + (host - mirror->host) : NULL};
}

// Only measures when the mirror is empty.
static pass_tables lay_out(const tri_cuda_mirror *mirror, const tri_pass_segment *segments,
                           size_t count) {
    size_t tokens = 0, outputs = 0, pages = 0;
    for (const tri_pass_segment *s = segments; s < segments + count; s++) {
        tokens += s->count;
        outputs += s->outputs;
        pages += page_count(s);
    }
    tri_layout layout = {.block = mirror->host};
    pass_tables t;
    t.all.places = next_table(mirror, &layout, tokens, sizeof(tri_cuda_place));
    t.all.runs = next_table(mirror, &layout, tokens, sizeof(tri_cuda_run));
    t.outputs.places = next_table(mirror, &layout, outputs, sizeof(tri_cuda_place));
    t.outputs.runs = next_table(mirror, &layout, outputs, sizeof(tri_cuda_run));
    t.output_rows = next_table(mirror, &layout, outputs, sizeof(uint32_t));
    t.segments = next_table(mirror, &layout, count, sizeof(tri_cuda_segment));
    t.pages = next_table(mirror, &layout, pages, sizeof(void *));
    t.size = layout.size;
    return t;
}

// A power of two, so that a reply needs a new graph only when its context has doubled.
static size_t spans_for(size_t pages) {
    size_t spans = 1;
    while (spans < pages) spans *= 2;
    return spans;
}

// Cuts the tokens into runs, and chooses how attention is shared out.
static tri_cuda_tokens plan_attention(const tri_backend_setup *setup, token_tables tables,
                                      size_t count) {
    const tri_cuda_place *places = tables.places.host;
    tri_cuda_tokens tokens = {
        .count = count, .places = tables.places.device, .runs = tables.runs.device, .spans = 1};
    size_t sequences = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && places[i + 1].pages == places[i].pages) continue;
        sequences++;
        tokens.positions += places[i].position + 1;
        if (count <= TRI_CUDA_SMALL_PASS)
            tokens.spans = tri_max(tokens.spans, spans_for(places[i].position / TRI_SPAN + 1));
    }
    tokens.many_queries = count >= 2 * sequences && tri_cuda_run_tokens(setup) > 0;

    const size_t longest = tokens.many_queries ? tri_cuda_run_tokens(setup) : 1;
    tri_cuda_run *runs = tables.runs.host;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || runs[tokens.run_count - 1].count == longest ||
            places[i].pages != places[i - 1].pages || places[i].position % TRI_SPAN == 0)
            runs[tokens.run_count++] = (tri_cuda_run){(uint32_t)i, 0};
        runs[tokens.run_count - 1].count++;
    }
    return tokens;
}

static void fill(tri_cuda_backend *cuda, const pass_tables *t, const tri_pass_segment *segments,
                 size_t count) {
    tri_cuda_place *places = t->all.places.host, *output_places = t->outputs.places.host;
    size_t tokens = 0, outputs = 0, pages = 0;
    for (const tri_pass_segment *s = segments; s < segments + count; s++) {
        ((tri_cuda_segment *)t->segments.host)[s - segments] =
            (tri_cuda_segment){s->state.before,
                               s->state.after,
                               (uint32_t)tokens,
                               (uint32_t)s->count,
                               (uint32_t)s->state.replayed,
                               (uint32_t)s->state.pending};
        uint8_t *const *own_pages = (uint8_t *const *)t->pages.device + pages;
        for (size_t i = 0; i < page_count(s); i++)
            ((void **)t->pages.host)[pages++] = s->kv->pages[i]->data;
        for (size_t i = 0; i < s->count; i++, tokens++) {
            places[tokens] =
                (tri_cuda_place){own_pages, (uint32_t)s->tokens[i], (uint32_t)(s->position + i)};
            if (i < s->count - s->outputs) continue;
            ((uint32_t *)t->output_rows.host)[outputs] = (uint32_t)tokens;
            output_places[outputs++] = places[tokens];
        }
    }
    cuda->tokens = plan_attention(&cuda->setup, t->all, tokens);
    cuda->outputs = plan_attention(&cuda->setup, t->outputs, outputs);
    cuda->output_rows = t->output_rows.device;
    cuda->segments = t->segments.device;
    cuda->segment_count = count;
    cuda->recurs = tokens <= TRI_CUDA_SMALL_PASS && outputs == tokens;
}

static size_t mixture_bytes(const tri_backend_setup *setup, const tri_cuda_tokens *tokens) {
    if (tokens->spans == 1) return 0;
    return tokens->count * setup->query_heads * tokens->spans *
           (TRI_CUDA_MIXTURE_HEAD + setup->kv.dim) * sizeof(float);
}

size_t tri_cuda_most_mixture_bytes(const tri_backend_setup *setup, size_t pages) {
    const tri_cuda_tokens most = {
        .count = tri_min(setup->max_tokens, TRI_CUDA_SMALL_PASS),
        .spans = spans_for(tri_min(pages, tri_ceil_div(setup->context, TRI_SPAN)))};
    return mixture_bytes(setup, &most);
}

// Before the first launch is listed, since it may move them.
static tritium_status reserve_mixtures(tri_cuda_backend *cuda, tritium_error *error) {
    const size_t size = tri_max(mixture_bytes(&cuda->setup, &cuda->tokens),
                                mixture_bytes(&cuda->setup, &cuda->outputs));
    if (size <= cuda->mixture_bytes) return TRITIUM_OK;
    tri_cuda_free(cuda->device, cuda->mixtures);
    cuda->mixture_bytes = 0;
    TRI_TRY(tri_cuda_alloc(cuda->device, size, "attention", &cuda->mixtures, error));
    cuda->mixture_bytes = size;
    return TRITIUM_OK;
}

static tritium_status upload_tables(tri_cuda_backend *cuda, const tri_pass_segment *segments,
                                    size_t count, tritium_error *error) {
    tri_cuda_mirror *mirror = &cuda->tables;
    const size_t size = lay_out(&(tri_cuda_mirror){0}, segments, count).size;
    TRI_TRY(tri_cuda_reserve(cuda->device, mirror, size, error));
    const pass_tables tables = lay_out(mirror, segments, count);
    fill(cuda, &tables, segments, count);
    TRI_TRY(reserve_mixtures(cuda, error));
    return tri_cuda_copy(cuda->device, TRI_COPY_IN, mirror->device, mirror->host, size, error);
}

void tri_cuda_begin(tri_backend *backend, const tri_pass_segment *segments, size_t count) {
    tri_cuda_backend *cuda = tri_cuda_of(backend);
    tri_cuda_restart(cuda);
    tri_cuda_check(cuda, upload_tables(cuda, segments, count, &cuda->failure));
}

void tri_cuda_keep_outputs(tri_backend *backend, tri_activations *const *kept, size_t count) {
    tri_cuda_backend *cuda = tri_cuda_of(backend);
    const size_t outputs = cuda->outputs.count;
    for (size_t i = 0; i < count && outputs > 0 && outputs < cuda->tokens.count; i++) {
        const tri_cuda_kept_rows rows = {kept[i]->values, cuda->output_rows,
                                         (uint32_t)kept[i]->width, (uint32_t)outputs};
        const tri_cuda_grid grid = {tri_ceil_div(rows.width, TRI_CUDA_THREADS), 1, 1,
                                    TRI_CUDA_THREADS, 0};
        tri_cuda_add(cuda, tri_cuda_launch_of(TRI_CUDA_KEEP_ROWS, grid, &rows));
    }
    cuda->tokens = cuda->outputs;
}
