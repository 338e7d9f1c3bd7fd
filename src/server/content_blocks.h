// A reply's first choice as a list of blocks, which is how most APIs give it: reasoning, text and
// tool calls, one after another.
#pragma once

#include "server/reply.h"

typedef enum tri_content_kind {
    TRI_CONTENT_REASONING,
    TRI_CONTENT_TEXT,
    TRI_CONTENT_CALL
} tri_content_kind;

typedef struct tri_content_block {
    tri_content_kind kind;
    size_t index;       // among the blocks
    size_t call;        // among the choice's calls
    size_t start, size; // in the choice's reasoning or text, or in the call's arguments
} tri_content_block;

// Start from {0}, and free `list`.
typedef struct tri_content_blocks {
    tri_buffer list; // of tri_content_block
    bool open;       // the last one may still grow
} tri_content_blocks;

// How an API streams a block.
typedef struct tri_content_writer {
    void (*open)(tri_reply *reply, const tri_content_block *block, tri_buffer *out);
    void (*grow)(tri_reply *reply, const tri_content_block *block, tri_span text, tri_buffer *out);
    void (*close)(tri_reply *reply, const tri_content_block *block, tri_buffer *out);
} tri_content_writer;

// Updates the blocks with a stream's event, and calls `writer`. Running out of memory sets
// `out->failed`, here and below.
void tri_content_follow(tri_content_blocks *blocks, const tri_content_writer *writer,
                        tri_reply *reply, const tri_reply_event *event, tri_buffer *out);

// Lists the blocks of a finished reply that was not streamed.
void tri_content_list(tri_content_blocks *blocks, const tri_reply *reply, tri_buffer *out);

// NULL past the last.
const tri_content_block *tri_content_at(const tri_content_blocks *blocks, size_t index);

tri_span tri_content_text(const tri_reply *reply, const tri_content_block *block);

// Whether the arguments are valid JSON, which they may not be if the reply was cut short.
bool tri_has_whole_arguments(const tri_call *call, tri_buffer *out);

// Appends a call's arguments as an object, on one line: an empty one if they were cut short.
void tri_write_arguments(const tri_call *call, tri_buffer *out);
