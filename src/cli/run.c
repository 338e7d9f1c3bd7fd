// tritium run
#include <stdlib.h>

#include "base/buffer.h"
#include "cli/commands.h"
#include "cli/frame/output.h"
#include "cli/frame/prompt.h"
#include "cli/frame/prompt_cache.h"
#include "cli/frame/reply.h"
#include "os/clock.h"
#include "os/terminal.h"

typedef struct run_arguments {
    cli_engine_flags engine;
    cli_prompt_flags prompt;
    cli_template_flags conversation;
    cli_sampling_flags sampling;
    cli_prompt_cache prompt_cache;
    bool chat, raw, json, quiet, no_wrap;
} run_arguments;

typedef struct run_reply {
    cli_reply text;
    tri_buffer tokens;
    double prompt_seconds; // until the first token
    double reply_seconds;  // from the first token to the last
    tritium_generation_report report;
} run_reply;

static bool asks_for_chat(const run_arguments *arguments) {
    return arguments->chat || arguments->conversation.system ||
           arguments->conversation.template_name || arguments->conversation.think ||
           arguments->sampling.think_budget.given;
}

static bool asks_for_raw(const run_arguments *arguments) {
    const cli_prompt_flags *prompt = &arguments->prompt;
    return arguments->raw || prompt->ids || prompt->no_bos || prompt->special;
}

// A question is a message, unless the model has no template to put it in.
static bool decide_on_chat(const run_arguments *arguments, const tritium_tokenizer *tokenizer) {
    if (asks_for_chat(arguments)) return true;
    if (!arguments->prompt.question.count || asks_for_raw(arguments) || !tokenizer) return false;
    tri_span source;
    if (tri_chat_template_source(tokenizer, NULL, &source, NULL) == TRITIUM_OK) return true;
    cli_note("[The model has no chat template, so it continues the text.]");
    return false;
}

// Up to the reply's first token.
static tritium_status prefill(tritium_generation *generation, const tritium_sequence *sequence,
                              run_reply *reply, tritium_error *error) {
    const double start = tri_now();
    while (reply->report.finish == TRITIUM_RUNNING && reply->report.reply_tokens == 0)
        TRI_TRY(cli_reply_step(&reply->text, generation, sequence, &reply->report, error));
    reply->prompt_seconds = tri_now() - start;
    return TRITIUM_OK;
}

static tritium_status collect(tritium_generation *generation, run_reply *reply,
                              tritium_error *error) {
    const double start = tri_now();
    for (;;) {
        const tritium_piece *piece;
        TRI_TRY(tritium_generation_next(generation, &piece, error));
        if (!piece) break;
        if (reply->tokens.size) reply->reply_seconds = tri_now() - start;
        tri_buffer_append(&reply->tokens, &piece->token, sizeof piece->token);
        if (reply->tokens.failed) return TRI_NO_MEMORY(error, "the reply");
        TRI_TRY(cli_reply_add(&reply->text, piece, error));
    }
    tritium_generation_describe(generation, &reply->report);
    return TRITIUM_OK;
}

static tritium_status generate(tritium_engine *engine, const cli_prompt *prompt,
                               const cli_prompt_cache *cache,
                               const tritium_generation_options *options, run_reply *reply,
                               tritium_error *error) {
    tritium_sequence *sequence;
    TRI_TRY(tritium_sequence_create(engine, &sequence, error));
    tritium_generation *generation = NULL;
    tritium_status status =
        cli_prompt_cache_load(cache, sequence, prompt->tokens, prompt->count, error);
    if (status == TRITIUM_OK)
        status = tritium_generation_start(sequence, prompt->tokens, prompt->count, options,
                                          &generation, error);
    if (status == TRITIUM_OK) status = prefill(generation, sequence, reply, error);
    if (status == TRITIUM_OK) cli_prompt_cache_save(cache, sequence, prompt->count);
    if (status == TRITIUM_OK) status = collect(generation, reply, error);
    tritium_generation_destroy(generation);
    tritium_sequence_destroy(sequence);
    return status;
}

// Jansson's integers are signed, so the upper half of the seeds is written as a string.
static json_t *seed_json(uint64_t seed) {
    return seed <= INT64_MAX ? json_integer((json_int_t)seed)
                             : json_sprintf("%llu", (unsigned long long)seed);
}

static tritium_engine_statistics statistics_of(const tritium_engine *engine) {
    tritium_engine_statistics statistics = TRITIUM_INIT(tritium_engine_statistics);
    tritium_engine_get_statistics(engine, &statistics);
    return statistics;
}

static json_t *reply_json(const tritium_engine *engine, const cli_prompt *prompt, uint64_t seed,
                          const run_reply *reply) {
    const tritium_generation_report *report = &reply->report;
    json_t *root = json_pack(
        "{so so so ss so}", "prompt_ids", cli_json_tokens(prompt->tokens, prompt->count), "ids",
        cli_json_tokens((const void *)reply->tokens.data,
                        reply->tokens.size / sizeof(tritium_token)),
        "text", cli_json_bytes(reply->text.answer.data, reply->text.answer.size), "finish_reason",
        report->finish == TRITIUM_FINISH_STOP ? "stop" : "length", "seed", seed_json(seed));
    const tri_buffer *reasoning = &reply->text.reasoning;
    root = cli_json_merge(root, json_pack("{so sI sb}", "reasoning",
                                          cli_json_bytes(reasoning->data, reasoning->size),
                                          "reasoning_tokens", (json_int_t)report->reasoning_tokens,
                                          "still_thinking", report->still_thinking));
    const tritium_engine_options choices = cli_engine_in_force(engine);
    root = cli_json_merge(root, cli_engine_json(&choices));
    const tritium_engine_statistics totals = statistics_of(engine);
    root =
        cli_json_merge(root, json_pack("{sI sI}", "fpga_starts", (json_int_t)totals.starts,
                                       "fpga_starved_cycles", (json_int_t)totals.starved_cycles));
    return cli_json_merge(
        root,
        json_pack("{sI sI sI sI sI sf sf}", "cached_tokens", (json_int_t)report->cached_tokens,
                  "head_rows_exact", (json_int_t)report->head_rows_exact, "drafted",
                  (json_int_t)report->drafted, "accepted", (json_int_t)report->accepted,
                  "rtl_cycles", (json_int_t)totals.cycles, "prompt_seconds", reply->prompt_seconds,
                  "reply_seconds", reply->reply_seconds));
}

// Rejected drafts go through the model too, and the reply's last token does not.
static uint64_t tokens_computed(const tritium_generation_report *report) {
    return report->prompt_tokens - report->cached_tokens + report->reply_tokens -
           (report->reply_tokens > 0) + report->drafted - report->accepted;
}

static void print_tokens(tri_buffer *line, const char *label, uint64_t count) {
    tri_buffer_printf(line, "%s %llu token%s", label, (unsigned long long)count,
                      count == 1 ? "" : "s");
}

static void print_cycles(tri_buffer *line, tritium_engine_statistics totals, uint64_t tokens) {
    if (!totals.cycles) return;
    const double cycles = (double)totals.cycles;
    tri_buffer_printf(line, "; %.0f %s cycles, %.0f a token", cycles,
                      totals.starts ? "accelerator" : "simulated", cycles / (double)tokens);
    if (totals.starts)
        tri_buffer_printf(line, ", %.1f %% starved", 100 * (double)totals.starved_cycles / cycles);
}

static void note_totals(const tritium_engine *engine, const tritium_generation_options *options,
                        const run_reply *reply) {
    const tritium_generation_report *report = &reply->report;
    tri_buffer line = {0};
    print_tokens(&line, "prompt", report->prompt_tokens);
    const uint64_t fresh = report->prompt_tokens - report->cached_tokens;
    if (report->cached_tokens) tri_buffer_printf(&line, ", %llu new", (unsigned long long)fresh);
    if (reply->prompt_seconds > 0)
        tri_buffer_printf(&line, ", %.1f/s", (double)fresh / reply->prompt_seconds);
    print_tokens(&line, "; reply", report->reply_tokens);
    if (reply->reply_seconds > 0)
        tri_buffer_printf(&line, ", %.1f/s",
                          (double)(report->reply_tokens - 1) / reply->reply_seconds);
    if (report->drafted)
        tri_buffer_printf(&line, "; %llu of %llu drafts accepted",
                          (unsigned long long)report->accepted,
                          (unsigned long long)report->drafted);
    print_cycles(&line, statistics_of(engine), tokens_computed(report));
    if (options->temperature > 0)
        tri_buffer_printf(&line, "; seed %llu", (unsigned long long)options->seed);
    const tritium_engine_options choices = cli_engine_in_force(engine);
    if (!line.failed)
        cli_note("[%s; %s, %u threads]", line.data, choices.kernel, (unsigned)choices.threads);
    tri_buffer_free(&line);
}

static tritium_status answer(const run_arguments *arguments, tritium_engine *engine,
                             const cli_prompt *prompt, const tritium_generation_options *options,
                             tritium_error *error) {
    const bool is_prose = options->chat && !options->json_schema;
    run_reply reply = {
        .text = {.shown = !arguments->json, .wrapped = is_prose && !arguments->no_wrap},
        .report = TRITIUM_INIT(tritium_generation_report)};
    tritium_status status =
        generate(engine, prompt, &arguments->prompt_cache, options, &reply, error);
    cli_reply_end(&reply.text, &reply.report);
    // Standard output holds the reply exactly, so its last line is ended on the other stream.
    const tri_buffer *text = &reply.text.answer;
    if (!arguments->json && text->size && text->data[text->size - 1] != '\n') cli_end_line();
    if (status == TRITIUM_OK)
        cli_reply_note_cut(&reply.report, options, cli_engine_in_force(engine).context_length);
    if (status == TRITIUM_OK && arguments->json)
        status = cli_emit_json(reply_json(engine, prompt, options->seed, &reply), error);
    else if (status == TRITIUM_OK && !arguments->quiet)
        note_totals(engine, options, &reply);
    cli_reply_free(&reply.text);
    tri_buffer_free(&reply.tokens);
    return status;
}

static const tritium_generation_options *options_for(const run_arguments *arguments,
                                                     const cli_sampling *sampling, bool is_chat) {
    if (!is_chat) return &sampling->completion;
    return cli_sampling_for_chat(sampling, tri_think_means_off(arguments->conversation.think));
}

static tritium_status run(const void *data, tritium_error *error) {
    const run_arguments *arguments = data;
    cli_session session;
    cli_sampling sampling = {0};
    cli_template template = {0};
    const cli_prompt_chat chat = {&arguments->conversation, &template.options};
    cli_prompt prompt = {0};
    tritium_status status = cli_session_open(&session, &arguments->engine, error);
    if (status == TRITIUM_OK) status = tritium_model_check_generates(session.model, error);
    if (status == TRITIUM_OK)
        status = cli_sampling_make(&sampling, &session, &arguments->sampling, error);
    if (status == TRITIUM_OK)
        status = cli_template_open(&template, arguments->conversation.template_name, error);
    cli_sampling_use_template(&sampling, &template);
    const bool is_chat = status == TRITIUM_OK && decide_on_chat(arguments, session.tokenizer);
    if (status == TRITIUM_OK)
        status =
            cli_prompt_read(&arguments->prompt, &session, is_chat ? &chat : NULL, &prompt, error);
    if (status == TRITIUM_OK)
        status = answer(arguments, session.engine, &prompt,
                        options_for(arguments, &sampling, is_chat), error);
    free(prompt.tokens);
    cli_template_close(&template);
    cli_sampling_free(&sampling);
    cli_session_close(&session);
    return status;
}

// With no prompt, in a terminal, `run` starts a chat.
static const char *delegate(const void *data) {
    const run_arguments *arguments = data;
    const bool wants_to_talk = !cli_prompt_is_given(&arguments->prompt) &&
                               !asks_for_raw(arguments) && !arguments->json &&
                               tri_is_terminal(stdin) && tri_is_terminal(stdout);
    return wants_to_talk && cli_chat_command.run ? cli_chat_command.name : NULL;
}

static const char *misuse(const void *data) {
    const run_arguments *arguments = data;
    if (asks_for_chat(arguments) && asks_for_raw(arguments))
        return "--raw, --ids, --no-bos and --special make a raw prompt, and cannot go with --chat, "
               "--system, --template, --think or --think-budget";
    const char *cause = cli_prompt_misuse(&arguments->prompt);
    return cause ? cause : cli_prompt_cache_misuse(&arguments->prompt_cache);
}

#define FIELD(name) offsetof(run_arguments, name)

static const cli_option OPTIONS[] = {
    {"chat", 0, CLI_FLAG, FIELD(chat),
     .help = "answer the text as a user's message; the Chat options and --think-budget imply it"},
    {"raw", 0, CLI_FLAG, FIELD(raw), .help = "continue a QUESTION as plain text, as -p does"},
    CLI_PROMPT_CACHE_OPTIONS(FIELD(prompt_cache)),
    CLI_JSON_OPTION(FIELD(json)),
    {"quiet", 'q', CLI_FLAG, FIELD(quiet), .help = "leave out the closing line of timings"},
    CLI_NO_WRAP_OPTION(FIELD(no_wrap)),
    {0}};

const cli_command cli_run_command = {
    .name = "run",
    .summary = "answer a question, or continue a prompt",
    .description =
        "Writes the model's reply to standard output as it comes, and nothing else. A QUESTION is "
        "a message in the model's chat template; any files and piped text go before it. The text "
        "of -p, -f or a pipe alone is continued as it is, unless --chat is given. With no text at "
        "all, in a terminal, this is `tritium chat`.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium run bitnet \"Why is the sky blue?\"",
                 "git diff | tritium run bonsai-2b \"Write a commit message for this.\"",
                 "tritium run model.trit -p \"The capital of France is\" -n 16 --temp 0",
                 "tritium run model.trit --chat -f review.txt --json-schema verdict.json"},
    .operand = "MODEL",
    .operand_offset = FIELD(engine.model),
    .more_operands_offset = FIELD(prompt.question),
    .more_operands = "QUESTION",
    .groups = {{"Options", OPTIONS, 0},
               {"Prompt", cli_prompt_options, FIELD(prompt)},
               {"Chat", cli_template_options, FIELD(conversation)},
               {"Sampling", cli_sampling_options, FIELD(sampling)},
               {"Engine", cli_engine_options, FIELD(engine)}},
    .arguments_size = sizeof(run_arguments),
    .delegate = delegate,
    .misuse = misuse,
    .run = run,
    .unread_input_advice = "It is joined to a question that is given without -p; "
                           "</dev/null silences this."};
