// Ternary products on AMX. Tokens are the tiles' lines and rows are their lanes, as in the output.
//
// A stretch (some consecutive beats) of 32 rows is expanded to bytes, and multiplied by the tokens
// 32 at a time. The vector unit expands the next stretch between those products, so that the two
// units work at once.
#include "kernel/x86/x86.h"

#include "kernel/x86/tile_layout.h"

enum {
    // In beats. Up to 32 tokens use a weight once, so their stretches stay in the first-level
    // cache. More tokens must store their sums after each stretch, so theirs are long.
    SHORT_STRETCH = 4,
    LONG_STRETCH = 64,
    // The tokens that share an expansion, and the half of a second-level cache for their codes.
    FEWEST_SHARING = 2 * BLOCK_SIDE,
    MOST_SHARING = 8 * BLOCK_SIDE,
    SHARED_CODE_BYTES = 1 << 20
};

typedef struct tile_scratch {
    tile weights[2][LONG_STRETCH][2];              // double-buffered
    tile_block results[MOST_SHARING / BLOCK_SIDE]; // sums, or values with group scales
    tile_block group_sums[2];                      // double-buffered
} tile_scratch;

_Static_assert(sizeof(tile_scratch) <= TRI_TERNARY_SCRATCH, "the scratch holds two stretches");
_Static_assert(SHORT_STRETCH % 2 == 0 && LONG_STRETCH % 2 == 0, "a stretch holds whole groups");
_Static_assert(+TILE_ROWS == +TRI_SCALE_ROWS, "a tile's scales lie together");

// A group of the block that starts at this row and token. Its sums wait for their scales.
typedef struct stored_group {
    const tile_block *sums; // NULL for none
    size_t row, token, group;
} stored_group;

typedef struct tile_pass {
    const tri_ternary_task *task;
    tile_scratch *scratch;
    size_t row_beats, groups, token_bytes;
    size_t row, beat, beats; // the present stretch
    tile (*weights)[2];
    expander next;
    size_t pace, wait; // products for each expanded beat, and until the next one
    stored_group stored;
} tile_pass;

TILE void multiply_beat(tile_pass *pass, size_t token, size_t beat, bool both) {
    const tile *codes = (const tile *)(pass->task->arranged + token * pass->token_bytes);
    add_products(pass->weights[beat], codes + pass->beat + beat, TILE_ROWS * pass->token_bytes,
                 both);
    if (--pass->wait > 0) return;
    pass->wait = pass->pace;
    expand_beat(&pass->next);
}

// ---- One scale ----

static void deliver_sums(const tri_ternary_task *task, size_t row, size_t token,
                         const tile_block *sums) {
    const size_t tokens = tri_min(task->tokens - token, BLOCK_SIDE);
    for (size_t t = 0; t < tokens; t++) {
        int32_t *out = task->sums + (token + t) * task->out_stride;
        for (size_t half = 0, at = row; half < 2 && at < task->rows; half++, at += TILE_ROWS) {
            const bytes *line = &sums->tiles[t / TILE_ROWS][half].lines[t % TILE_ROWS];
            if (task->rows - at >= TILE_ROWS)
                store_bytes(out + at, *line);
            else
                memcpy(out + at, line, (task->rows - at) * sizeof *out);
        }
    }
}

// The sums of a lone block of tokens stay in the registers from one stretch to the next.
TILE void multiply_stretch(tile_pass *pass, size_t token) {
    const bool both = pass->task->tokens - token > TILE_ROWS, lone = pass->pace == 1;
    const bool last = pass->beat + pass->beats == pass->row_beats;
    tile_block *sums = &pass->scratch->results[token / BLOCK_SIDE];
    if (pass->beat == 0)
        zero_sums(both);
    else if (!lone)
        load_sums(sums, both);
    for (size_t beat = 0; beat < pass->beats; beat++) multiply_beat(pass, token, beat, both);
    if (last || !lone) store_sums(sums, both);
    if (last) deliver_sums(pass->task, pass->row, token, sums);
}

// ---- Group scales ----

// Leaves zeros, with which the next rows start.
static void deliver_values(const tri_ternary_task *task, size_t row, size_t token,
                           tile_block *values) {
    const size_t tokens = tri_min(task->tokens - token, BLOCK_SIDE);
    for (size_t t = 0; t < tokens; t++) {
        float *out = task->values + (token + t) * task->out_stride;
        for (size_t half = 0, at = row; half < 2 && at < task->rows; half++, at += TILE_ROWS) {
            float *y = (float *)&values->tiles[t / TILE_ROWS][half].lines[t % TILE_ROWS];
            if (task->rows - at < TILE_ROWS) {
                for (size_t i = 0; at + i < task->rows; i++)
                    out[at + i] = task->add ? out[at + i] + y[i] : y[i];
            } else if (task->add) {
                store(out + at, load(out + at) + load(y));
            } else {
                store(out + at, load(y));
            }
            store(y, splat(0));
        }
    }
}

TILE void join_stored_group(const tile_pass *pass) {
    const tri_ternary_task *task = pass->task;
    const stored_group at = pass->stored;
    floats weight_scales[2];
    UNROLLED (size_t half = 0; half < 2; half++) {
        const size_t row = at.row + half * TILE_ROWS;
        const uint16_t *f16 =
            task->scales + tri_scale_index(pass->groups, row < task->rows ? row : 0, at.group);
        prefetch_far((uintptr_t)f16 + BLOCK_SIDE * pass->groups * sizeof *f16);
        weight_scales[half] = load_f16(f16);
    }

    tile_block *values = &pass->scratch->results[at.token / BLOCK_SIDE];
    for (size_t i = 0, token = at.token; i < 2 && token < task->tokens; i++, token += TILE_ROWS) {
        const float *code_scales =
            tile_code_scales(task->arranged + token * pass->token_bytes, task->cols) +
            at.group * TILE_ROWS;
        const size_t tokens = tri_min(task->tokens - token, TILE_ROWS);
        for (size_t t = 0; t < tokens; t++) {
            const floats code_scale = splat(code_scales[t]);
            UNROLLED (size_t half = 0; half < 2; half++) {
                float *y = (float *)&values->tiles[i][half].lines[t];
                const floats sums = _mm512_cvtepi32_ps(at.sums->tiles[i][half].lines[t]);
                store(y, fused(sums, code_scale * weight_scales[half], load(y)));
            }
        }
    }
    if (at.group + 1 == pass->groups) deliver_values(task, at.row, at.token, values);
}

// A group is joined while the tiles multiply the next, so neither waits for the other.
TILE void multiply_grouped_stretch(tile_pass *pass, size_t token) {
    const bool both = pass->task->tokens - token > TILE_ROWS;
    const bool two_beats = pass->task->group > TRI_BEAT_COLS;
    size_t group = two_beats ? pass->beat / 2 : pass->beat;
    for (size_t beat = 0; beat < pass->beats; group++) {
        zero_sums(both);
        multiply_beat(pass, token, beat++, both);
        if (two_beats) multiply_beat(pass, token, beat++, both);
        if (pass->stored.sums) join_stored_group(pass);
        tile_block *sums = pass->scratch->group_sums;
        if (sums == pass->stored.sums) sums++;
        store_sums(sums, both);
        pass->stored = (stored_group){sums, pass->row, token, group};
    }
}

// ---- Both ----

// For at most MOST_SHARING tokens.
TILE void multiply_sharing(const tri_ternary_task *task, bool grouped) {
    const size_t row_beats = tri_row_beats(task->cols);
    const size_t blocks = tri_ceil_div(task->tokens, BLOCK_SIDE);
    const size_t stretch = blocks == 1 ? SHORT_STRETCH : LONG_STRETCH;
    tile_scratch *scratch = task->scratch;
    tile_pass pass = {.task = task,
                      .scratch = scratch,
                      .row_beats = row_beats,
                      .groups = tri_row_groups(task->cols, task->group),
                      .token_bytes = tri_arranged_bytes(task->cols),
                      .next = {.beats = task->beats, .rows = task->rows, .row_beats = row_beats},
                      .pace = blocks,
                      .wait = blocks};
    if (grouped) memset(scratch->results, 0, blocks * sizeof *scratch->results);
    configure_tiles(task->tokens);

    size_t turn = 0;
    begin_stretch(&pass.next, scratch->weights[turn], stretch);
    for (pass.row = 0; pass.row < task->rows; pass.row += BLOCK_SIDE) {
        for (pass.beat = 0; pass.beat < row_beats; pass.beat += stretch) {
            while (pass.next.out != pass.next.end) expand_beat(&pass.next);
            pass.beats = tri_min(stretch, row_beats - pass.beat);
            pass.weights = scratch->weights[turn];
            turn = 1 - turn;
            begin_stretch(&pass.next, scratch->weights[turn], stretch);
            for (size_t token = 0; token < task->tokens; token += BLOCK_SIDE) {
                if (grouped)
                    multiply_grouped_stretch(&pass, token);
                else
                    multiply_stretch(&pass, token);
            }
        }
    }
    if (pass.stored.sums) join_stored_group(&pass);
}

static void multiply(const tri_ternary_task *task) {
    const size_t fitting = SHARED_CODE_BYTES / task->cols / BLOCK_SIDE * BLOCK_SIDE;
    const size_t sharing = tri_min(tri_max(fitting, FEWEST_SHARING), MOST_SHARING);
    tile_config callers = {0};
    save_config(&callers);
    for (size_t token = 0; token < task->tokens; token += sharing) {
        const tri_ternary_task part =
            tri_ternary_part(task, 0, task->rows, token, tri_min(task->tokens - token, sharing));
        if (task->group)
            multiply_sharing(&part, true);
        else
            multiply_sharing(&part, false);
    }
    restore_config(&callers);
}

const tri_ternary_kernel tri_amx_products = {arrange_tiles, multiply, .row_tile = BLOCK_SIDE,
                                             .token_tile = TILE_ROWS};
