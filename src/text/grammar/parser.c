// JSON's own syntax says where each value begins and ends, whichever alternatives of the schema are
// still open. So a state is one stack, with a level for each value that has begun, and a level
// lists the candidates: the shapes that its value may still turn out to have. When a value ends,
// the level around it keeps those candidates that wanted one of the shapes it had. No stack is ever
// forked, so alternatives that nest do not multiply.
#include "text/grammar/parser.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MAX_INDENT = 32, MAX_WORK = 50000000, MAX_STATE_BYTES = 64 << 20 };

typedef enum phase {
    BEFORE_DOCUMENT,
    IN_SCALAR,
    AFTER_OPENING,
    AFTER_COMMA,
    IN_KEY,
    AFTER_KEY,
    AFTER_COLON,
    IN_MEMBER,
    AFTER_MEMBER,
    AFTER_CLOSING
} phase;

typedef struct candidate {
    uint32_t shape;
    // A container's member in progress or to come, a literal's next byte, or an automaton's state.
    uint32_t position;
    union {
        uint64_t zeros[3]; // states are compared as bytes
        tri_string_cursor string;
        tri_number_cursor number;
    };
} candidate;

_Static_assert(sizeof(tri_string_cursor) <= 3 * sizeof(uint64_t), "`zeros` covers the cursors");

typedef struct level {
    uint32_t outer; // the state around this one, or TRI_NONE
    uint32_t phase;
    uint32_t room;   // how many levels of brackets may yet open inside
    uint32_t blanks; // how much of this gap's allowance is used
} level;

// Valid until the next state is made.
typedef struct view {
    level level;
    const candidate *candidates;
    size_t count;
} view;

static view look_at(const tri_parser *p, uint32_t state) {
    const tri_span bytes = tri_interned(&p->states, state);
    const level *head = (const void *)bytes.data;
    return (view){*head, (const void *)(head + 1), (bytes.size - sizeof *head) / sizeof(candidate)};
}

static const tri_json_shape *shape_of(const tri_parser *p, const candidate *c) {
    return tri_json_shape_at(p->schema, c->shape);
}

// ---- Making states ----

static void begin(tri_parser *p, level head, phase next) {
    head.phase = next;
    head.blanks = 0;
    tri_buffer_truncate(&p->draft, 0);
    tri_buffer_append(&p->draft, &head, sizeof head);
}

static void keep(tri_parser *p, const candidate *c) {
    tri_buffer_append(&p->draft, c, sizeof *c);
}

static void keep_at(tri_parser *p, uint32_t shape, uint32_t position) {
    keep(p, &(candidate){shape, position, .zeros = {0}});
}

static uint32_t finish(tri_parser *p) {
    if (p->work > MAX_WORK || p->states.bytes.size > MAX_STATE_BYTES)
        p->failure = TRITIUM_UNSUPPORTED;
    if (p->draft.failed) p->failure = TRITIUM_OUT_OF_MEMORY;
    if (p->failure || p->draft.size == sizeof(level)) return TRI_NONE;
    const uint32_t state = tri_intern(&p->states, tri_buffer_span(&p->draft));
    if (state == TRI_NONE) p->failure = TRITIUM_OUT_OF_MEMORY;
    return state;
}

static uint32_t change_phase(tri_parser *p, view now, phase next, uint32_t blanks) {
    begin(p, now.level, next);
    if (!p->draft.failed) TRI_ITEMS(p->draft, level)->blanks = blanks;
    tri_buffer_append(&p->draft, now.candidates, now.count * sizeof(candidate));
    return finish(p);
}

// ---- Scalars ----

static const tri_automaton *automaton_of(const tri_parser *p, const tri_json_shape *shape) {
    return &TRI_ITEMS(p->schema->automata, tri_automaton)[shape->first];
}

static const tri_number_rule *number_rule_of(const tri_parser *p, const tri_json_shape *shape) {
    return &TRI_ITEMS(p->schema->number_rules, tri_number_rule)[shape->first];
}

// Of a container, this reads only the opening bracket.
static bool reads(const tri_parser *p, candidate *c, uint8_t byte) {
    const tri_json_shape *shape = shape_of(p, c);
    switch (shape->kind) {
    case TRI_JSON_SHAPE_LITERAL:
        return c->position < shape->count &&
               (uint8_t)p->schema->text.data[shape->first + c->position++] == byte;
    case TRI_JSON_SHAPE_STRING:
        return tri_string_step((tri_string_rule){automaton_of(p, shape), shape->most}, &c->string,
                               byte);
    case TRI_JSON_SHAPE_ANY_NUMBER:
        c->position = tri_automaton_edge(automaton_of(p, shape), c->position, byte)->target;
        return tri_automaton_distance(automaton_of(p, shape), c->position) != TRI_NONE;
    case TRI_JSON_SHAPE_NUMBER: return tri_number_step(number_rule_of(p, shape), &c->number, byte);
    default: return byte == (shape->kind == TRI_JSON_SHAPE_ARRAY ? '[' : '{');
    }
}

// For a level that is in a scalar, or after its closing bracket.
static bool is_whole(const tri_parser *p, const candidate *c) {
    const tri_json_shape *shape = shape_of(p, c);
    switch (shape->kind) {
    case TRI_JSON_SHAPE_LITERAL: return c->position == shape->count;
    case TRI_JSON_SHAPE_STRING: return tri_string_is_whole(&c->string);
    case TRI_JSON_SHAPE_ANY_NUMBER:
        return tri_automaton_distance(automaton_of(p, shape), c->position) == 0;
    case TRI_JSON_SHAPE_NUMBER: return tri_number_is_whole(number_rule_of(p, shape), &c->number);
    default: return true;
    }
}

static uint32_t continue_scalar(tri_parser *p, view now, uint8_t byte) {
    begin(p, now.level, IN_SCALAR);
    for (size_t i = 0; i < now.count; i++) {
        candidate next = now.candidates[i];
        if (reads(p, &next, byte)) keep(p, &next);
    }
    return finish(p);
}

// ---- Going into a value, and coming out ----

typedef struct shape_list {
    const uint32_t *shapes;
    uint32_t count;
} shape_list;

static shape_list shapes_of(const tri_parser *p, uint32_t index) {
    const tri_value *value = tri_value_at(p->schema, index);
    return (shape_list){TRI_ITEMS(p->schema->options, uint32_t) + value->first, value->count};
}

static shape_list wanted_by(tri_parser *p, const candidate *c, uint32_t in) {
    const tri_member *member = tri_member_at(p->schema, shape_of(p, c), c->position);
    const shape_list list =
        in == IN_KEY ? (shape_list){&member->key, 1} : shapes_of(p, member->value);
    p->work += list.count;
    return list;
}

static void begin_value(tri_parser *p, uint32_t outer, uint32_t room, uint8_t byte) {
    const bool opens = byte == '[' || byte == '{';
    begin(p, (level){outer, .room = room - opens}, opens ? AFTER_OPENING : IN_SCALAR);
    p->stamp++;
}

static void try_shapes(tri_parser *p, shape_list list, uint32_t room, uint8_t byte) {
    for (uint32_t i = 0; i < list.count; i++) {
        candidate next = {list.shapes[i], .zeros = {0}};
        if (p->marks[next.shape] == p->stamp) continue;
        p->marks[next.shape] = p->stamp;
        if (shape_of(p, &next)->nesting <= room && reads(p, &next, byte)) keep(p, &next);
    }
}

// `byte` begins the key or the member that the state `outer` is in.
static uint32_t enter(tri_parser *p, uint32_t outer, uint8_t byte) {
    if (outer == TRI_NONE) return TRI_NONE;
    const view around = look_at(p, outer);
    begin_value(p, outer, around.level.room, byte);
    for (size_t i = 0; i < around.count; i++)
        try_shapes(p, wanted_by(p, &around.candidates[i], around.level.phase), around.level.room,
                   byte);
    return finish(p);
}

// Members are counted only as far as it matters, so that the states of a long list repeat.
static uint32_t next_position(const tri_json_shape *shape, uint32_t position) {
    return position + (shape->most != TRI_NONE || position < tri_max(shape->count, shape->least));
}

static uint32_t leave(tri_parser *p, view now) {
    if (now.level.outer == TRI_NONE) return TRI_NONE;
    p->stamp++;
    for (size_t i = 0; i < now.count; i++)
        if (is_whole(p, &now.candidates[i])) p->marks[now.candidates[i].shape] = p->stamp;

    const view around = look_at(p, now.level.outer);
    const bool key = around.level.phase == IN_KEY;
    begin(p, around.level, key ? AFTER_KEY : AFTER_MEMBER);
    for (const candidate *c = around.candidates; c < around.candidates + around.count; c++) {
        const shape_list wanted = wanted_by(p, c, around.level.phase);
        uint32_t i = 0;
        while (i < wanted.count && p->marks[wanted.shapes[i]] != p->stamp) i++;
        if (i < wanted.count)
            keep_at(p, c->shape, key ? c->position : next_position(shape_of(p, c), c->position));
    }
    return finish(p);
}

// ---- Arrays and objects ----

// Keeps a candidate for each member that may come next. An object may skip optional ones.
static uint32_t choose_member(tri_parser *p, view now, phase next) {
    begin(p, now.level, next);
    for (const candidate *c = now.candidates; c < now.candidates + now.count; c++) {
        const tri_json_shape *shape = shape_of(p, c);
        const bool named = shape->kind == TRI_JSON_SHAPE_OBJECT && shape->count > 0;
        const size_t end = named ? shape->count : tri_min(c->position + 1, shape->most);
        for (uint32_t i = c->position; i < end; i++, p->work++) {
            const tri_member *member = tri_member_at(p->schema, shape, i);
            if (tri_value_at(p->schema, member->value)->nesting <= now.level.room)
                keep_at(p, c->shape, i);
            if (member->required) break;
        }
    }
    return finish(p);
}

static uint32_t close_container(tri_parser *p, view now) {
    begin(p, now.level, AFTER_CLOSING);
    for (const candidate *c = now.candidates; c < now.candidates + now.count; c++) {
        const tri_json_shape *shape = shape_of(p, c);
        uint32_t i = c->position;
        while (i < shape->count && !tri_member_at(p->schema, shape, i)->required) i++;
        if (i >= shape->count && c->position >= shape->least) keep_at(p, c->shape, 0);
    }
    return finish(p);
}

// A gap is empty, or one space, or a line break with an indent.
static uint32_t read_blank(tri_parser *p, view now, uint8_t byte) {
    const uint32_t used = now.level.blanks, all = 1 + MAX_INDENT;
    if (used == all || now.level.phase == AFTER_KEY || byte == (used ? '\n' : '\t'))
        return TRI_NONE;
    return change_phase(p, now, (phase)now.level.phase, used || byte == '\n' ? used + 1 : all);
}

static uint32_t read_between_values(tri_parser *p, view now, uint8_t byte) {
    if (byte == ' ' || byte == '\t' || byte == '\n') return read_blank(p, now, byte);
    const bool array = shape_of(p, now.candidates)->kind == TRI_JSON_SHAPE_ARRAY;
    const bool closes = byte == (array ? ']' : '}');
    const phase entered = array ? IN_MEMBER : IN_KEY;
    switch (now.level.phase) {
    case BEFORE_DOCUMENT:
        begin_value(p, TRI_NONE, now.level.room, byte);
        try_shapes(p, shapes_of(p, 0), now.level.room, byte);
        return finish(p);
    case AFTER_OPENING:
        return closes ? close_container(p, now) : enter(p, choose_member(p, now, entered), byte);
    case AFTER_COMMA: return enter(p, change_phase(p, now, entered, 0), byte);
    case AFTER_KEY: return byte == ':' ? change_phase(p, now, AFTER_COLON, 0) : TRI_NONE;
    case AFTER_COLON: return enter(p, change_phase(p, now, IN_MEMBER, 0), byte);
    default:
        if (closes) return close_container(p, now);
        return byte == ',' ? choose_member(p, now, AFTER_COMMA) : TRI_NONE;
    }
}

static bool may_be_over(view now) {
    return now.level.phase == IN_SCALAR || now.level.phase == AFTER_CLOSING;
}

uint32_t tri_parser_step(tri_parser *parser, uint32_t state, uint8_t byte) {
    if (parser->failure) return TRI_NONE;
    view now = look_at(parser, state);
    parser->work += now.count;
    if (now.level.phase == IN_SCALAR) {
        const uint32_t next = continue_scalar(parser, now, byte);
        if (next != TRI_NONE || parser->failure) return next;
    }
    // Only the byte after it shows that a number is over, so every value is left that late.
    if (may_be_over(now)) {
        state = leave(parser, now);
        if (state == TRI_NONE) return TRI_NONE;
        now = look_at(parser, state);
    }
    return read_between_values(parser, now, byte);
}

bool tri_parser_is_whole(const tri_parser *parser, uint32_t state) {
    const view now = look_at(parser, state);
    for (size_t i = 0; now.level.outer == TRI_NONE && may_be_over(now) && i < now.count; i++)
        if (is_whole(parser, &now.candidates[i])) return true;
    return false;
}

uint32_t tri_parser_restart(tri_parser *parser) {
    tri_parser_free(parser);
    parser->marks =
        tri_alloc(TRI_ITEM_COUNT(parser->schema->shapes, tri_json_shape), sizeof(uint64_t));
    if (!parser->marks) parser->failure = TRITIUM_OUT_OF_MEMORY;
    begin(parser, (level){TRI_NONE, .room = TRI_MAX_NESTING}, BEFORE_DOCUMENT);
    keep_at(parser, 0, 0); // stands for the document, since a level without candidates is dead
    return finish(parser);
}

void tri_parser_free(tri_parser *parser) {
    tri_interner_free(&parser->states);
    tri_buffer_free(&parser->draft);
    free(parser->marks);
    *parser = (tri_parser){.schema = parser->schema};
}
