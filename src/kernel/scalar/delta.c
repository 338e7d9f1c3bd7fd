#include "kernel/scalar/scalar.h"

static void advance_column(const tri_delta_token *token, size_t key_dim, size_t column,
                           const float *before, float *after) {
    float recalled = 0;
    for (size_t i = 0; i < key_dim; i++)
        recalled = fmaf(before[i * TRI_DELTA_COLUMNS + column], token->k[i], recalled);
    const float change = token->beta * (token->v[column] - token->decay * recalled);

    float out = 0;
    for (size_t i = 0; i < key_dim; i++) {
        const size_t at = i * TRI_DELTA_COLUMNS + column;
        after[at] = fmaf(token->k[i], change, token->decay * before[at]);
        out = fmaf(after[at], token->q[i], out);
    }
    token->out[column] = out;
}

void tri_scalar_delta(const tri_delta_task *task) {
    for (size_t t = 0; t < task->token_count; t++)
        for (size_t column = 0; column < TRI_DELTA_COLUMNS; column++)
            advance_column(&task->tokens[t], task->key_dim, column,
                           t == 0 ? task->before : task->after, task->after);
}
