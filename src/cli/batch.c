// tritium batch
#include "server/batch/batch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/frame/input.h"
#include "cli/frame/output.h"
#include "cli/frame/progress.h"
#include "cli/serve/model.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/mapping.h"
#include "os/memory.h"
#include "os/terminal.h"

enum { FAILURES_SHOWN = 10 };
static const double POLL_SECONDS = 0.1;

typedef struct batch_arguments {
    cli_engine_flags engine;
    cli_sampling_flags sampling;
    cli_prompt_cache prompt_cache;
    const char *input, *output, *template, *think;
    cli_integer parallel, cache_bytes;
    bool quiet;
} batch_arguments;

typedef struct batch_run {
    const batch_arguments *arguments;
    cli_served model;
    tri_batch *batch;
    tri_journal *output; // NULL for standard output
    cli_progress progress;
    size_t failures_shown;
} batch_run;

// Called on a worker's thread, which cannot know whether the progress bar is showing.
static void notice(const char *message) {
    if (cli_takes_escapes(stderr)) fputs("\r\033[K", stderr);
    cli_note("%s", message);
}

// ---- The output ----

static bool has_output_file(const batch_arguments *arguments) {
    return arguments->output && strcmp(arguments->output, "-") != 0;
}

static tritium_status resume(batch_run *run, tritium_error *error) {
    const char *path = run->arguments->output;
    TRI_TRY(tri_journal_open(path, &run->output, error));
    tri_mapping earlier;
    TRI_TRY(tri_mapping_open(path, &earlier, error));
    size_t kept;
    tritium_error cause;
    const tritium_status status = tri_batch_resume(
        run->batch, (tri_span){(const char *)earlier.data, earlier.size}, &kept, &cause);
    tri_mapping_close(&earlier);
    if (status != TRITIUM_OK)
        return TRI_FAIL(error, status,
                        "cannot go on with %s, which is left as it is: %s. Name another output, or "
                        "remove that line and those after it",
                        path, cause.message);
    const tri_batch_counts counts = tri_batch_count(run->batch);
    if (counts.taken && !run->arguments->quiet)
        cli_note("%s already has %zu of the %zu results.", path, counts.taken, counts.requests);
    if (counts.failed && !run->arguments->quiet)
        cli_note("%zu of those failed, and are tried again only with another output.",
                 counts.failed);
    return tri_journal_keep(run->output, kept, error);
}

static tritium_status record(batch_run *run, const tri_batch_result *result, tritium_error *error) {
    const tri_buffer *line = &result->line;
    if (line->failed) return TRI_NO_MEMORY(error, "a result");
    if (result->failure && !run->arguments->quiet && run->failures_shown++ < FAILURES_SHOWN) {
        char message[1100];
        snprintf(message, sizeof message, "Line %zu: %s", result->request_line, result->failure);
        cli_progress_notice(&run->progress, message);
    }
    if (run->output) return tri_journal_append(run->output, line->data, line->size, error);
    if (tri_is_terminal(stdout)) cli_progress_erase(&run->progress);
    return cli_emit(line->data, line->size, error);
}

// ---- The job ----

static tritium_status collect(batch_run *run, tritium_error *error) {
    for (tri_batch_counts counts = tri_batch_count(run->batch); counts.taken < counts.requests;
         counts = tri_batch_count(run->batch)) {
        // A total of 0 shows no bar.
        TRI_TRY(cli_progress_step(&run->progress, "answering", counts.finished,
                                  run->arguments->quiet ? 0 : counts.requests, error));
        tri_batch_result result;
        if (!tri_batch_take(run->batch, POLL_SECONDS, &result)) continue;
        // A request that failed because the model's file changed is left for the next run.
        tritium_status status = tri_batch_check_files(run->batch, error);
        if (status == TRITIUM_OK) status = record(run, &result, error);
        tri_batch_result_free(&result);
        TRI_TRY(status);
    }
    return TRITIUM_OK;
}

static void note_totals(const batch_run *run, size_t resumed, double seconds) {
    const tri_batch_counts counts = tri_batch_count(run->batch);
    if (run->arguments->quiet || counts.taken == resumed) return;
    cli_note("[%zu results in %.1f s; prompts %" PRIu64 " tokens, %" PRIu64
             " of them shared; replies %" PRIu64 " tokens]",
             counts.taken - resumed, seconds, counts.prompt_tokens, counts.cached_tokens,
             counts.reply_tokens);
}

static tritium_status answer_all(batch_run *run, tritium_error *error) {
    if (has_output_file(run->arguments)) TRI_TRY(resume(run, error));
    const size_t resumed = tri_batch_count(run->batch).taken;
    const double start = tri_now();
    TRI_TRY(tri_batch_start(run->batch, error));
    cli_progress_begin(&run->progress, "requests");
    const tritium_status status = collect(run, error);
    if (status == TRITIUM_CANCELLED && run->output)
        cli_progress_notice(&run->progress, "Stopped. The same command goes on from here.");
    cli_progress_end(&run->progress);
    TRI_TRY(status);
    note_totals(run, resumed, tri_now() - start);
    return TRITIUM_OK;
}

static tritium_status run_job(const batch_arguments *arguments, const cli_template *template,
                              tri_span requests, tritium_error *error) {
    const cli_served_choices choices = {.engine = &arguments->engine,
                                        .sampling = &arguments->sampling,
                                        .template = template,
                                        .think = arguments->think,
                                        .prompt_cache = arguments->prompt_cache,
                                        .cache_bytes = arguments->cache_bytes.value};
    batch_run run = {.arguments = arguments};
    tri_model_source source;
    const tri_batch_options options = {.model = &source,
                                       .requests = requests,
                                       .slots = (uint32_t)arguments->parallel.value,
                                       .notice = notice};
    tritium_status status =
        cli_served_find(&run.model, &choices, arguments->engine.model, NULL, &source, error);
    if (status == TRITIUM_OK) status = tri_batch_open(&options, &run.batch, error);
    if (status == TRITIUM_OK) status = answer_all(&run, error);
    status = tri_journal_close(run.output, status, error);
    if (status == TRITIUM_OK) {
        const tri_batch_counts counts = tri_batch_count(run.batch);
        if (counts.failed)
            status = TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                              "%zu of %zu requests failed; the `error` of each result says why",
                              counts.failed, counts.requests);
    }
    tri_batch_close(run.batch);
    cli_served_close(&run.model);
    return status;
}

static tritium_status batch(const void *data, tritium_error *error) {
    const batch_arguments *arguments = data;
    tri_heap_share();
    char *requests;
    size_t size;
    TRI_TRY(cli_read_text(arguments->input, &requests, &size, error));
    cli_template template;
    tritium_status status = cli_template_open(&template, arguments->template, error);
    if (status == TRITIUM_OK)
        status = run_job(arguments, &template, (tri_span){requests, size}, error);
    cli_template_close(&template);
    free(requests);
    return status;
}

static const char *misuse(const void *data) {
    const batch_arguments *arguments = data;
    if (has_output_file(arguments) && tri_file_same(arguments->input, arguments->output))
        return "--file and --output are the same file";
    return cli_prompt_cache_misuse(&arguments->prompt_cache);
}

#define FIELD(name) offsetof(batch_arguments, name)

static const cli_option OPTIONS[] = {
    {"file", 'f', CLI_PATH, FIELD(input), "FILE",
     .help = "the requests, one on each line; - is standard input", .required = true},
    {"output", 'o', CLI_PATH, FIELD(output), "FILE",
     .help = "the results; a run goes on from those that it holds (default: standard output)"},
    {"parallel", 0, CLI_INTEGER, FIELD(parallel), "N",
     .help = "replies generated at once (default: 32, or fewer for a large recurrent model)",
     .min = 1, .max = 256},
    CLI_CACHE_BYTES_OPTION(FIELD(cache_bytes)),
    CLI_PROMPT_CACHE_OPTIONS(FIELD(prompt_cache)),
    CLI_TEMPLATE_OPTION(FIELD(template)),
    CLI_THINK_OPTION(FIELD(think)),
    {"quiet", 'q', CLI_FLAG, FIELD(quiet), .help = "leave out the progress and the totals"},
    {0}};

const cli_command cli_batch_command = {
    .name = "batch",
    .summary = "answer a file of requests",
    .description =
        "Answers requests in OpenAI's batch format, as the server would, and writes a result for "
        "each in their order. A line is like {\"custom_id\": \"a\", \"method\": \"POST\", \"url\": "
        "\"/v1/chat/completions\", \"body\": {\"messages\": [...]}}. Requests share each pass over "
        "the weights, and a common start is read once. The sampling options are defaults, which a "
        "request's own fields replace.\n"
        "A bad line gets an error as its result, and the rest go on; the exit status is then 1. "
        "After an interruption, the same command finishes the output file.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium batch model.trit -f requests.jsonl -o results.jsonl",
                 "tritium batch model.trit -f requests.jsonl -n 32 --temp 0 -j verdict.json"},
    .operand = "MODEL",
    .operand_offset = FIELD(engine.model),
    .groups = {{"Options", OPTIONS, 0},
               {"Sampling", cli_sampling_options, FIELD(sampling)},
               {"Engine", cli_engine_options, FIELD(engine)}},
    .arguments_size = sizeof(batch_arguments),
    .misuse = misuse,
    .run = batch};
