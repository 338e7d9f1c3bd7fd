#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "server/content_blocks.h"
#include "server/ollama/ollama.h"
#include "server/quote.h"

void tri_ollama_write_fault(const tri_fault *fault, tri_buffer *out) {
    tri_buffer_append_string(out, "{\"error\":");
    tri_quote_string(out, fault->message);
    tri_buffer_append_string(out, "}");
}

void tri_ollama_write_time(long long seconds, tri_buffer *out) {
    const time_t moment = (time_t)seconds;
    struct tm parts;
    char text[32] = "";
    if (gmtime_r(&moment, &parts)) strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    tri_quote_string(out, text);
}

// What one object carries: a piece of the reply, or all of it.
typedef struct content {
    tri_span text, reasoning;
    size_t calls; // how many of the choice's calls
    bool done;
} content;

static void write_calls(const tri_reply *reply, size_t count, tri_buffer *out) {
    tri_buffer_append_string(out, ",\"tool_calls\":[");
    for (size_t i = 0; i < count; i++) {
        const tri_call *call = &reply->choices->calls[i];
        tri_append_comma(out);
        tri_buffer_printf(out, "{\"id\":\"%s\",\"function\":{\"index\":%zu,\"name\":", call->id, i);
        tri_quote_string(out, call->name);
        tri_buffer_append_string(out, ",\"arguments\":");
        tri_write_arguments(call, out);
        tri_buffer_append_string(out, "}}");
    }
    tri_buffer_append_string(out, "]");
}

static long long nanoseconds(double from, double to) {
    return llround(fmax(to - from, 0) * 1e9);
}

static void write_totals(const tri_reply *reply, tri_buffer *out) {
    const double first = reply->first_token > 0 ? reply->first_token : reply->ended;
    if (reply->request->only_loads) {
        const tri_ollama_state *state = reply->request->state;
        tri_buffer_printf(out, ",\"done_reason\":\"%s\"", state->unloads ? "unload" : "load");
        return;
    }
    tri_buffer_printf(out,
                      ",\"done_reason\":\"%s\",\"total_duration\":%lld,\"load_duration\":0,"
                      "\"prompt_eval_count\":%" PRIu64 ",\"prompt_eval_duration\":%lld,"
                      "\"eval_count\":%" PRIu64 ",\"eval_duration\":%lld",
                      reply->choices->finish == TRI_FINISHED_LENGTH ? "length" : "stop",
                      nanoseconds(reply->began, reply->ended), reply->usage.prompt_tokens,
                      nanoseconds(reply->began, first), reply->usage.reply_tokens,
                      nanoseconds(first, reply->ended));
}

static void write_object(const tri_reply *reply, content part, tri_buffer *out) {
    const tri_ollama_state *state = reply->request->state;
    tri_buffer_append_string(out, "{\"model\":");
    tri_quote_string(out, reply->request->model->name);
    tri_buffer_append_string(out, ",\"created_at\":");
    tri_ollama_write_time(reply->created, out);
    tri_buffer_append_string(out, state->generates
                                      ? ",\"response\":"
                                      : ",\"message\":{\"role\":\"assistant\",\"content\":");
    tri_quote(out, part.text.size ? part.text.data : "", part.text.size);
    if (part.reasoning.size) {
        tri_buffer_append_string(out, ",\"thinking\":");
        tri_quote(out, part.reasoning.data, part.reasoning.size);
    }
    if (part.calls) write_calls(reply, part.calls, out);
    tri_buffer_printf(out, "%s,\"done\":%s", state->generates ? "" : "}",
                      part.done ? "true" : "false");
    if (part.done) write_totals(reply, out);
    tri_buffer_append_string(out, "}\n");
}

// A call is sent whole, and a call that was cut short is not sent.
static size_t whole_calls(const tri_choice *choice, tri_buffer *out) {
    const size_t count = choice->call_count;
    return count - (count > 0 && choice->finish == TRI_FINISHED_LENGTH &&
                    !tri_has_whole_arguments(&choice->calls[count - 1], out));
}

void tri_ollama_write_whole(tri_reply *reply, tri_buffer *out) {
    const tri_choice *choice = reply->choices;
    write_object(reply,
                 (content){tri_buffer_span(&choice->text), tri_buffer_span(&choice->reasoning),
                           whole_calls(choice, out), true},
                 out);
}

void tri_ollama_write_event(tri_reply *reply, const tri_reply_event *event, tri_buffer *out) {
    switch (event->kind) {
    case TRI_EVENT_REASONING: write_object(reply, (content){.reasoning = event->text}, out); break;
    case TRI_EVENT_TEXT: write_object(reply, (content){.text = event->text}, out); break;
    case TRI_EVENT_FINISH: {
        const size_t calls = whole_calls(reply->choices, out);
        if (calls) write_object(reply, (content){.calls = calls}, out);
        break;
    }
    case TRI_EVENT_END: write_object(reply, (content){.done = true}, out); break;
    case TRI_EVENT_ERROR:
        tri_ollama_write_fault(event->fault, out);
        tri_buffer_append_string(out, "\n");
        break;
    default: break;
    }
}
