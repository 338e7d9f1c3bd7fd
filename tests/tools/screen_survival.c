// Chooses a token from each of many hidden states, with the screen and without, and prints how much
// of the head that took. Fails if the two ever differ.
#include <stdio.h>
#include <stdlib.h>

#include "os/mapping.h"
#include "support/check.h"
#include "support/head_rig.h"

static const struct sampling {
    const char *name;
    float temperature;
    uint32_t top_k;
    float top_p, min_p;
} SAMPLINGS[] = {{"greedy", 0, 0, 1, 0},
                 {"T 0.6, top-k 50, top-p 0.9", 0.6F, 50, 0.9F, 0},
                 {"T 1, top-k 50", 1, 50, 1, 0},
                 {"T 1, min-p 0.05", 1, 0, 1, 0.05F},
                 {"T 1", 1, 0, 1, 0},
                 {"T 1, top-p 0.9", 1, 0, 0.9F, 0}};

static tritium_token choose(head_rig *rig, const float *hidden, bool in_full,
                            const tritium_generation_options *options) {
    tri_chooser *chooser = rig->chooser;
    tritium_token token;
    assert_ok(tri_logits_load(&chooser->logits, hidden, 1, in_full, &test_error));
    assert_ok(tri_choose(chooser, 0, options, &(tri_history){0}, NULL, &token, &test_error));
    return token;
}

static void measure(head_rig *rig, const float *states, size_t count, const struct sampling *how) {
    tritium_generation_options options = plain_sampling();
    options.temperature = how->temperature;
    options.top_k = how->top_k;
    options.top_p = how->top_p;
    options.min_p = how->min_p;
    const tri_head_counts *counts = &rig->chooser->logits.counts;
    tri_head_counts total = {0};
    for (size_t i = 0; i < count; i++) {
        const float *hidden = states + i * rig->config.hidden;
        options.seed = i;
        const tritium_token token = choose(rig, hidden, false, &options);
        total.rows_refined += counts->rows_refined;
        total.rows_exact += counts->rows_exact;
        assert_int_equal(token, choose(rig, hidden, true, &options));
    }
    const double rows = (double)(count * rig->config.vocab);
    printf("%-28s %7.3f %% %7.3f %%\n", how->name, 100 * (double)total.rows_refined / rows,
           100 * (double)total.rows_exact / rows);
}

int main(int argc, char **argv) {
    const size_t width = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
    if (width == 0) {
        fputs("usage: screen_survival HEAD.bf16 STATES.f32 WIDTH\n", stderr);
        return 2;
    }
    tri_mapping head;
    tri_mapping states;
    assert_ok(tri_mapping_open(argv[1], &head, &test_error));
    assert_ok(tri_mapping_open(argv[2], &states, &test_error));
    head_rig rig;
    head_rig_open(&rig, (tri_dense){head.data, TRI_BF16, head.size / 2 / width, width}, 0);

    const size_t count = states.size / sizeof(float) / width;
    printf("%zu x %zu, %zu states\n%-28s %9s %9s\n", rig.config.vocab, width, count, "", "refined",
           "exact");
    for (size_t i = 0; i < TRI_COUNT(SAMPLINGS); i++)
        measure(&rig, (const void *)states.data, count, &SAMPLINGS[i]);
    head_rig_close(&rig);
    tri_mapping_close(&head);
    tri_mapping_close(&states);
    return 0;
}
