// The CPU backend's memory, and the beginning and end of a pass. It also serves the backends that
// take over only the ternary products, through their multipliers.
#include <stdlib.h>

#include "backend/cpu/input.h"
#include "backend/cpu/sparse.h"
#include "base/error.h"
#include "base/memory.h"

// ---- A pass ----

static void begin(tri_backend *backend, const tri_pass_segment *segments, size_t count) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    cpu->segments = segments;
    cpu->segment_count = count;
    cpu->tokens = 0;
    cpu->overflowed = false;
    cpu->failure.status = TRITIUM_OK;
    for (const tri_pass_segment *s = segments; s < segments + count; s++)
        for (size_t i = 0; i < s->count; i++)
            cpu->places[cpu->tokens++] = (tri_place){s->tokens[i], s->kv, s->position + i};
    tri_cpu_find_angles(cpu);
}

bool tri_cpu_check(tri_cpu_backend *cpu) {
    if (cpu->failure.status != TRITIUM_OK) return false;
    if (!cpu->overflowed) return true;
    (void)tri_fail_activation(cpu->base.model_layer, &cpu->failure);
    tri_cpu_give_up(cpu);
    return false;
}

static void keep_outputs(tri_backend *backend, tri_activations *const *kept, size_t count) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    if (cpu->tokens == 0) return;
    size_t end = 0, to = 0;
    for (const tri_pass_segment *s = cpu->segments; s < cpu->segments + cpu->segment_count; s++) {
        end += s->count;
        for (size_t from = end - s->outputs; from < end; from++, to++) {
            if (from == to) continue;
            cpu->places[to] = cpu->places[from];
            for (size_t i = 0; i < count; i++)
                memcpy(tri_cpu_row(kept[i], to), tri_cpu_row(kept[i], from),
                       kept[i]->width * sizeof(float));
        }
    }
    cpu->tokens = to;
}

typedef struct norm_job {
    tri_cpu_backend *cpu;
    const tri_activations *x;
    tri_norm norm;
} norm_job;

static void normalise_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const norm_job *job = context;
    float *x = tri_cpu_row(job->x, token);
    tri_cpu_normalise(job->cpu, &job->norm, x, job->x->width, x);
}

static tritium_status finish(tri_backend *backend, tri_activations *x, tri_norm norm,
                             const float **hidden, tritium_error *error) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    tri_pool_run(cpu->setup.pool, cpu->tokens, normalise_token, &(norm_job){cpu, x, norm});
    *hidden = x->values;
    if (!tri_cpu_check(cpu) && error) *error = cpu->failure;
    return cpu->failure.status;
}

// ---- Memory ----

static void *rows_of(size_t rows, size_t row_bytes, bool *complete) {
    void *memory = tri_alloc_aligned(rows, row_bytes);
    if (!memory) *complete = false;
    return memory;
}

static tri_activations *allocate(tri_backend *backend, size_t width) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    const size_t tokens = cpu->setup.max_tokens;
    tri_activations *x = tri_alloc(1, sizeof *x);
    if (!x) return NULL;
    *x = (tri_activations){.width = width, .next = cpu->activations};
    cpu->activations = x;

    bool complete = true;
    x->values = rows_of(tokens, width * sizeof *x->values, &complete);
    if (cpu->leaves_sums) {
        x->sums = rows_of(tokens, width * sizeof *x->sums, &complete);
        x->scales = rows_of(tokens, sizeof *x->scales, &complete);
    }
    return complete ? x : NULL;
}

static tri_code_rows lay_out_codes(tri_layout *layout, size_t tokens, size_t beats) {
    tri_code_rows rows;
    rows.codes = tri_layout_array(layout, tokens, beats * TRI_BEAT_COLS);
    rows.low_codes = tri_layout_array(layout, tokens, beats * TRI_BEAT_COLS);
    rows.scales = tri_layout_array(layout, tokens, beats * sizeof(float));
    rows.low_scales = tri_layout_array(layout, tokens, beats * sizeof(float));
    return rows;
}

static void lay_out_scratch(tri_cpu_backend *cpu, tri_layout *layout) {
    const tri_backend_setup *setup = &cpu->setup;
    const size_t tokens = setup->max_tokens, threads = tri_pool_threads(setup->pool);
    const size_t beats = tri_row_beats(setup->widest);
    cpu->places = tri_layout_array(layout, tokens, sizeof *cpu->places);
    cpu->angles = tri_layout_array(layout, tokens, 2 * setup->rope_pairs * sizeof(float));
    cpu->rope_frequencies = tri_layout_array(layout, setup->rope_pairs, sizeof(float));
    cpu->codes = lay_out_codes(layout, tokens, beats);
    cpu->workers = tri_layout_array(layout, threads, sizeof *cpu->workers);
    for (size_t i = 0; i < threads; i++) {
        tri_cpu_worker worker = {.codes = lay_out_codes(layout, 1, beats)};
        worker.spare =
            tri_layout_array(layout, TRI_CPU_SPARE_ROWS * beats * TRI_BEAT_COLS, sizeof(float));
        worker.delta_scratch =
            tri_layout_array(layout, tri_delta_scratch_floats(&setup->delta), sizeof(float));
        if (cpu->workers) cpu->workers[i] = worker;
    }
}

static bool allocate_scratch(tri_cpu_backend *cpu) {
    tri_layout measured = {0};
    lay_out_scratch(cpu, &measured);
    cpu->scratch = tri_alloc_aligned(1, measured.size);
    cpu->attention = tri_attention_create(&cpu->setup);
    if (!cpu->scratch || !cpu->attention) return false;
    if (cpu->leaves_sums && cpu->multiplier->multiply_fused && cpu->setup.kernels->sparse) {
        cpu->sparse = tri_sparse_create(cpu->setup.kernels, cpu->setup.pool, cpu->setup.widest);
        if (!cpu->sparse) return false;
    }
    lay_out_scratch(cpu, &(tri_layout){.block = cpu->scratch});
    return true;
}

static void destroy(tri_backend *backend) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    while (cpu->activations) {
        tri_activations *x = cpu->activations;
        void *const arrays[] = {x->values, x->sums, x->scales};
        for (size_t i = 0; i < TRI_COUNT(arrays); i++) tri_free_aligned(arrays[i]);
        cpu->activations = x->next;
        free(x);
    }
    tri_free_aligned(cpu->scratch);
    tri_free_aligned(cpu->head_sums);
    tri_attention_destroy(cpu->attention);
    tri_sparse_destroy(cpu->sparse);
    if (cpu->multiplier) cpu->multiplier->destroy(cpu->multiplier);
    free(cpu);
}

static tritium_status start(tri_cpu_backend *cpu, const char *name, const tri_backend_setup *setup,
                            tritium_error *error) {
    const tri_multiplier_setup products = {.matrices = setup->matrices,
                                           .matrix_count = setup->matrix_count,
                                           .max_tokens = setup->max_tokens,
                                           .kernels = setup->kernels,
                                           .pool = setup->pool};
    TRI_TRY(tri_multiplier_create(name, &products, &cpu->multiplier, error));
    cpu->base.name = cpu->multiplier->name;
    for (size_t i = 0; i < setup->matrix_count; i++)
        cpu->leaves_sums |= setup->matrices[i]->group == 0;
    if (!allocate_scratch(cpu))
        return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY,
                        "out of memory for a batch of %zu tokens; make it smaller",
                        setup->max_tokens);
    for (size_t j = 0; j < setup->rope_pairs; j++)
        cpu->rope_frequencies[j] = setup->rope_frequencies[j];
    return TRITIUM_OK;
}

tritium_status tri_cpu_backend_create(const char *name, const tri_backend_setup *setup,
                                      tri_backend **backend, tritium_error *error) {
    tri_cpu_backend *cpu = tri_alloc(1, sizeof *cpu);
    if (!cpu) return TRI_NO_MEMORY(error, "the backend");
    cpu->base = (tri_backend){.allocate = allocate,
                              .begin = begin,
                              .embed = tri_cpu_embed,
                              .project = tri_cpu_project,
                              .split = tri_cpu_split,
                              .rope_and_store = tri_cpu_rope_and_store,
                              .attend = tri_cpu_attend,
                              .delta_rule = tri_cpu_delta_rule,
                              .keep_outputs = keep_outputs,
                              .finish = finish,
                              .head = tri_cpu_head,
                              .destroy = destroy};
    cpu->setup = *setup;
    cpu->setup.matrices = NULL;
    cpu->setup.arrays = NULL;
    cpu->setup.rope_frequencies = NULL;
    const tritium_status status = start(cpu, name, setup, error);
    if (status == TRITIUM_OK)
        *backend = &cpu->base;
    else
        destroy(&cpu->base);
    return status;
}
