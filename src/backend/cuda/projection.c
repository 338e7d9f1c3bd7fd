// The embedding, projections and the head. Projections that take their input in the same form are
// two launches: one that prepares the input, and one for all their products.
#include <stdlib.h>

#include "backend/cuda/state.h"
#include "base/error.h"
#include "base/memory.h"

_Static_assert(+TRI_CUDA_RELU2 == +TRI_RELU2 && +TRI_CUDA_SILU == +TRI_SILU &&
                   +TRI_CUDA_SIGMOID == +TRI_SIGMOID &&
                   +TRI_CUDA_LOW_CODE_UNITS == +TRI_LOW_CODE_UNITS,
               "the kernels' constants are the CPU's");

// A small dense matrix can be fused into the launch that prepares its input. Each of its rows then
// computes the token's norm again, so this is done only for a few tokens.
enum { MOST_FUSED_TOKENS = 4 };

// ---- Rows ----

// A row's stretches are made of whole groups and rotations. Where each block must also go through
// the whole row they are few and long; otherwise short, so that more of the GPU has work.
static tri_cuda_grid row_grid(size_t width, size_t tokens, size_t block, bool reads_whole_row) {
    enum { SHORT_STRETCH = 512 };
    const size_t unit = tri_max(block, TRI_MAX_GROUP);
    const size_t longest = reads_whole_row ? TRI_CUDA_MAX_STRETCH : tri_max(unit, SHORT_STRETCH);
    const size_t stretch = tri_round_up(tri_ceil_div(width, tri_ceil_div(width, longest)), unit);
    return (tri_cuda_grid){tri_ceil_div(width, stretch), tokens, 1, stretch / 4,
                           TRI_CUDA_ROW_SHARED + stretch / 4 * TRI_CUDA_ROW_THREAD_SHARED};
}

static size_t block_of(const tri_projection *projection) {
    return projection->rotation.signs ? projection->rotation.block : 0;
}

static tri_cuda_matrix matrix_of(tri_cuda_backend *cuda, const tri_projection *projection,
                                 float *values) {
    const tri_ternary *ternary = &projection->ternary;
    const void *weights = tri_is_ternary(projection) ? ternary->beats : projection->dense.values;
    return (tri_cuda_matrix){.weights = tri_cuda_resident(cuda, weights),
                             .scales = tri_cuda_resident(cuda, ternary->scales),
                             .values = values,
                             .rows = (uint32_t)tri_projection_rows(projection),
                             .scale = ternary->scale,
                             .type = projection->dense.type};
}

void tri_cuda_embed(tri_backend *backend, tri_activations *x, const tri_projection *table) {
    tri_cuda_backend *cuda = tri_cuda_of(backend);
    if (cuda->tokens.count == 0) return;
    const tri_cuda_embedding embedding = {.table = matrix_of(cuda, table, x->values),
                                          .signs = tri_cuda_resident(cuda, table->rotation.signs),
                                          .places = cuda->tokens.places,
                                          .frequencies = cuda->frequencies,
                                          .angles = cuda->angles,
                                          .status = tri_cuda_next_site(cuda).status,
                                          .amplitude = cuda->setup.rope_amplitude,
                                          .width = (uint32_t)x->width,
                                          .beats = (uint32_t)tri_row_beats(table->ternary.cols),
                                          .group = (uint32_t)table->ternary.group,
                                          .block = (uint32_t)block_of(table),
                                          .pairs = (uint32_t)cuda->setup.rope_pairs};
    const tri_cuda_grid grid = row_grid(x->width, cuda->tokens.count, embedding.block, false);
    tri_cuda_add(cuda, tri_cuda_launch_of(TRI_CUDA_EMBED, grid, &embedding));
}

// ---- Inputs ----

// Projections that take their input in the same form.
typedef struct job {
    tri_cuda_backend *cuda;
    size_t tokens;
    const tri_input *input;
    const tri_target *targets[TRI_CUDA_MAX_MATRICES], *fused[TRI_CUDA_MAX_FUSED];
    size_t count, fused_count;
    tri_stage stage;
} job;

static const tri_projection *leader(const job *j) {
    return j->targets[0]->projection;
}

// The input's gate and norms, with no output yet.
static tri_cuda_preparation describe_input(tri_cuda_backend *cuda, const tri_input *input,
                                           tri_norm own_norm) {
    tri_cuda_preparation p = {.x = input->x->values,
                              .gate = input->gate ? input->gate->values : NULL,
                              .site = tri_cuda_next_site(cuda),
                              .width = (uint32_t)input->x->width,
                              .activation = input->activation};
    const tri_norm norms[] = {input->norm, own_norm};
    for (size_t i = 0, count = 0; i < TRI_COUNT(norms); i++) {
        if (!norms[i].gain) continue;
        p.gains[count] = tri_cuda_resident(cuda, norms[i].gain);
        p.eps[count++] = norms[i].eps;
    }
    return p;
}

static void add_preparation(tri_cuda_backend *cuda, tri_cuda_preparation *p, size_t tokens) {
    tri_cuda_grid grid =
        row_grid(p->width, tokens, p->block, p->gains[0] || (p->codes && !p->group));
    p->stretches = (uint32_t)grid.x;
    for (size_t i = 0; i < TRI_CUDA_MAX_FUSED; i++) grid.x += p->fused[i].rows;
    tri_cuda_add(cuda, tri_cuda_launch_of(TRI_CUDA_PREPARE, grid, p));
}

void tri_cuda_normalise(tri_cuda_backend *cuda, float *result, tri_activations *x, tri_norm norm) {
    tri_cuda_preparation p =
        describe_input(cuda, &(tri_input){.x = x, .norm = norm}, (tri_norm){0});
    p.values = result;
    add_preparation(cuda, &p, cuda->tokens.count);
}

static bool has_low_codes(const job *j) {
    return leader(j)->ternary.group && j->cuda->setup.numerics == TRI_REFERENCE;
}

static void quantise(const job *j) {
    tri_cuda_backend *cuda = j->cuda;
    tri_cuda_preparation p = describe_input(cuda, j->input, leader(j)->own_norm);
    p.signs = tri_cuda_resident(cuda, leader(j)->rotation.signs);
    p.block = (uint32_t)block_of(leader(j));
    p.group = (uint32_t)leader(j)->ternary.group;
    p.folds = p.gains[0] && !p.group && !p.signs && cuda->setup.numerics != TRI_REFERENCE;
    p.codes = cuda->codes;
    p.scales = cuda->scales;
    if (has_low_codes(j)) {
        p.low_codes = cuda->low_codes;
        p.low_scales = cuda->low_scales;
    }
    for (size_t i = 0; i < j->fused_count; i++) {
        p.fused[i] = matrix_of(cuda, j->fused[i]->projection, j->fused[i]->result->values);
        cuda->setup.profile->bytes[TRI_STAGE_RECURRENT] +=
            tri_projection_bytes(j->fused[i]->projection);
    }
    add_preparation(cuda, &p, j->tokens);
}

static void quantise_intmlp(const job *j) {
    tri_cuda_backend *cuda = j->cuda;
    const tri_activations *gate = j->input->gate, *up = j->input->x;
    const tri_cuda_intmlp p = {.gate = (const int32_t *)(const void *)gate->values,
                               .up = (const int32_t *)(const void *)up->values,
                               .gain = tri_cuda_resident(cuda, j->input->norm.gain),
                               .codes = cuda->codes,
                               .scales = cuda->scales,
                               .site = tri_cuda_next_site(cuda),
                               .gate_scale = gate->sum_scale,
                               .up_scale = up->sum_scale,
                               .eps = j->input->norm.eps,
                               .width = (uint32_t)up->width};
    tri_cuda_grid grid = row_grid(up->width, j->tokens, 0, true);
    grid.x = 1;
    tri_cuda_add(cuda, tri_cuda_launch_of(TRI_CUDA_PREPARE_INTMLP, grid, &p));
}

// ---- Ternary products ----

static tri_cuda_fault_site logit_site(const job *j) {
    return j->stage == TRI_STAGE_HEAD ? tri_cuda_next_site(j->cuda) : (tri_cuda_fault_site){0};
}

static tri_cuda_ternary describe_products(const job *j) {
    tri_cuda_backend *cuda = j->cuda;
    const tri_ternary *first = &leader(j)->ternary;
    const bool stays_integer =
        cuda->setup.numerics == TRI_INTMLP && j->targets[j->count - 1]->use == TRI_SET_UP;
    tri_cuda_ternary product = {.codes = cuda->codes,
                                .scales = cuda->scales,
                                .site = logit_site(j),
                                .tokens = (uint32_t)j->tokens,
                                .beats = (uint32_t)tri_row_beats(first->cols),
                                .groups = (uint32_t)tri_row_groups(first->cols, first->group),
                                .group_shift = first->group > TRI_BEAT_COLS};
    for (size_t i = 0; i < j->count; i++) {
        tri_activations *result = j->targets[i]->result;
        tri_cuda_matrix *matrix = &product.matrices[i];
        *matrix = matrix_of(cuda, j->targets[i]->projection, stays_integer ? NULL : result->values);
        matrix->add = j->targets[i]->use == TRI_ADD;
        if (stays_integer) matrix->sums = (int32_t *)(void *)result->values;
        result->sum_scale = matrix->scale;
    }
    return product;
}

static void add_products(const job *j, const tri_cuda_ternary *product) {
    tri_cuda_add(j->cuda, tri_cuda_ternary_launch(product));
    for (size_t i = 0; i < j->count; i++)
        j->cuda->setup.profile->bytes[j->stage] += tri_projection_bytes(j->targets[i]->projection);
}

// Runs the pass up to here, and shows the observer one product. Sums are taken once more, for it.
static void observe(const job *j, tri_cuda_ternary product, size_t index) {
    tri_cuda_backend *cuda = j->cuda;
    const tri_cuda_matrix matrix = product.matrices[index];
    const size_t size = j->tokens * matrix.rows * sizeof(int32_t);
    void *seen = tri_alloc(size, 1), *sums = NULL;
    if (tri_cuda_check(cuda, seen
                                 ? tri_cuda_alloc(cuda->device, size, "sums", &sums, &cuda->failure)
                                 : TRI_NO_MEMORY(&cuda->failure, "the sums to compare"))) {
        memset(product.matrices, 0, sizeof product.matrices);
        product.matrices[0] =
            (tri_cuda_matrix){.weights = matrix.weights, .sums = sums, .rows = matrix.rows};
        if (!product.groups) tri_cuda_add(cuda, tri_cuda_ternary_launch(&product));
        if (tri_cuda_run_listed(cuda, false, seen, product.groups ? matrix.values : sums, size))
            cuda->base.observer(cuda->base.observer_context, cuda->base.model_layer,
                                &j->targets[index]->projection->ternary, seen, j->tokens);
    }
    tri_cuda_free(cuda->device, sums);
    free(seen);
}

static void project_ternary(const job *j) {
    tri_cuda_backend *cuda = j->cuda;
    if (cuda->setup.numerics == TRI_INTMLP && j->input->gate && j->input->activation == TRI_RELU2)
        quantise_intmlp(j);
    else
        quantise(j);
    tri_cuda_ternary product = describe_products(j);
    add_products(j, &product);
    if (has_low_codes(j)) {
        product.codes = cuda->low_codes;
        product.scales = cuda->low_scales;
        for (size_t i = 0; i < j->count; i++) product.matrices[i].add = true;
        add_products(j, &product);
    }
    if (!cuda->base.observer || j->stage == TRI_STAGE_HEAD) return;
    for (size_t i = 0; i < j->count && cuda->tokens.count > 0; i++) observe(j, product, i);
}

// ---- Dense products: DeltaNet's gates, whose input is the residual stream, and a head ----

static void project_dense(const job *j) {
    tri_cuda_backend *cuda = j->cuda;
    tri_cuda_preparation p = describe_input(cuda, j->input, leader(j)->own_norm);
    p.values = cuda->dense_input;
    add_preparation(cuda, &p, j->tokens);
    for (size_t i = 0; i < j->count; i++) {
        const tri_target *target = j->targets[i];
        const tri_cuda_dense product = {
            .matrix = matrix_of(cuda, target->projection, target->result->values),
            .vectors = cuda->dense_input,
            .tokens = (uint32_t)j->tokens,
            .cols = p.width};
        tri_cuda_add(cuda, tri_cuda_dense_launch(&product));
        cuda->setup.profile->bytes[TRI_STAGE_RECURRENT] += tri_projection_bytes(target->projection);
    }
}

void tri_cuda_project_head(tri_cuda_backend *cuda, const tri_head_request *request) {
    const tri_projection *head = request->head;
    if (tri_is_ternary(head)) {
        tri_activations hidden = {.width = head->ternary.cols, .values = (float *)request->hidden};
        tri_activations logits = {.width = head->ternary.rows, .values = request->logits};
        project_ternary(&(job){.cuda = cuda,
                               .tokens = request->count,
                               .input = &(tri_input){.x = &hidden},
                               .targets = {&(tri_target){&logits, head, TRI_SET}},
                               .count = 1,
                               .stage = TRI_STAGE_HEAD});
        return;
    }
    tri_cuda_dense product = {.matrix = matrix_of(cuda, head, request->logits),
                              .listed = request->rows,
                              .vectors = request->hidden,
                              .site = tri_cuda_next_site(cuda),
                              .tokens = (uint32_t)request->count,
                              .cols = (uint32_t)head->dense.cols};
    product.matrix.rows = (uint32_t)request->row_count;
    tri_cuda_add(cuda, tri_cuda_dense_launch(&product));
    cuda->setup.profile->bytes[TRI_STAGE_HEAD] +=
        request->row_count * head->dense.cols * tri_float_size(head->dense.type);
}

// ---- The operation ----

// Adds the target to the job, if the job's preparation serves it.
static bool join(job *j, const tri_target *target) {
    const tri_projection *projection = target->projection;
    if (j->count == 0 ||
        (j->count < TRI_CUDA_MAX_MATRICES && tri_share_input(leader(j), projection))) {
        j->targets[j->count++] = target;
        return true;
    }
    const bool fuses = j->tokens <= MOST_FUSED_TOKENS && j->fused_count < TRI_CUDA_MAX_FUSED &&
                       tri_is_ternary(leader(j)) && !tri_is_ternary(projection) &&
                       projection->own_norm.gain == leader(j)->own_norm.gain;
    if (fuses) j->fused[j->fused_count++] = target;
    return fuses;
}

void tri_cuda_project(tri_backend *backend, const tri_target *targets, size_t count,
                      tri_input input) {
    tri_cuda_backend *cuda = tri_cuda_of(backend);
    for (size_t next = 0; next < count && cuda->tokens.count > 0;) {
        job j = {.cuda = cuda,
                 .tokens = cuda->tokens.count,
                 .input = &input,
                 .stage = TRI_STAGE_TERNARY};
        while (next < count && join(&j, &targets[next])) next++;
        if (tri_is_ternary(leader(&j)))
            project_ternary(&j);
        else
            project_dense(&j);
    }
}
