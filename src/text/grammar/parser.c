// JSON's own syntax says where each value begins and ends, whichever alternatives of the schema are
// still open. So a state is one stack, with a level for each value that has begun, and a level
// lists the candidates: the shapes that its value may still turn out to have. When a value ends,
// the level around it keeps those candidates that wanted one of the shapes it had. No stack is ever
// forked, so alternatives that nest do not multiply.
#include "text/grammar/parser.h"

#include <stdlib.h>

#include "base/memory.h"
#include "text/grammar/literals.h"

enum { MAX_INDENT = 32, MAX_STATE_BYTES = 64 << 20 };

// Looking at a candidate is one unit of work. One that is kept is also copied and hashed.
enum { WORK_TO_KEEP = 5, MAX_WORK = 10000000 };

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
    // For a set and its item in progress: the list of the literals that it has, which is kept among
    // the states, plus one.
    uint32_t taken;
    union {
        uint64_t zeros[3]; // states are compared as bytes
        struct {
            uint32_t position; // the member in progress or to come, or an automaton's state
            uint32_t count;    // of an object's members so far, as far as it matters
        };
        tri_literal_cursor literal;
        tri_string_cursor string;
        tri_number_cursor number;
    };
} candidate;

_Static_assert(sizeof(tri_string_cursor) <= 3 * sizeof(uint64_t), "`zeros` covers the cursors");

typedef struct level {
    uint32_t outer; // the state around this one, or TRI_NONE
    uint32_t phase;
    uint32_t room;   // how many levels of brackets may yet open inside
    uint32_t blanks; // of the white space that is allowed here, how much has been read
} level;

// Valid until the next state is made.
typedef struct view {
    level level;
    const candidate *candidates;
    size_t count;
} view;

// Says that a level has a candidate for a group of shapes, and which.
typedef struct tri_parser_mark {
    uint64_t stamp;
    size_t candidate;
} mark;

static view view_of(tri_span bytes) {
    const level *head = (const void *)bytes.data;
    return (view){*head, (const void *)(head + 1), (bytes.size - sizeof *head) / sizeof(candidate)};
}

static view view_of_state(const tri_parser *p, uint32_t state) {
    return view_of(tri_interned(&p->states, state));
}

static const tri_json_shape *shape_of(const tri_parser *p, const candidate *c) {
    return tri_json_shape_at(p->schema, c->shape);
}

static candidate fresh(uint32_t shape, uint32_t taken) {
    return (candidate){shape, taken, .zeros = {0}};
}

// ---- Making states ----

static void begin(tri_parser *p, level head, phase next) {
    head.phase = next;
    head.blanks = 0;
    tri_buffer_truncate(&p->next_state, 0);
    tri_buffer_append(&p->next_state, &head, sizeof head);
}

static void keep(tri_parser *p, const candidate *c) {
    tri_buffer_append(&p->next_state, c, sizeof *c);
    p->work += WORK_TO_KEEP;
}

static uint32_t intern(tri_parser *p, const tri_buffer *bytes) {
    if (p->work > MAX_WORK || p->states.bytes.size > MAX_STATE_BYTES)
        p->failure = TRITIUM_UNSUPPORTED;
    if (bytes->failed) p->failure = TRITIUM_OUT_OF_MEMORY;
    if (p->failure) return TRI_NONE;
    const uint32_t number = tri_intern(&p->states, tri_buffer_span(bytes));
    if (number == TRI_NONE) p->failure = TRITIUM_OUT_OF_MEMORY;
    return number;
}

// A level without candidates is dead.
static uint32_t finish(tri_parser *p) {
    const bool dead =
        p->next_state.size == sizeof(level) && !p->next_state.failed && p->work <= MAX_WORK;
    return dead ? TRI_NONE : intern(p, &p->next_state);
}

static uint32_t change_phase(tri_parser *p, view now, phase next, uint32_t blanks) {
    begin(p, now.level, next);
    if (!p->next_state.failed) TRI_ITEMS(p->next_state, level)->blanks = blanks;
    tri_buffer_append(&p->next_state, now.candidates, now.count * sizeof(candidate));
    p->work += now.count;
    return finish(p);
}

// ---- Scalars ----

static const tri_automaton *automaton_of(const tri_parser *p, const tri_json_shape *shape) {
    return tri_automaton_at(p->schema, shape->first);
}

static const tri_number_rule *number_rule_of(const tri_parser *p, const tri_json_shape *shape) {
    return &TRI_ITEMS(p->schema->number_rules, tri_number_rule)[shape->first];
}

static tri_literal_rule literal_rule_of(const tri_parser *p, const candidate *c) {
    const tri_span taken = c->taken ? tri_interned(&p->states, c->taken - 1) : (tri_span){0};
    return (tri_literal_rule){p->schema, shape_of(p, c), (const void *)taken.data,
                              taken.size / sizeof(uint32_t)};
}

// Of a container, this reads only the opening bracket.
static bool reads(const tri_parser *p, candidate *c, uint8_t byte) {
    const tri_json_shape *shape = shape_of(p, c);
    switch (shape->kind) {
    case TRI_JSON_SHAPE_LITERALS: return tri_literal_step(literal_rule_of(p, c), &c->literal, byte);
    case TRI_JSON_SHAPE_STRING:
        return tri_string_step((tri_string_rule){automaton_of(p, shape), shape->max}, &c->string,
                               byte);
    case TRI_JSON_SHAPE_ANY_NUMBER:
        c->position = tri_automaton_edge(automaton_of(p, shape), c->position, byte)->target;
        return tri_automaton_distance(automaton_of(p, shape), c->position) != TRI_NONE;
    case TRI_JSON_SHAPE_NUMBER: return tri_number_step(number_rule_of(p, shape), &c->number, byte);
    default: return byte == (tri_has_keys(shape) ? '{' : '[');
    }
}

// For a level that is in a scalar, or after its closing bracket.
static bool is_whole(const tri_parser *p, const candidate *c) {
    const tri_json_shape *shape = shape_of(p, c);
    switch (shape->kind) {
    case TRI_JSON_SHAPE_LITERALS: return tri_literal_is_whole(literal_rule_of(p, c), &c->literal);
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
    p->work += now.count;
    return finish(p);
}

// ---- Going into a value ----

static bool is_limited_string(const tri_json_shape *shape) {
    return shape->kind == TRI_JSON_SHAPE_STRING && shape->max != TRI_NONE;
}

// Strings that differ only in `maxLength` are one group, and the longest stands for them all until
// the string ends. Any other shape is a group by itself.
static mark *mark_of(const tri_parser *p, uint32_t index) {
    const tri_json_shape *shape = tri_json_shape_at(p->schema, index);
    return is_limited_string(shape)
               ? &p->marks[TRI_ITEM_COUNT(p->schema->shapes, tri_json_shape) + shape->first]
               : &p->marks[index];
}

static const tri_schema_value *wanted_by(tri_parser *p, const candidate *c, uint32_t in) {
    const tri_member *member = tri_member_at(p->schema, shape_of(p, c), c->position);
    const tri_schema_value *value =
        tri_schema_value_at(p->schema, in == IN_KEY ? member->key : member->value);
    p->work += value->count;
    return value;
}

static void begin_value(tri_parser *p, uint32_t outer, uint32_t room, uint8_t byte) {
    const bool opens = byte == '[' || byte == '{';
    begin(p, (level){outer, .room = room - opens}, opens ? AFTER_OPENING : IN_SCALAR);
    p->stamp++;
}

static void try_shapes(tri_parser *p, const tri_schema_value *value, uint32_t taken, uint32_t room,
                       uint8_t byte) {
    for (uint32_t i = 0; i < value->count && !p->next_state.failed; i++) {
        candidate next = fresh(tri_option_at(p->schema, value, i), taken);
        if (shape_of(p, &next)->nesting > room || !reads(p, &next, byte)) continue;
        mark *group = mark_of(p, next.shape);
        if (!taken && group->stamp == p->stamp) {
            candidate *kept = (void *)(p->next_state.data + group->candidate);
            if (shape_of(p, &next)->max > shape_of(p, kept)->max) kept->shape = next.shape;
            continue;
        }
        if (!taken) *group = (mark){p->stamp, p->next_state.size};
        keep(p, &next);
    }
}

// `byte` begins the key or the member that the state `outer` is in.
static uint32_t enter(tri_parser *p, uint32_t outer, uint8_t byte) {
    if (outer == TRI_NONE) return TRI_NONE;
    const view around = view_of_state(p, outer);
    begin_value(p, outer, around.level.room, byte);
    for (const candidate *c = around.candidates; c < around.candidates + around.count; c++)
        try_shapes(p, wanted_by(p, c, around.level.phase), c->taken, around.level.room, byte);
    return finish(p);
}

// ---- Coming out of a value ----

// Whether the level that ends, whose whole candidates are marked, had one of the value's shapes.
static bool had_shape_of(const tri_parser *p, view ended, const tri_schema_value *value) {
    for (uint32_t i = 0; i < value->count; i++) {
        const uint32_t index = tri_option_at(p->schema, value, i);
        const tri_json_shape *shape = tri_json_shape_at(p->schema, index);
        const mark *group = mark_of(p, index);
        if (group->stamp == p->stamp &&
            (!is_limited_string(shape) ||
             ended.candidates[group->candidate].string.length <= shape->max))
            return true;
    }
    return false;
}

// Adds the literal that ends to the set's list. False if it is not one that the set may take.
static bool take_literal(tri_parser *p, view ended, candidate *set) {
    const uint32_t items = tri_option_at(p->schema, wanted_by(p, set, IN_MEMBER), 0);
    for (const candidate *c = ended.candidates; c < ended.candidates + ended.count;
         c++, p->work++) {
        if (c->shape != items || c->taken != set->taken || !is_whole(p, c)) continue;
        const tri_literal_rule rule = literal_rule_of(p, c);
        const size_t before = tri_literals_taken_before(rule, c->literal.first);
        tri_buffer list = {0};
        tri_buffer_append(&list, rule.taken, before * sizeof *rule.taken);
        tri_buffer_append(&list, &c->literal.first, sizeof *rule.taken);
        if (before < rule.taken_count)
            tri_buffer_append(&list, rule.taken + before,
                              (rule.taken_count - before) * sizeof *rule.taken);
        set->taken = intern(p, &list) + 1;
        tri_buffer_free(&list);
        return true;
    }
    return false;
}

// Members are counted only as far as it matters, so that the states of a long list repeat.
static void pass_member(const tri_json_shape *shape, candidate *c) {
    const bool limited = shape->max != TRI_NONE;
    if (tri_has_keys(shape)) {
        c->count += limited || c->count < shape->min;
        c->position = shape->kind == TRI_JSON_SHAPE_MAP ? 0 : c->position + 1;
    } else {
        c->position += limited || c->position < tri_max(shape->count, shape->min);
    }
}

static uint32_t leave(tri_parser *p, uint32_t state) {
    const view now = view_of_state(p, state);
    if (now.level.outer == TRI_NONE) return TRI_NONE;
    p->stamp++;
    p->work += now.count;
    bool whole = false;
    for (size_t i = 0; i < now.count; i++) {
        if (!is_whole(p, &now.candidates[i])) continue;
        *mark_of(p, now.candidates[i].shape) = (mark){p->stamp, i};
        whole = true;
    }
    if (!whole) return TRI_NONE;

    const view around = view_of_state(p, now.level.outer);
    const bool key = around.level.phase == IN_KEY;
    begin(p, around.level, key ? AFTER_KEY : AFTER_MEMBER);
    for (size_t i = 0; i < around.count && !p->failure; i++) {
        // A set's list is a new state, so the views are taken afresh.
        const view ended = view_of_state(p, state);
        candidate next = view_of_state(p, now.level.outer).candidates[i];
        if (shape_of(p, &next)->kind == TRI_JSON_SHAPE_SET
                ? !take_literal(p, ended, &next)
                : !had_shape_of(p, ended, wanted_by(p, &next, around.level.phase)))
            continue;
        if (!key) pass_member(shape_of(p, &next), &next);
        keep(p, &next);
    }
    return finish(p);
}

// ---- Arrays and objects ----

static bool member_fits(tri_parser *p, const tri_json_shape *shape, uint32_t index, uint32_t room) {
    p->work++;
    return tri_member_fits(p->schema, shape, tri_member_at(p->schema, shape, index), room);
}

// An object may skip optional members, as long as those that are left can meet its counts.
static void choose_property(tri_parser *p, candidate next, uint32_t room) {
    const tri_json_shape *shape = shape_of(p, &next);
    const bool counted = shape->min > 0 || shape->max != TRI_NONE;
    uint32_t required = 0, usable = 0; // after the one that is chosen
    for (uint32_t i = next.position; counted && i < shape->count; i++) {
        required += tri_member_at(p->schema, shape, i)->required;
        usable += member_fits(p, shape, i, room);
    }
    for (; next.position < shape->count; next.position++) {
        const bool needed = tri_member_at(p->schema, shape, next.position)->required;
        const bool fits = member_fits(p, shape, next.position, room);
        required -= counted && needed;
        usable -= counted && fits;
        if (fits && next.count + required < shape->max && next.count + 1 + usable >= shape->min)
            keep(p, &next);
        if (needed) break;
    }
}

// Keeps a candidate for each member that may come next.
static uint32_t choose_member(tri_parser *p, view now, phase then) {
    begin(p, now.level, then);
    for (size_t i = 0; i < now.count && p->work <= MAX_WORK; i++) {
        candidate next = now.candidates[i];
        const tri_json_shape *shape = shape_of(p, &next);
        if (shape->kind == TRI_JSON_SHAPE_OBJECT) {
            choose_property(p, next, now.level.room);
        } else if (shape->kind == TRI_JSON_SHAPE_MAP) {
            for (; next.position < shape->count && next.count < shape->max; next.position++)
                if (member_fits(p, shape, next.position, now.level.room)) keep(p, &next);
        } else if (next.position < shape->max &&
                   member_fits(p, shape, next.position, now.level.room)) {
            keep(p, &next);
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
        p->work += 1 + i - c->position;
        const candidate closed = fresh(c->shape, 0);
        if (i >= shape->count && (tri_has_keys(shape) ? c->count : c->position) >= shape->min)
            keep(p, &closed);
    }
    return finish(p);
}

// One space may follow a comma or a colon. In an indented document, any gap but that before a colon
// may be one space, or a line break with an indent.
static uint32_t read_blank(tri_parser *p, view now, uint8_t byte) {
    const uint32_t used = now.level.blanks, all = 1 + MAX_INDENT;
    const phase gap = (phase)now.level.phase;
    const bool allowed = p->schema->indented
                             ? gap != AFTER_KEY && byte != (used ? '\n' : '\t')
                             : byte == ' ' && (gap == AFTER_COMMA || gap == AFTER_COLON);
    if (used == all || gap == BEFORE_DOCUMENT || !allowed) return TRI_NONE;
    return change_phase(p, now, gap, used || byte == '\n' ? used + 1 : all);
}

static bool is_one_of(uint8_t byte, const char *bytes) {
    return byte && strchr(bytes, byte);
}

static uint32_t read_between_values(tri_parser *p, view now, uint8_t byte) {
    if (is_one_of(byte, " \t\n")) return read_blank(p, now, byte);
    const bool array = !tri_has_keys(shape_of(p, now.candidates));
    const bool closes = byte == (array ? ']' : '}');
    const bool begins_value = is_one_of(byte, "\"[{-0123456789tfn");
    const bool begins_member = array ? begins_value : byte == '"';
    const phase entered = array ? IN_MEMBER : IN_KEY;
    switch (now.level.phase) {
    case BEFORE_DOCUMENT:
        begin_value(p, TRI_NONE, now.level.room, byte);
        try_shapes(p, tri_schema_value_at(p->schema, now.candidates->position), 0, now.level.room,
                   byte);
        return finish(p);
    case AFTER_OPENING:
        if (closes) return close_container(p, now);
        return begins_member ? enter(p, choose_member(p, now, entered), byte) : TRI_NONE;
    case AFTER_COMMA:
        return begins_member ? enter(p, change_phase(p, now, entered, 0), byte) : TRI_NONE;
    case AFTER_KEY: return byte == ':' ? change_phase(p, now, AFTER_COLON, 0) : TRI_NONE;
    case AFTER_COLON:
        return begins_value ? enter(p, change_phase(p, now, IN_MEMBER, 0), byte) : TRI_NONE;
    default:
        if (closes) return close_container(p, now);
        return byte == ',' ? choose_member(p, now, AFTER_COMMA) : TRI_NONE;
    }
}

// ---- The parser ----

static bool may_be_over(view now) {
    return now.level.phase == IN_SCALAR || now.level.phase == AFTER_CLOSING;
}

uint32_t tri_parser_step(tri_parser *parser, uint32_t state, uint8_t byte) {
    if (parser->failure) return TRI_NONE;
    view now = view_of_state(parser, state);
    if (now.level.phase == IN_SCALAR) {
        const uint32_t next = continue_scalar(parser, now, byte);
        if (next != TRI_NONE || parser->failure) return next;
    }
    // Only the next byte shows that a number is over, so every value is closed that late.
    if (may_be_over(now)) {
        if (!is_one_of(byte, parser->schema->indented ? ",:]} \n" : ",:]}")) return TRI_NONE;
        state = leave(parser, state);
        if (state == TRI_NONE) return TRI_NONE;
        now = view_of_state(parser, state);
    }
    return read_between_values(parser, now, byte);
}

bool tri_parser_is_whole(const tri_parser *parser, uint32_t state) {
    const view now = view_of_state(parser, state);
    for (size_t i = 0; now.level.outer == TRI_NONE && may_be_over(now) && i < now.count; i++)
        if (is_whole(parser, &now.candidates[i])) return true;
    return false;
}

bool tri_parser_is_in_free_text(const tri_parser *parser, uint32_t state, uint32_t *room) {
    const view now = view_of_state(parser, state);
    if (now.level.phase != IN_SCALAR) return false;
    bool all_free = true;
    *room = 0;
    for (const candidate *c = now.candidates; c < now.candidates + now.count; c++) {
        const tri_json_shape *shape = shape_of(parser, c);
        if (shape->kind == TRI_JSON_SHAPE_STRING &&
            automaton_of(parser, shape)->takes_any_character &&
            tri_string_is_between_characters(&c->string))
            *room = (uint32_t)tri_max(*room, shape->max - c->string.length);
        else
            all_free = false;
    }
    return all_free || *room == TRI_NONE;
}

uint32_t tri_parser_start(tri_parser *parser, uint32_t value) {
    const tri_schema *schema = parser->schema;
    if (!parser->marks)
        parser->marks = tri_alloc(TRI_ITEM_COUNT(schema->shapes, tri_json_shape) +
                                      TRI_ITEM_COUNT(schema->automata, tri_automaton),
                                  sizeof(mark));
    if (!parser->marks) parser->failure = TRITIUM_OUT_OF_MEMORY;
    begin(parser, (level){TRI_NONE, .room = TRI_MAX_NESTING}, BEFORE_DOCUMENT);
    candidate whole = fresh(0, 0); // stands for the value, whatever its shape
    whole.position = value;
    keep(parser, &whole);
    return finish(parser);
}

// Copies a state from `old`, after those around it.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the document, which TRI_MAX_NESTING limits
static uint32_t copy_state(tri_parser *p, const tri_interner *old, uint32_t state) {
    view now = view_of(tri_interned(old, state));
    if (now.level.outer != TRI_NONE) now.level.outer = copy_state(p, old, now.level.outer);
    tri_buffer_truncate(&p->next_state, 0);
    tri_buffer_append(&p->next_state, &now.level, sizeof now.level);
    for (size_t i = 0; i < now.count; i++) {
        candidate next = now.candidates[i];
        if (next.taken) next.taken = tri_intern(&p->states, tri_interned(old, next.taken - 1)) + 1;
        if (now.candidates[i].taken && !next.taken) p->failure = TRITIUM_OUT_OF_MEMORY;
        keep(p, &next);
    }
    return finish(p);
}

uint32_t tri_parser_keep_only(tri_parser *parser, uint32_t state) {
    tri_interner old = parser->states;
    tri_buffer_free(&parser->next_state);
    *parser = (tri_parser){parser->schema, .marks = parser->marks, .stamp = parser->stamp};
    const uint32_t copy = copy_state(parser, &old, state);
    if (!parser->failure) {
        tri_interner_free(&old);
        return copy;
    }
    tri_interner_free(&parser->states);
    parser->states = old;
    return state;
}

void tri_parser_free(tri_parser *parser) {
    tri_interner_free(&parser->states);
    tri_buffer_free(&parser->next_state);
    free(parser->marks);
    *parser = (tri_parser){.schema = parser->schema};
}
