// A reply as every API sees it: a stream of events, and the text and usage accumulated from them.
#pragma once

#include "server/logprobs.h"
#include "server/queue.h"

typedef enum tri_finish_reason {
    TRI_UNFINISHED,
    TRI_FINISHED_TURN,        // a stop token, or the end of the JSON value
    TRI_FINISHED_STOP_STRING, // see `stop_string`
    TRI_FINISHED_LENGTH,      // max_tokens, or the end of the context
    TRI_FINISHED_TOOL_CALLS
} tri_finish_reason;

typedef struct tri_call {
    char id[32];
    char name[TRI_MAX_TOOL_NAME + 1];
    tri_buffer arguments; // JSON text, unless the reply was cut short
} tri_call;

// A buffer's `data` is NULL while it is empty.
typedef struct tri_choice {
    tri_buffer reasoning;
    tri_buffer text;
    tri_call *calls;
    size_t call_count;
    tri_logprobs scores; // of the tokens since the API last flushed them
    tri_finish_reason finish;
    const char *stop_string; // the one that matched, or NULL

    bool begun;
} tri_choice;

// Of the choices that have finished. A prompt counts once, however many choices answer it.
typedef struct tri_usage {
    uint64_t prompt_tokens, cached_tokens;   // the first includes the second
    uint64_t reply_tokens, reasoning_tokens; // likewise
} tri_usage;

// A stream is START, then each choice's events, interleaved, and then END or ERROR.
typedef enum tri_reply_event_kind {
    TRI_EVENT_START,
    TRI_EVENT_REASONING, // `text`
    TRI_EVENT_TEXT,      // `text`, of the answer
    TRI_EVENT_CALL,      // `call` begins, with its id and name
    TRI_EVENT_ARGUMENTS, // `text`, the next piece of the arguments of `call`
    TRI_EVENT_TOKEN,     // the events of one generated token are over, and `scores` includes it
    TRI_EVENT_FINISH,    // of one choice: see its `finish` and `stop_string`
    TRI_EVENT_END,       // of the reply: see its `usage`
    // `fault`. One for a lack of memory is written in advance, before START, so writing an error
    // must change no state.
    TRI_EVENT_ERROR
} tri_reply_event_kind;

typedef struct tri_reply_event {
    tri_reply_event_kind kind;
    size_t choice;
    tri_span text; // valid UTF-8, and never empty
    const tri_call *call;
    size_t call_index; // among the choice's calls
    const tri_fault *fault;
} tri_reply_event;

typedef struct tri_reply tri_reply;
typedef void tri_event_writer(tri_reply *reply, const tri_reply_event *event, tri_buffer *out);

struct tri_reply {
    const tri_request *request;
    uint64_t id;       // random
    long long created; // seconds since 1970
    tri_usage usage;
    double began, first_token, ended; // by tri_now; each is 0 until then
    const char *unenforced;           // the schema's keywords that the answer may break, or NULL

    tri_event_writer *write_event; // NULL unless the reply is streamed
    size_t choice_count;
    tri_choice choices[];
};

// ---- For the driver. Running out of memory sets `out->failed`. ----

// `request` outlives the reply. NULL when memory runs out.
tri_reply *tri_reply_create(const tri_request *request, tri_event_writer *write_event);
void tri_reply_destroy(tri_reply *reply);

// About how much memory its text and scores take.
size_t tri_reply_bytes(const tri_reply *reply);

// Adds an event to the reply, and to a stream's output.
void tri_reply_emit(tri_reply *reply, tri_reply_event event, tri_buffer *out);

// Emits the events of one record from the engine.
void tri_reply_add(tri_reply *reply, const tri_record *record, tri_buffer *out);
