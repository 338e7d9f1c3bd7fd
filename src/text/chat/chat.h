// Chats: a template is chosen and run on a request, and what it writes is encoded.
// `options` may be NULL throughout, for the model's own template.
#pragma once

#include <jansson.h>

#include "text/tokenizer/tokenizer.h"

// ---- The template (choice.c) ----

// The Jinja text. Fails if there is none, or if a built-in one does not suit the tokenizer.
tritium_status tri_chat_template_source(const tritium_tokenizer *tokenizer,
                                        const tritium_chat_options *options, tri_span *source,
                                        tritium_error *error);

// Fails if the template is missing, or does not parse.
tritium_status tri_chat_template_check(const tritium_tokenizer *tokenizer,
                                       const tritium_chat_options *options, tritium_error *error);

// Whether the template reads a variable, such as enable_thinking or reasoning_effort.
tritium_status tri_chat_template_mentions(const tritium_tokenizer *tokenizer,
                                          const tritium_chat_options *options, const char *variable,
                                          bool *mentioned, tritium_error *error);

// ---- Requests, in the form that tritium_tokenize_chat_json takes (request.c) ----

// Release `*request` with json_decref.
tritium_status tri_chat_parse(tri_span text, json_t **request, tritium_error *error);

// Fills `variables`, an object, with what the template sees, and `unmarked`, an array, with those
// of its strings that may be, or be part of, the name of a special token.
tritium_status tri_chat_variables(const tritium_tokenizer *tokenizer, json_t *request,
                                  json_t *variables, json_t *unmarked, tritium_error *error);

// A request may be its list of messages alone.
json_t *tri_chat_messages(json_t *request);

// Whether the prompt is to end inside the last message, for the model to go on with it.
bool tri_chat_is_continued(const json_t *request);

// Names a part of the request that is not empty and that the template never reads, or gives NULL.
tritium_status tri_chat_unused_part(tri_span source, json_t *request, const char **unused,
                                    tritium_error *error);

// Refuses images and the like, and a `content` in parts where the template would print the list.
tritium_status tri_chat_check_parts(tri_span source, json_t *request, tritium_error *error);

// Appends a message, whose content may be any bytes, and returns it. NULL without memory.
json_t *tri_chat_add_message(json_t *messages, const char *role, tri_span content);

// ---- Prompts (chat.c) ----

// Also appends what the template wrote to `text`, unless that is NULL. Release `*tokens` with free.
tritium_status tri_chat_encode(const tritium_tokenizer *tokenizer,
                               const tritium_chat_options *options, json_t *request,
                               tri_buffer *text, tritium_token **tokens, size_t *count,
                               tritium_error *error);

// The special token that the template writes after a reply, or TRI_NO_TOKEN. Only memory can fail.
tritium_status tri_chat_end_of_turn(const tritium_tokenizer *tokenizer, tri_span source,
                                    tritium_token *token, tritium_error *error);

// ---- Tools (tool_turns.c) ----

// Rewrites a request's tools, earlier calls and their results for its template. A template that
// supports tools gets those that may be called, and arguments as objects. For any other, they all
// become plain messages. `request` is not changed. Release `*adapted` with json_decref, after a
// failure too.
tritium_status tri_chat_adapt_tools(tri_span source, json_t *request, json_t **adapted,
                                    tritium_error *error);
