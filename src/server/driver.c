// Takes a request from its body to its last byte of response, for any API.
#include <stdlib.h>

#include "base/memory.h"
#include "server/api.h"

// Only polling shows that a client has left. Queued requests poll less often, as there may be
// hundreds.
static double poll_seconds(tri_ticket_state state) {
    return state == TRI_TICKET_QUEUED ? 1 : 0.05;
}

typedef struct driver {
    const tri_api *api;
    tri_service *service;
    tri_exchange *exchange;
    tri_request request;
    tri_reply *reply;
    tri_ticket *ticket;
    tri_ticket_state state;
    bool started;
    tri_buffer no_memory_event; // a stream's last event, should memory run out
} driver;

static void release(void *context) {
    driver *at = context;
    tri_ticket_release(at->ticket);
    tri_reply_destroy(at->reply);
    if (at->request.state && at->api->release_state) at->api->release_state(at->request.state);
    free(at->request.state);
    tri_request_free(&at->request);
    tri_buffer_free(&at->no_memory_event);
    free(at);
}

// Queues the prefix of the chat's next prompt, to be prefilled while the engine is idle. This only
// saves time, so a failure is not reported.
static void offer_next_turn(driver *at) {
    const tri_choice *choice = at->reply->choices;
    if (!at->request.is_chat || at->request.n > 1 || at->request.calls_tool || choice->call_count)
        return;
    tri_prompt next;
    if (tri_request_next_turn(&at->request, tri_buffer_span(&choice->reasoning),
                              tri_buffer_span(&choice->text), &next))
        tri_queue_add_next_turn(at->service->queue, (tri_next_turn){at->request.model, next});
}

static void start_reply(driver *at, tri_buffer *out) {
    at->started = true;
    at->reply->unenforced = tri_ticket_unenforced(at->ticket);
    if (at->reply->unenforced)
        tri_exchange_add_header(at->exchange, "Tritium-Unenforced", at->reply->unenforced);
    tri_reply_emit(at->reply, (tri_reply_event){.kind = TRI_EVENT_START}, out);
}

static void end_reply(driver *at, tri_buffer *out) {
    tri_reply_emit(at->reply, (tri_reply_event){.kind = TRI_EVENT_END}, out);
    if (!at->request.stream && !out->failed) at->api->write_whole(at->reply, out);
    if (at->exchange->client) offer_next_turn(at);
}

// Waits a moment for records, and appends whatever they let us send. False if the client has left.
static bool advance(driver *at, tri_buffer *out, tri_fault *fault) {
    at->state = tri_ticket_wait(at->ticket, poll_seconds(at->state), fault);
    if (!at->started && at->state == TRI_TICKET_FAILED) return true;
    if (!at->started && at->state != TRI_TICKET_QUEUED) start_reply(at, out);
    for (const tri_record *record; (record = tri_ticket_read(at->ticket));) {
        tri_reply_add(at->reply, record, out);
        if (tri_budget_reserve(&at->exchange->reservation, tri_reply_bytes(at->reply) + out->size,
                               fault))
            continue;
        tri_ticket_cancel(at->ticket);
        at->state = TRI_TICKET_FAILED;
        return true;
    }
    if (at->state == TRI_TICKET_DONE) end_reply(at, out);
    return at->state >= TRI_TICKET_DONE || !tri_exchange_abandoned(at->exchange);
}

static void emit_error(driver *at, const tri_fault *fault, tri_buffer *out) {
    tri_reply_emit(at->reply, (tri_reply_event){.kind = TRI_EVENT_ERROR, .fault = fault}, out);
}

static bool continue_stream(void *context, tri_buffer *out) {
    driver *at = context;
    tri_fault fault;
    while (at->state == TRI_TICKET_RUNNING && !out->size && !out->failed) {
        if (!advance(at, out, &fault))
            out->failed = true;
        else if (at->state == TRI_TICKET_FAILED)
            emit_error(at, &fault, out);
    }
    return at->state == TRI_TICKET_RUNNING;
}

// Written in advance, since there will be no memory to write it when it is needed.
static bool prepare_no_memory_event(driver *at) {
    tri_fault fault;
    (void)TRI_DENY_NO_MEMORY(&fault);
    emit_error(at, &fault, &at->no_memory_event);
    return !at->no_memory_event.failed;
}

static bool read_request(void *context, const tri_served_model *model, tri_fields *fields) {
    driver *at = context;
    at->request = tri_request_start(model);
    at->request.state = tri_alloc(1, at->api->state_size);
    if (!at->request.state) return TRI_DENY_NO_MEMORY(fields->fault);
    const bool good = at->api->read(fields, &at->request);
    // An embedding model's error takes precedence over any error in the fields.
    tritium_error error;
    if (!at->request.only_loads &&
        tritium_model_check_generates(model->weights, &error) != TRITIUM_OK) {
        tri_error_prefix(&error, "%s", model->name);
        return TRI_REFUSE_FOR(fields->fault, "model", &error);
    }
    return good && tri_request_prepare(&at->request, fields->fault);
}

bool tri_driver_generate(const tri_api *api, tri_service *service, tri_exchange *exchange,
                         tri_fault *fault) {
    driver *at = tri_alloc(1, sizeof *at);
    if (!at) return TRI_DENY_NO_MEMORY(fault);
    *at = (driver){.api = api, .service = service, .exchange = exchange};
    exchange->source = (tri_source){.release = release, .context = at};

    if (!tri_service_read_body(service, exchange, read_request, at, fault)) return false;
    const bool stream = at->request.stream;
    at->reply = tri_reply_create(&at->request, stream ? api->write_event : NULL);
    if (!at->reply || (stream && !prepare_no_memory_event(at))) return TRI_DENY_NO_MEMORY(fault);
    if (at->request.model->embeds) { // it was only to be loaded, and has no generation to queue
        if (stream) exchange->content_type = api->stream_type;
        api->write_whole(at->reply, &exchange->output);
        return true;
    }
    if (!tri_ticket_submit(service->queue, &at->request, &at->ticket, fault)) return false;

    // A stream's status waits until the ticket runs, so that a refusal is still a plain error.
    const tri_ticket_state awaited = stream ? TRI_TICKET_RUNNING : TRI_TICKET_DONE;
    while (at->state < awaited)
        if (!advance(at, &exchange->output, fault)) return false;
    if (at->state == TRI_TICKET_FAILED) return false;

    if (stream) {
        exchange->content_type = api->stream_type;
        exchange->source.more = continue_stream;
        exchange->source.no_memory_event = &at->no_memory_event;
        tri_exchange_add_header(exchange, "X-Accel-Buffering", "no"); // for nginx
    }
    return true;
}

bool tri_driver_run_job(tri_service *service, tri_exchange *exchange, const tri_served_model *model,
                        tri_server_job job, tri_fault *fault) {
    const tri_request request = {.model = model, .job = job, .prompt_count = 1, .n = 1};
    tri_ticket *ticket;
    if (!tri_ticket_submit(service->queue, &request, &ticket, fault)) return false;
    tri_ticket_state state = TRI_TICKET_QUEUED;
    do state = tri_ticket_wait(ticket, poll_seconds(state), fault);
    while (state < TRI_TICKET_DONE && !tri_exchange_abandoned(exchange));
    tri_ticket_release(ticket);
    return state == TRI_TICKET_DONE;
}
