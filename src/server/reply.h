// Turns a ticket's records into OpenAI's objects: one at the end, or a stream of server-sent
// events. Running out of memory sets `out->failed`.
#pragma once

#include "server/queue.h"

typedef struct tri_reply tri_reply;

// Both arguments outlive the reply. NULL when memory runs out.
tri_reply *tri_reply_create(const tri_served_model *model, const tri_request *request);
void tri_reply_destroy(tri_reply *reply);

// Each appends what can be sent by then: for a request that is not streamed, nothing until the end.
void tri_reply_open(tri_reply *reply, tri_buffer *out);
void tri_reply_add(tri_reply *reply, const tri_record *record, tri_buffer *out);
void tri_reply_close(tri_reply *reply, tri_buffer *out);

// The event that ends a stream which cannot go on.
void tri_reply_abort(const tri_fault *fault, tri_buffer *out);
