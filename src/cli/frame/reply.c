#include "cli/frame/reply.h"

#include <stdlib.h>
#include <string.h>

#include "cli/frame/output.h"
#include "os/terminal.h"

static bool may_dim(void) {
    const char *no_color = getenv("NO_COLOR");
    return cli_takes_escapes(stderr) && !(no_color && no_color[0]);
}

// Each piece is dimmed by itself, so that a program that is killed leaves the terminal as it was.
static void show_dimmed(const char *text, size_t length) {
    const bool dim = may_dim();
    if (dim) fputs("\033[2m", stderr);
    cli_write_untrusted(stderr, text, length);
    if (dim) fputs("\033[22m", stderr);
}

static void show_mark(const char *mark) {
    show_dimmed(mark, strlen(mark));
}

static tritium_status show(const cli_reply *reply, tri_span text, tritium_error *error) {
    if (!reply->in_reasoning) return cli_emit(text.data, text.size, error);
    if (text.size > 0) show_dimmed(text.data, text.size);
    return TRITIUM_OK;
}

// The next piece of the reasoning or the answer; NULL at its end.
static tritium_status show_piece(cli_reply *reply, const tritium_piece *piece,
                                 tritium_error *error) {
    const tri_span text = piece ? (tri_span){piece->text, piece->text_length} : tri_span_of("");
    FILE *stream = reply->in_reasoning ? stderr : stdout;
    if (!reply->wrapped || !tri_is_terminal(stream)) return show(reply, text, error);
    tri_buffer ready = {0};
    if (piece)
        cli_wrap_add(&reply->wrap, text, tri_terminal_columns(stream), &ready);
    else
        cli_wrap_end(&reply->wrap, tri_terminal_columns(stream), &ready);
    const tritium_status status = ready.failed ? TRI_NO_MEMORY(error, "the reply")
                                               : show(reply, tri_buffer_span(&ready), error);
    tri_buffer_free(&ready);
    return status;
}

tritium_status cli_reply_step(cli_reply *reply, tritium_generation *generation,
                              const tritium_sequence *sequence, tritium_generation_report *report,
                              tritium_error *error) {
    tritium_generation_describe(generation, report);
    if (report->reply_tokens == 0 && cli_takes_escapes(stderr)) {
        size_t done;
        tritium_sequence_tokens(sequence, &done);
        reply->prefill.unit = "tokens";
        cli_progress_report(&reply->prefill, "reading the prompt", done, report->prompt_tokens);
    }
    const tritium_status status = tritium_step(&generation, 1, error);
    tritium_generation_describe(generation, report);
    if (report->reply_tokens > 0 || report->finish != TRITIUM_RUNNING)
        cli_progress_erase(&reply->prefill);
    return status;
}

tritium_status cli_reply_add(cli_reply *reply, const tritium_piece *piece, tritium_error *error) {
    tri_buffer *text = piece->in_reasoning ? &reply->reasoning : &reply->answer;
    tri_buffer_append(text, piece->text, piece->text_length);
    if (text->failed) return TRI_NO_MEMORY(error, "the reply");
    if (!reply->shown || piece->text_length == 0) return TRITIUM_OK;

    if (piece->in_reasoning != reply->in_reasoning) {
        TRI_TRY(show_piece(reply, NULL, error));
        show_mark(piece->in_reasoning ? "[Thinking]\n" : "\n[Done thinking]\n\n");
    }
    reply->in_reasoning = piece->in_reasoning;
    return show_piece(reply, piece, error);
}

void cli_reply_end(cli_reply *reply, const tritium_generation_report *report) {
    cli_progress_erase(&reply->prefill);
    (void)show_piece(reply, NULL, NULL); // standard output keeps a failure for its next flush
    if (reply->in_reasoning) cli_end_line();
    if (report->still_thinking && report->finish != TRITIUM_RUNNING)
        cli_note("[The reply ended while the model was still thinking, so there is no answer. "
                 "--think-budget N leaves room for one.]");
}

void cli_reply_note_cut(const tritium_generation_report *report,
                        const tritium_generation_options *options, size_t context_length) {
    if (report->finish != TRITIUM_FINISH_LENGTH) return;
    const char *what = options->json_schema ? "JSON" : "reply";
    if (report->reply_tokens < options->max_tokens)
        cli_note("[The %s was cut off: the context of %zu tokens is full.]", what, context_length);
    else if (options->json_schema)
        cli_note("[The JSON was cut off by -n %u, and is not whole; allow more tokens.]",
                 (unsigned)options->max_tokens);
}

void cli_reply_free(cli_reply *reply) {
    tri_buffer_free(&reply->reasoning);
    tri_buffer_free(&reply->answer);
    tri_buffer_free(&reply->wrap.held);
}
