// The two routes that generate text: parse, queue, and pass on the records as they come.
#include <stdlib.h>

#include "base/memory.h"
#include "server/reply.h"
#include "server/routes.h"

// Nothing announces that a client has left while we wait, so we look this often.
static const double WATCH_SECONDS = 0.05;

typedef struct call {
    tri_service *service;
    const tri_exchange *exchange;
    tri_request request;
    tri_reply *reply;
    tri_ticket *ticket;
    tri_ticket_state state;
    tri_buffer thought, said; // the first choice's reasoning and answer
    tri_buffer exhausted;     // a stream's last event, should memory run out
} call;

static void release(void *context) {
    call *at = context;
    tri_ticket_release(at->ticket);
    tri_reply_destroy(at->reply);
    tri_request_free(&at->request);
    tri_buffer_free(&at->thought);
    tri_buffer_free(&at->said);
    tri_buffer_free(&at->exhausted);
    free(at);
}

// Offers the engine the start of the conversation's next prompt. It is only a head start, so a
// failure is not reported.
static void anticipate_next_turn(call *at) {
    const tri_served_model *model = &at->service->model;
    tri_request *request = &at->request;
    if (request->api != TRI_API_CHAT || request->n > 1 || request->calls_tool) return;
    tri_prompt next;
    if (tri_conversation_add_reply(&request->conversation, &at->thought, &at->said, NULL) ||
        tri_conversation_anticipate(&request->conversation, model->tokenizer, model->template,
                                    &next.tokens, &next.count, NULL))
        return;
    if (next.count < model->context_length)
        tri_queue_anticipate(at->service->queue, next);
    else
        tritium_free(next.tokens);
}

// Waits a moment for records, and appends whatever they let us send. False if the client has left.
static bool advance(call *at, tri_buffer *out, tri_fault *fault) {
    at->state = tri_ticket_wait(at->ticket, WATCH_SECONDS, fault);
    for (const tri_record *record; (record = tri_ticket_read(at->ticket));) {
        tri_reply_add(at->reply, record, out);
        const tritium_piece *piece = &record->piece;
        if (!record->choice)
            tri_buffer_append(piece->in_reasoning ? &at->thought : &at->said, piece->text,
                              piece->text_length);
    }
    if (at->state == TRI_TICKET_DONE) {
        tri_reply_close(at->reply, out);
        anticipate_next_turn(at);
    }
    return at->state >= TRI_TICKET_DONE || !tri_exchange_abandoned(at->exchange);
}

static bool continue_stream(void *context, tri_buffer *out) {
    call *at = context;
    tri_fault fault;
    while (at->state == TRI_TICKET_RUNNING && !out->size && !out->failed) {
        if (!advance(at, out, &fault))
            out->failed = true;
        else if (at->state == TRI_TICKET_FAILED)
            tri_reply_abort(&fault, out);
    }
    return at->state == TRI_TICKET_RUNNING;
}

// Written beforehand, since there may be no memory for it then.
static bool prepare_last_event(call *at) {
    tri_fault fault;
    (void)TRI_EXHAUSTED(&fault);
    tri_reply_abort(&fault, &at->exhausted);
    return !at->exhausted.failed;
}

static bool generate(tri_api api, tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    call *at = tri_alloc(1, sizeof *at);
    if (!at) return TRI_EXHAUSTED(fault);
    at->service = service;
    at->exchange = exchange;
    exchange->source = (tri_source){.release = release, .context = at};

    tri_service_begin_parsing(service, exchange);
    const bool parsed = tri_request_parse(&service->model, api, exchange->body.data,
                                          exchange->body.size, &at->request, fault);
    tri_service_end_parsing(service, exchange);
    tri_buffer_free(&exchange->body); // the request may have long to wait
    if (!parsed) return false;
    at->reply = tri_reply_create(&service->model, &at->request);
    if (!at->reply || (at->request.stream && !prepare_last_event(at))) return TRI_EXHAUSTED(fault);
    if (!tri_ticket_submit(service->queue, &at->request, &at->ticket, fault)) return false;

    // A stream's status waits until the ticket runs, so that a refusal is still a plain error.
    const tri_ticket_state awaited = at->request.stream ? TRI_TICKET_RUNNING : TRI_TICKET_DONE;
    tri_reply_open(at->reply, &exchange->output);
    while (at->state < awaited)
        if (!advance(at, &exchange->output, fault)) return false;
    if (at->state == TRI_TICKET_FAILED) return false;

    if (at->request.stream) {
        exchange->content_type = "text/event-stream";
        exchange->source.more = continue_stream;
        exchange->source.exhausted = &at->exhausted;
        tri_exchange_add_header(exchange, "X-Accel-Buffering", "no"); // for nginx
    }
    return true;
}

bool tri_route_completion(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return generate(TRI_API_COMPLETION, service, exchange, fault);
}

bool tri_route_chat(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return generate(TRI_API_CHAT, service, exchange, fault);
}
