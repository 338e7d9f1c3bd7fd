#include "text/tools/argument.h"

#include <stdio.h>

// The closing tag. A model may leave out the first line break.
static const char END[] = "\n</parameter>\n";

// Templates print these as Python does, so models write them too. They are numbered from 1.
static const struct {
    const char *python, *json;
} ALIASES[] = {{"True", "true"}, {"False", "false"}, {"None", "null"}};

static uint32_t step(tri_parser *parser, uint32_t state, uint8_t byte) {
    return state == TRI_NONE ? TRI_NONE : tri_parser_step(parser, state, byte);
}

// Escapes exactly as Jansson does, since the schema's constants were written by Jansson.
uint32_t tri_step_escaped(tri_parser *parser, uint32_t state, uint8_t byte, tri_buffer *out) {
    static const char MEANINGS[] = "\"\\\b\f\n\r\t", NAMES[] = "\"\\bfnrt";
    const char *meaning = memchr(MEANINGS, byte, sizeof MEANINGS - 1);
    char text[8] = {(char)byte};
    if (meaning)
        snprintf(text, sizeof text, "\\%c", NAMES[meaning - MEANINGS]);
    else if (byte < ' ')
        snprintf(text, sizeof text, "\\u%04X", (unsigned)byte);
    for (const char *at = text; *at; at++) state = step(parser, state, (uint8_t)*at);
    if (out && state != TRI_NONE) tri_buffer_append_string(out, text);
    return state;
}

// ---- The JSON reading ----

// The byte as JSON has it, or 0 if it does not continue the alias in progress.
static uint8_t translate(tri_argument_cursor *cursor, uint8_t byte) {
    for (size_t i = 0; !cursor->begun && i < TRI_COUNT(ALIASES); i++)
        if (byte == ALIASES[i].python[0]) cursor->alias = (uint8_t)(i + 1);
    if (!cursor->alias) return byte;
    const size_t at = cursor->alias_length++;
    return byte == ALIASES[cursor->alias - 1].python[at]
               ? (uint8_t)ALIASES[cursor->alias - 1].json[at]
               : 0;
}

// False for what the parser would take as the start of a string, or as coming after the value.
static bool stays_inside(tri_argument_cursor *cursor, uint8_t byte) {
    if (cursor->in_string) {
        cursor->in_string = cursor->escaped || byte != '"';
        cursor->escaped = !cursor->escaped && byte == '\\';
        return true;
    }
    if (!cursor->depth && strchr("\",]} \t\n", byte)) return false;
    cursor->in_string = byte == '"';
    if (byte == '{' || byte == '[') cursor->depth++;
    if (byte == '}' || byte == ']') cursor->depth--;
    return true;
}

static void read_json(tri_parser *parser, tri_argument_cursor *cursor, uint8_t byte,
                      tri_buffer *out) {
    if (cursor->json == TRI_NONE) return;
    byte = translate(cursor, byte);
    cursor->json = byte && stays_inside(cursor, byte) ? step(parser, cursor->json, byte) : TRI_NONE;
    if (cursor->json == TRI_NONE) // so that equal states are equal bytes
        cursor->depth = cursor->in_string = cursor->escaped = cursor->alias = cursor->alias_length =
            0;
    else if (out)
        tri_buffer_append(out, &byte, 1);
}

static bool json_may_end(tri_parser *parser, const tri_argument_cursor *cursor) {
    return cursor->depth == 0 && (step(parser, cursor->json, ',') != TRI_NONE ||
                                  step(parser, cursor->json, '}') != TRI_NONE);
}

// ---- The closing tag. Where the value could not end, its text is part of the value. ----

static void match_end(tri_parser *parser, tri_argument_cursor *cursor, uint8_t byte,
                      tri_argument_text *text) {
    if (cursor->ended != TRI_NONE && byte == END[cursor->end_length]) {
        cursor->end_length++;
        return;
    }
    const bool may_begin = byte == END[0] || byte == END[1];
    cursor->ended_as_json = may_begin && json_may_end(parser, cursor);
    if (cursor->ended_as_json)
        cursor->ended = cursor->json;
    else
        cursor->ended = may_begin ? step(parser, cursor->string, '"') : TRI_NONE;
    cursor->end_length = cursor->ended == TRI_NONE ? 0 : 1 + (byte == END[1]);
    if (text) text->string_end = text->string.size;
}

bool tri_argument_is_over(const tri_argument_cursor *cursor) {
    return cursor->end_length == sizeof END - 1;
}

// ---- Both readings ----

static void move_start(tri_buffer *from, size_t size, tri_buffer *to) {
    to->failed |= from->failed;
    if (size == 0) return;
    tri_buffer_append(to, from->data, size);
    memmove(from->data, from->data + size, from->size - size);
    tri_buffer_truncate(from, from->size - size);
}

static void release(const tri_argument_cursor *cursor, tri_argument_text *text,
                    tri_buffer *arguments) {
    const bool over = tri_argument_is_over(cursor), ending = cursor->ended != TRI_NONE;
    const bool may_be_json = cursor->ended_as_json || (!over && cursor->json != TRI_NONE);
    const bool may_be_string =
        (ending && !cursor->ended_as_json) || (!over && cursor->string != TRI_NONE);
    if (!may_be_string) move_start(&text->json, text->json.size, arguments);
    if (may_be_json) return;
    move_start(&text->string, ending ? text->string_end : text->string.size, arguments);
    text->string_end = 0;
    if (over) tri_buffer_append_string(arguments, "\"");
}

tri_argument_cursor tri_argument_begin(tri_parser *parser, uint32_t state,
                                       tri_argument_text *text) {
    if (text) {
        tri_buffer_truncate(&text->json, 0);
        tri_buffer_truncate(&text->string, 0);
        tri_buffer_append_string(&text->string, "\"");
    }
    return (tri_argument_cursor){
        .string = step(parser, state, '"'), .json = state, .ended = TRI_NONE};
}

bool tri_argument_step(tri_parser *parser, tri_argument_cursor *cursor, uint8_t byte,
                       tri_argument_text *text, tri_buffer *arguments) {
    match_end(parser, cursor, byte, text);
    cursor->string = tri_step_escaped(parser, cursor->string, byte, text ? &text->string : NULL);
    read_json(parser, cursor, byte, text ? &text->json : NULL);
    cursor->begun = true;
    if (cursor->string == TRI_NONE && cursor->json == TRI_NONE && cursor->ended == TRI_NONE)
        return false;
    if (text) release(cursor, text, arguments);
    return true;
}

// A plain token (see trie.h) has no line break, so it cannot finish the closing tag.
bool tri_argument_is_in_free_text(const tri_parser *parser, const tri_argument_cursor *cursor,
                                  uint32_t *room) {
    return cursor->string != TRI_NONE && tri_parser_is_in_free_text(parser, cursor->string, room) &&
           (*room == TRI_NONE || (cursor->json == TRI_NONE && cursor->ended == TRI_NONE));
}
