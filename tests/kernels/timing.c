// The speed of every kernel on one thread, at real models' shapes. The sets take turns and each
// keeps its best time, so that a busy machine is unfair to none.
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "kernels/product.h"
#include "kernels/row_operations.h"
#include "os/clock.h"

enum { HIDDEN = 2560, FFN = 6912, ROUNDS = 9, MAX_SETS = 16 };

// Larger than any cache. "From memory" walks through it, so that no bytes are met twice running.
enum { FAR_BYTES = 512 << 20 };

static const char *only;
static uint8_t *far_memory;

// Runs once, and returns the work done in the measurement's unit.
typedef double work_fn(const tri_kernels *set, void *context);

static double rate_of(work_fn *work, const tri_kernels *set, void *context) {
    const double start = tri_now();
    double done = 0, elapsed = 0;
    for (size_t calls = 1; elapsed < 0.005; calls *= 2) {
        for (size_t i = 0; i < calls; i++) done += work(set, context);
        elapsed = tri_now() - start;
    }
    return done / elapsed / 1e9;
}

static void measure(const char *name, const char *unit, work_fn *work, void *context) {
    if (!strstr(name, only)) return;
    double best[MAX_SETS] = {0};
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; set_at(i); i++)
            best[i] = fmax(best[i], rate_of(work, set_at(i), context));
    printf("%-36s %-8s", name, unit);
    for (size_t i = 0; set_at(i); i++) printf(" %10.2f", best[i]);
    putchar('\n');
}

// Its words are valid beats, and as BF16 or F16 they are finite and not subnormal.
static void fill_far_memory(void) {
    far_memory = tri_alloc_aligned(FAR_BYTES, 1);
    assert_non_null(far_memory);
    tri_beat *beats = (tri_beat *)far_memory;
    for (size_t i = 0; i < FAR_BYTES / sizeof *beats; i++) {
        const uint64_t bits = draw_bits(), low = 0x03FF03FF03FF03FF;
        beats[i] =
            (tri_beat){(bits & low) | 0x3000300030003000, (~bits & low) | 0x4000400040004000};
    }
}

static const void *weights(size_t size, bool from_memory) {
    static size_t next;
    if (!from_memory) return far_memory;
    if (next + size > FAR_BYTES) next = 0;
    next += size;
    return far_memory + next - size;
}

// ---- Products: `rows` rows of weights against `count` tokens or vectors ----

typedef struct timed {
    size_t rows, cols, count;
    bool from_memory;
    unsigned bits; // of a weight
    size_t group;
    const tri_kernels *arranged_for;
    void *inputs, *arranged, *outputs, *scratch;
} timed;

static size_t scale_bytes(const timed *p) {
    return p->rows * tri_row_groups(p->cols, p->group) * sizeof(uint16_t);
}

static size_t weight_bytes(const timed *p) {
    return p->rows * p->cols * p->bits / 8 + scale_bytes(p);
}

// One token is bound by bytes, and several by multiply-adds.
static double work_done(const timed *p) {
    return (double)(p->count == 1 ? weight_bytes(p) : p->rows * p->cols * p->count);
}

static double ternary(const tri_kernels *set, void *context) {
    timed *p = context;
    const tri_ternary_kernel *kernel = tri_ternary_kernel_for(set, p->group, p->count);
    if (p->arranged_for != set)
        arrange_tokens(kernel, (tri_arrange_task){p->inputs, p->cols, p->count, p->cols, p->group,
                                                  p->inputs, p->arranged});
    p->arranged_for = set;
    const uint8_t *matrix = weights(weight_bytes(p), p->from_memory);
    kernel->multiply(
        &(tri_ternary_task){.beats = (const tri_beat *)matrix,
                            .rows = p->rows,
                            .cols = p->cols,
                            .group = p->group,
                            .scales = (const uint16_t *)(matrix + weight_bytes(p) - scale_bytes(p)),
                            .arranged = p->arranged,
                            .tokens = p->count,
                            .sums = p->outputs,
                            .values = p->outputs,
                            .out_stride = p->rows,
                            .scratch = p->scratch});
    return work_done(p);
}

static double screen(const tri_kernels *set, void *context) {
    const timed *p = context;
    set->screen(&(tri_screen_task){weights(weight_bytes(p), p->from_memory), p->bits, p->cols, NULL,
                                   p->rows, p->inputs, p->count, p->outputs, p->rows});
    return work_done(p);
}

static double dense(const tri_kernels *set, void *context) {
    const timed *p = context;
    const tri_dense matrix = {weights(weight_bytes(p), p->from_memory),
                              p->bits == 32 ? TRI_F32 : TRI_BF16, p->rows, p->cols};
    set->dense(&(tri_dense_task){matrix, NULL, p->rows, p->inputs, p->count, p->outputs, p->rows});
    return work_done(p);
}

static double stream(const tri_kernels *set, void *context) {
    const timed *p = context;
    set->stream(weights(weight_bytes(p), p->from_memory), weight_bytes(p));
    return work_done(p);
}

static void time_shape(const char *kind, work_fn *work, timed p) {
    const size_t rows = p.rows, cols = p.cols, count = p.count;
    char name[64];
    snprintf(name, sizeof name, "%s %zux%zu by %zu, %s", kind, rows, cols, count,
             p.from_memory ? "memory" : "cache");
    begin_case("%s", name);
    p.inputs = guarded(count * cols, sizeof(float));
    p.arranged = guarded(count + TRI_MAX_TOKEN_TILE, tri_arranged_bytes(cols));
    p.outputs = guarded(count * rows, sizeof(float));
    p.scratch = guarded(1, TRI_TERNARY_SCRATCH);
    draw_floats(p.inputs, TRI_F32, count * cols, 1);
    measure(name, count == 1 ? "GB/s" : "G mac/s", work, &p);
}

static void time_product(const char *kind, work_fn *work, unsigned bits, size_t rows, size_t cols,
                         size_t count, bool from_memory) {
    time_shape(kind, work, (timed){rows, cols, count, from_memory, .bits = bits});
}

// Bonsai-2-2B's widths. The rows are those of the pieces that two threads take.
static void time_group_scales(size_t group) {
    enum { NARROW = 2048, WIDE = 6144 };
    static const size_t batches[] = {1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 128};
    const char *kind = group == 128 ? "group128" : "group64";
    time_shape(kind, ternary, (timed){256, NARROW, 1, false, 2, .group = group});
    time_shape(kind, ternary, (timed){128, NARROW, 1, true, 2, .group = group});
    for (size_t i = 0; i < TRI_COUNT(batches); i++)
        time_shape(kind, ternary, (timed){1024, NARROW, batches[i], true, 2, .group = group});
    time_shape(kind, ternary, (timed){512, WIDE, 1, true, 2, .group = group});
    time_shape(kind, ternary, (timed){512, WIDE, 4, true, 2, .group = group});
    time_shape(kind, ternary, (timed){512, WIDE, 128, true, 2, .group = group});
}

// ---- Attention: tokens of four query heads, or one token of six, over a run of spans ----

enum { TIMED_SPANS = 8 };

typedef struct attention_work {
    tri_attention_task task;
    bool from_memory;
} attention_work;

static double attention(const tri_kernels *set, void *context) {
    const attention_work *work = context;
    tri_attention_task task = work->task;
    const size_t bytes = tri_span_layout_of(task.type, task.dim).end;
    const uint8_t *spans[TIMED_SPANS];
    for (size_t i = 0; i < TIMED_SPANS; i++) spans[i] = weights(bytes, work->from_memory);
    task.spans = spans;
    task.upcoming = spans[TIMED_SPANS - 1] + bytes;
    set->attend(&task);
    return (double)(2 * task.dim * task.query_count * TIMED_SPANS * TRI_SPAN);
}

static void time_attention(tri_kv_type type, size_t dim, size_t count, bool from_memory) {
    char name[64];
    snprintf(name, sizeof name, "attention %s %zu by %zu, %s", type == TRI_KV_Q8 ? "q8" : "f16",
             dim, count, from_memory ? "memory" : "cache");
    begin_case("%s", name);
    float *vectors = guarded(count * dim, sizeof *vectors);
    draw_floats(vectors, TRI_F32, count * dim, 0.01F);
    tri_query queries[TRI_MAX_QUERIES];
    for (size_t q = 0; q < count; q++)
        queries[q] = (tri_query){vectors + q * dim, count > 6 ? TRI_SPAN - q / 4 : TRI_SPAN};
    attention_work work = {{.queries = queries,
                            .query_count = count,
                            .span_count = TIMED_SPANS,
                            .type = type,
                            .dim = dim,
                            .scale = 0.01F,
                            .mixtures = guarded(count, tri_mixture_bytes(dim)),
                            .scratch = guarded(1, tri_attention_scratch_bytes(dim))},
                           from_memory};
    measure(name, "G mac/s", attention, &work);
}

// 2B4T's heads, and Bonsai's.
static void time_attention_shapes(void) {
    for (size_t dim = 128; dim <= 256; dim *= 2)
        for (tri_kv_type type = TRI_KV_F16; type <= TRI_KV_Q8; type++) {
            time_attention(type, dim, 4, false);
            time_attention(type, dim, 4, true);
            time_attention(type, dim, 6, true);
            time_attention(type, dim, TRI_MAX_QUERIES, true);
        }
}

// ---- The delta rule: a task for each of many states, as in a layer ----

enum { KEY_DIM = 128, STATE_FLOATS = KEY_DIM * TRI_DELTA_COLUMNS, TOKEN_FLOATS = 6144 };

typedef struct delta_work {
    float *states;
    size_t state_count, next;
    tri_delta_token *tokens;
    size_t token_count;
} delta_work;

// One token is bound by the state's bytes, and several by four operations on each of its
// numbers.
static double delta(const tri_kernels *set, void *context) {
    delta_work *work = context;
    float *state = work->states + work->next * STATE_FLOATS;
    work->next = (work->next + 1) % work->state_count;
    const float *upcoming = work->state_count > 1 ? work->states + work->next * STATE_FLOATS : NULL;
    set->delta(&(tri_delta_task){state, state, KEY_DIM, work->tokens, work->token_count, upcoming});
    return (double)(4 * STATE_FLOATS * work->token_count);
}

static void time_delta(size_t token_count, bool from_memory) {
    char name[64];
    snprintf(name, sizeof name, "delta by %zu, %s", token_count, from_memory ? "memory" : "cache");
    if (!strstr(name, only)) return;
    begin_case("%s", name);
    const size_t bytes = from_memory ? FAR_BYTES : STATE_FLOATS * sizeof(float);
    delta_work work = {tri_alloc_aligned(bytes, 1), bytes / sizeof(float) / STATE_FLOATS, 0,
                       guarded(token_count, sizeof(tri_delta_token)), token_count};
    assert_non_null(work.states);
    memset(work.states, 0, bytes);
    float *row = guarded(token_count * TOKEN_FLOATS, sizeof *row);
    draw_floats(row, TRI_F32, token_count * TOKEN_FLOATS, 0.1F);
    for (size_t t = 0; t < token_count; t++, row += TOKEN_FLOATS)
        work.tokens[t] = (tri_delta_token){row, row + 2048, row + 4096, 0.9F, 0.5F, row + 5120};
    measure(name, token_count == 1 ? "GB/s" : "G mac/s", delta, &work);
    tri_free_aligned(work.states);
}

// Bonsai's shapes: the DeltaNet layers.
static void time_hybrid_layers(void) {
    time_delta(1, false);
    time_delta(1, true);
    time_delta(4, true);
    time_delta(256, true);
    static const size_t batches[] = {1, 2, 3, 4, 256};
    for (size_t i = 0; i < TRI_COUNT(batches); i++) {
        time_product("dense", dense, 16, 16, 2048, batches[i], true);
        time_product("dense f32", dense, 32, 48, 5120, batches[i], true);
    }
}

// ---- Rows ----

typedef struct row_work {
    const row_operation *operation;
    row_inputs inputs;
    void *out;
} row_work;

static double row(const tri_kernels *set, void *context) {
    const row_work *work = context;
    work->operation->run(set, &work->inputs, work->out);
    return HIDDEN;
}

static double arrange(const tri_kernels *set, void *context) {
    const row_work *work = context;
    tri_ternary_kernel_for(set, 0, 1)->arrange(&(tri_arrange_task){
        (const int8_t *)work->inputs.x, .tokens = 1, .cols = HIDDEN, .arranged = work->out});
    return HIDDEN;
}

static void time_rows(void) {
    begin_case("rows");
    row_work work = {.inputs = draw_row_inputs(HIDDEN, 3, 5000, true)};
    work.out = guarded(HIDDEN, sizeof(float));
    measure("arrange", "G val/s", arrange, &work);
    for (size_t i = 0; (work.operation = row_operation_at(i)); i++)
        measure(work.operation->name, "G val/s", row, &work);
}

void time_all_sets(const char *filter) {
    only = filter;
    fill_far_memory();
    printf("%-45s", "");
    for (size_t i = 0; set_at(i); i++) printf(" %10s", set_at(i)->name);
    putchar('\n');

    static const size_t batches[] = {2, 3, 4, 5, 6, 7, 8, 12, 16, 128};
    for (size_t far = 0; far < 2; far++) {
        time_product("stream", stream, 8, 64, HIDDEN, 1, far);
        time_product("ternary", ternary, 2, 192, HIDDEN, 1, far);
        time_product("ternary", ternary, 2, 96, FFN, 1, far);
        time_product("screen4", screen, 4, 128, HIDDEN, 1, far);
        time_product("screen5", screen, 5, 128, HIDDEN, 1, far);
        time_product("dense", dense, 16, 48, HIDDEN, 1, far);
    }
    for (size_t i = 0; i < TRI_COUNT(batches); i++)
        time_product("ternary", ternary, 2, 192, HIDDEN, batches[i], true);
    for (size_t tokens = 16; tokens <= 128; tokens *= 2)
        time_product("ternary", ternary, 2, 1280, HIDDEN, tokens, true);
    time_product("ternary", ternary, 2, 1280, FFN, 128, true);
    time_group_scales(128);
    time_group_scales(64);
    time_product("screen4", screen, 4, 128, HIDDEN, 4, true);
    time_product("dense", dense, 16, 48, HIDDEN, 16, true);
    time_attention_shapes();
    time_hybrid_layers();
    time_rows();
    if (strstr("barrier", only)) time_barriers();
    tri_free_aligned(far_memory);
}
