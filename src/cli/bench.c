// tritium bench
#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "cli/bench/measure.h"
#include "cli/bench/result.h"
#include "cli/commands.h"
#include "cli/frame/output.h"
#include "model/model.h"
#include "os/cpu.h"

typedef struct bench_arguments {
    cli_engine_flags engine;
    cli_sampling_flags sampling;
    cli_integers threads;
    cli_integer prompt_tokens, reply_tokens, depth, prompts, runs, starts, roofline, draft, clients;
    bool sampled, own_tokens, json;
} bench_arguments;

static bool is_sampled(const bench_arguments *arguments) {
    const cli_sampling_flags *flags = &arguments->sampling;
    return arguments->sampled || flags->temperature.given || flags->top_k.given ||
           flags->top_p.given || flags->min_p.given;
}

static tritium_status make_plan(const bench_arguments *arguments, const cli_session *session,
                                bench_plan *plan, tritium_error *error) {
    cli_sampling sampling; // with no schema, it owns nothing
    TRI_TRY(cli_sampling_make(&sampling, session, &arguments->sampling, error));
    if (!is_sampled(arguments)) sampling.completion.temperature = 0;
    sampling.completion.seed = arguments->sampling.seed.value;
    *plan = (bench_plan){.depth = arguments->depth.value,
                         .prompt_tokens = cli_integer_or(arguments->prompt_tokens, 128),
                         .reply_tokens = cli_integer_or(arguments->reply_tokens, 32),
                         .prompts = cli_integer_or(arguments->prompts, BENCH_SUITE),
                         .runs = cli_integer_or(arguments->runs, 3),
                         .starts = cli_integer_or(arguments->starts, 3),
                         .roofline_passes = cli_integer_or(arguments->roofline, 5),
                         .draft = arguments->draft.value,
                         .clients = arguments->clients.value,
                         .own_tokens = arguments->own_tokens,
                         .sampling = sampling.completion};
    return TRITIUM_OK;
}

// Each test ends by choosing a token, which needs a position in the context too.
static tritium_status check_context(const bench_plan *plan, size_t context, tritium_error *error) {
    const size_t reply = plan->reply_tokens ? BENCH_SHORT_PROMPT + plan->reply_tokens : 0;
    const size_t needed = tri_max(plan->depth + tri_max(plan->prompt_tokens, reply),
                                  plan->starts ? BENCH_SHORT_PROMPT : 0) +
                          1;
    if (needed <= context) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_CONTEXT_FULL,
                    "this benchmark needs %zu tokens of context, but there are %zu; lower --depth, "
                    "--prompt-tokens or -n",
                    needed, context);
}

static bool is_synthetic(const tritium_model *model) {
    json_t *config;
    if (tri_json_parse(model->file.config, model->file.config_size, "the config", &config, NULL) !=
        TRITIUM_OK)
        return false;
    const bool synthetic = json_is_true(tri_json_member(config, "synthetic"));
    json_decref(config);
    return synthetic;
}

// The model is closed again: while it is mapped twice, its pages count twice as resident.
static tritium_status prepare(const bench_arguments *arguments, bench_plan *plan,
                              bench_report *report, tritium_error *error) {
    cli_session session;
    tritium_status status = cli_session_open(&session, &arguments->engine, error);
    if (status == TRITIUM_OK) status = make_plan(arguments, &session, plan, error);
    if (status == TRITIUM_OK) status = check_context(plan, session.engine->context_length, error);
    if (status == TRITIUM_OK) status = bench_warm_page_cache(session.path, error);
    if (status == TRITIUM_OK) {
        report->synthetic = is_synthetic(session.model);
        report->vocab = session.model->config.vocab;
    }
    cli_session_close(&session);
    return status;
}

static tritium_status bench(const void *data, tritium_error *error) {
    const bench_arguments *arguments = data;
    bench_plan plan;
    bench_report report = {.model = arguments->engine.model,
                           .plan = &plan,
                           .result_count = tri_max(arguments->threads.count, 1)};
    TRI_TRY(prepare(arguments, &plan, &report, error));
    tri_cpu_name(report.cpu, sizeof report.cpu);
    tri_energy energy;
    tri_energy_open(&energy, "");
    report.energy_source = energy.count ? energy.source : NULL;

    bench_result *results = tri_alloc(report.result_count, sizeof *results);
    if (!results) return TRI_NO_MEMORY(error, "the results");
    report.results = results;
    const bench_rounds rounds = {.flags = &arguments->engine,
                                 .threads = arguments->threads.values,
                                 .count = report.result_count,
                                 .plan = &plan,
                                 .energy = &energy,
                                 .quiet = arguments->json};
    tritium_status status = bench_measure(&rounds, results, error);
    if (status == TRITIUM_OK && arguments->json)
        status = cli_emit_json(bench_report_json(&report), error);
    else if (status == TRITIUM_OK)
        bench_print_table(&report);
    free(results);
    return status;
}

static const char *misuse(const void *data) {
    const bench_arguments *arguments = data;
    if (cli_integer_or(arguments->reply_tokens, 1) == 0 &&
        (arguments->draft.value || arguments->clients.value))
        return "--draft and --clients time replies, which -n 0 leaves out";
    if (arguments->engine.draft_model)
        return "bench forces its drafts; time a --draft-model with `tritium run` and real text";
    return NULL;
}

#define FIELD(name) offsetof(bench_arguments, name)

static const cli_option OPTIONS[] = {
    {"threads", 't', CLI_INTEGERS, FIELD(threads), "N,N...",
     .help = "thread counts to compare (default: the physical cores that this process may use)",
     .min = 1, .max = TRI_MAX_THREADS},
    {"depth", 'd', CLI_INTEGER, FIELD(depth), "N",
     .help = "tokens already in the context of every prompt and reply (default: 0)"},
    {"runs", 'r', CLI_INTEGER, FIELD(runs), "N", .help = "runs of each test (default: 3)", .min = 1,
     .max = BENCH_MAX_SAMPLES},
    {"prompts", 0, CLI_INTEGER, FIELD(prompts), "N",
     .help = "how many of the four short prompts a run replies to (default: 4)", .min = 1,
     .max = BENCH_SUITE},
    {"own-tokens", 0, CLI_FLAG, FIELD(own_tokens),
     .help = "feed the model its own choices, not varied tokens; right for trained weights"},
    CLI_JSON_OPTION(FIELD(json)),
    {0}};

static const cli_option TESTS[] = {
    {"prompt-tokens", 'p', CLI_INTEGER, FIELD(prompt_tokens), "N",
     .help = "time a prompt of this length (default: 128)"},
    {"predict", 'n', CLI_INTEGER, FIELD(reply_tokens), "N",
     .help = "time the decoding of this many tokens (default: 32)"},
    {"starts", 0, CLI_INTEGER, FIELD(starts), "N",
     .help = "times to open the model and reach a first token (default: 3)",
     .max = BENCH_MAX_SAMPLES},
    {"roofline", 0, CLI_INTEGER, FIELD(roofline), "N",
     .help = "passes that only read the weights; the best counts (default: 5)",
     .max = BENCH_MAX_SAMPLES},
    {"draft", 0, CLI_INTEGER, FIELD(draft), "N",
     .help = "also time drafts of this length, all accepted and all rejected (default: 0)"},
    {"clients", 0, CLI_INTEGER, FIELD(clients), "N",
     .help = "also time this many replies that share each pass (default: 0)",
     .max = BENCH_MAX_CLIENTS},
    {0}};

static const cli_option SAMPLING[] = {
    {"sampled", 0, CLI_FLAG, FIELD(sampled),
     .help = "sample with the model's defaults, not greedily; the next four imply it"},
    {"temp", 0, CLI_REAL, FIELD(sampling.temperature), "T", .help = "as for `run`", .max = 1000},
    {"top-k", 0, CLI_INTEGER, FIELD(sampling.top_k), "N", .help = "as for `run`"},
    {"top-p", 0, CLI_REAL, FIELD(sampling.top_p), "P", .help = "as for `run`", .max = 1},
    {"min-p", 0, CLI_REAL, FIELD(sampling.min_p), "P", .help = "as for `run`", .max = 1},
    {"seed", 's', CLI_INTEGER, FIELD(sampling.seed), "N", .help = "of the draws (default: 0)",
     .max = 0x1p64},
    {0}};

const cli_command cli_bench_command = {
    .name = "bench",
    .summary = "time a model on this machine",
    .description =
        "Times a prompt and the decoding of replies, and compares decoding with the roofline: the "
        "same threads only reading the same weights. Also shows where the time and the bytes go, "
        "the time to the first token, memory, and energy where a hardware counter can be read.\n"
        "Each token is chosen in full and then replaced by a varied one, because a random model "
        "soon repeats itself, which would overstate the screen's gain.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium bench model.trit -t 1,2,4,8",
                 "tritium bench model.trit --draft 7 --clients 4",
                 "tritium bench model.trit --depth 2048 -p 0 --starts 0 --json"},
    .operand = "MODEL",
    .operand_offset = FIELD(engine.model),
    .groups = {{"Options", OPTIONS, 0},
               {"Tests (0 leaves one out)", TESTS, 0},
               {"Sampling", SAMPLING, 0},
               {"Engine", cli_engine_options, FIELD(engine)}},
    .arguments_size = sizeof(bench_arguments),
    .hidden_options = "draft-model",
    .misuse = misuse,
    .run = bench};
