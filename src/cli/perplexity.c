// tritium perplexity
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/frame/diagnostic.h"
#include "cli/frame/output.h"
#include "cli/frame/progress.h"
#include "cli/frame/prompt.h"
#include "model/engine.h"
#include "text/tokenizer/tokenizer.h"

typedef struct perplexity_arguments {
    cli_engine_flags engine;
    cli_prompt_flags prompt;
    bool json;
} perplexity_arguments;

typedef struct score {
    tritium_engine *engine;
    const tritium_token *targets; // every token of the text but its first
    size_t target_count, scored, windows;
    double loss;          // summed over the scored targets, in nats
    const float *logits;  // of the current batch
    double *batch_losses; // [engine->batch]
    cli_progress progress;
} score;

static void score_row(void *context, size_t row, size_t worker) {
    (void)worker;
    const score *s = context;
    const size_t vocab = s->engine->config->vocab;
    const float *logits = s->logits + row * vocab;
    float peak = logits[0];
    for (size_t i = 1; i < vocab; i++) peak = logits[i] > peak ? logits[i] : peak;
    double mass = 0;
    for (size_t i = 0; i < vocab; i++) mass += tri_exp((double)logits[i] - peak);
    s->batch_losses[row] = tri_log(mass) + peak - logits[s->targets[s->scored + row]];
}

static tritium_status score_batch(void *context, size_t first, size_t count, const float *logits,
                                  tritium_error *error) {
    (void)first;
    score *s = context;
    s->logits = logits;
    tri_pool_run(s->engine->pool, count, score_row, s);
    for (size_t row = 0; row < count; row++) s->loss += s->batch_losses[row];
    s->scored += count;
    return cli_progress_step(&s->progress, "scoring", s->scored, s->target_count, error);
}

// A window is one token that is not scored, and as many targets as fill the context. That token is
// BOS if the text begins with it, and otherwise the last target of the window before.
static tritium_status score_windows(score *s, const tritium_token *text, bool begins_with_bos,
                                    tritium_error *error) {
    const size_t most = tri_min(s->engine->context_length - 1, s->target_count);
    tritium_token *window = tri_alloc(most, sizeof *window);
    s->batch_losses = tri_alloc(s->engine->batch, sizeof *s->batch_losses);
    tritium_status status =
        window && s->batch_losses ? TRITIUM_OK : TRI_NO_MEMORY(error, "a window of the text");
    for (; status == TRITIUM_OK && s->scored < s->target_count; s->windows++) {
        const size_t count = tri_min(most, s->target_count - s->scored);
        memcpy(window, text + s->scored, count * sizeof *window);
        if (begins_with_bos) window[0] = text[0];
        status = cli_scan_logits(s->engine, window, count, score_batch, s, error);
    }
    free(s->batch_losses);
    free(window);
    return status;
}

static tritium_status measure(const cli_session *session, const cli_prompt *text, bool json,
                              tritium_error *error) {
    TRI_TRY(tritium_model_check_generates(session->model, error));
    if (text->count < 2)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "the text is too short: there is no token to score after the first");
    if (session->engine->context_length < 2)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "a window needs a context of 2 tokens or more");
    const bool begins_with_bos =
        session->tokenizer && text->tokens[0] == tri_tokenizer_bos(session->tokenizer);
    score s = {
        .engine = session->engine, .targets = text->tokens + 1, .target_count = text->count - 1};
    cli_progress_begin(&s.progress, "tokens");
    const tritium_status status = score_windows(&s, text->tokens, begins_with_bos, error);
    cli_progress_end(&s.progress);
    TRI_TRY(status);

    const double loss = s.loss / (double)s.scored, perplexity = tri_exp(loss);
    if (json)
        return cli_emit_json(json_pack("{so sI sf sI}", "perplexity", cli_json_number(perplexity),
                                       "tokens", (json_int_t)s.scored, "loss", loss, "windows",
                                       (json_int_t)s.windows),
                             error);
    printf("perplexity %.4f over %zu tokens, in %zu window%s of at most %zu\n", perplexity,
           s.scored, s.windows, s.windows == 1 ? "" : "s", session->engine->context_length);
    return TRITIUM_OK;
}

static tritium_status perplexity(const void *data, tritium_error *error) {
    const perplexity_arguments *arguments = data;
    cli_session session;
    cli_prompt text = {0};
    tritium_status status = cli_session_open(&session, &arguments->engine, error);
    if (status == TRITIUM_OK)
        status = cli_prompt_read(&arguments->prompt, &session, NULL, &text, error);
    if (status == TRITIUM_OK) status = measure(&session, &text, arguments->json, error);
    free(text.tokens);
    cli_session_close(&session);
    return status;
}

static const char *misuse(const void *data) {
    return cli_prompt_misuse(&((const perplexity_arguments *)data)->prompt);
}

#define FIELD(name) offsetof(perplexity_arguments, name)

static const cli_option OPTIONS[] = {CLI_JSON_OPTION(FIELD(json)), {0}};

const cli_command cli_perplexity_command = {
    .name = "perplexity",
    .summary = "measure how well a model predicts a text",
    .description =
        "Scores every token but the first, once. A text longer than the context (-c) is cut "
        "into windows, each of which begins with BOS again, if the text does.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium perplexity model.trit -f wiki.txt -c 512"},
    .operand = "MODEL",
    .operand_offset = FIELD(engine.model),
    .groups = {{"Options", OPTIONS, 0},
               {"Text", cli_prompt_options, FIELD(prompt)},
               {"Engine", cli_engine_options, FIELD(engine)}},
    .arguments_size = sizeof(perplexity_arguments),
    .hidden_options = CLI_REPLY_ENGINE_OPTIONS,
    .misuse = misuse,
    .run = perplexity,
    .unread_input_advice = CLI_ONE_SOURCE_ADVICE};
