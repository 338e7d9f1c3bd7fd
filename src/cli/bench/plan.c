#include "cli/bench/plan.h"

#include <string.h>

#include "base/random.h"
#include "model/model.h"

static const char *const SUITE[BENCH_SUITE] = {
    "The old lighthouse keeper had not spoken to anyone in three weeks when the small boat came in",
    "Photosynthesis is the process by which green plants use the energy of sunlight to turn water "
    "and air into",
    "def merge_sorted(left, right):\n    \"\"\"Returns one sorted list that holds the items of "
    "both",
    "Question: A train travels 180 kilometres in two hours and a half. What is its average speed?"};

void bench_varied_tokens(const tritium_model *model, uint64_t stream, tritium_token *tokens,
                         size_t count) {
    uint64_t state = tri_mix64(stream);
    for (size_t i = 0; i < count; i++)
        tokens[i] = (tritium_token)(tri_random_next(&state) % model->config.vocab);
}

tritium_status bench_short_prompt(const tritium_model *model, size_t index,
                                  tritium_token tokens[BENCH_SHORT_PROMPT], tritium_error *error) {
    bench_varied_tokens(model, ~(uint64_t)index, tokens, BENCH_SHORT_PROMPT);
    if (index >= BENCH_SUITE || !model->tokenizer) return TRITIUM_OK;
    tritium_token *text;
    size_t count;
    TRI_TRY(tritium_tokenize(model->tokenizer, SUITE[index], strlen(SUITE[index]), TRITIUM_ADD_BOS,
                             &text, &count, error));
    memcpy(tokens, text, tri_min(count, BENCH_SHORT_PROMPT) * sizeof *text);
    tritium_free(text);
    return TRITIUM_OK;
}
