#include "text/grammar/regex.h"

#include "text/grammar/intern.h"
#include "text/utf8.h"

enum { MAX_INSTRUCTIONS = 50000, MAX_GROUP_DEPTH = 32 };

typedef struct reader {
    tri_program *program;
    tri_span rest;
    tritium_error *error;
} reader;

static uint32_t here(const reader *r) {
    return TRI_ITEM_COUNT(r->program->instructions, tri_instruction);
}

static uint32_t range_count(const reader *r) {
    return TRI_ITEM_COUNT(r->program->ranges, tri_code_range);
}

static void emit(reader *r, tri_instruction instruction) {
    tri_buffer_append(&r->program->instructions, &instruction, sizeof instruction);
}

static void emit_jump(reader *r, tri_operation operation, uint32_t target) {
    emit(r, (tri_instruction){operation, .jump = (int32_t)target - (int32_t)here(r)});
}

// Turns the instruction at `at` into a jump to the next one to be emitted.
static void patch(reader *r, uint32_t at, tri_operation operation) {
    if (at >= here(r)) return; // memory ran out
    TRI_ITEMS(r->program->instructions, tri_instruction)
    [at] = (tri_instruction){operation, .jump = (int32_t)(here(r) - at)};
}

static bool at(const reader *r, const char *text) {
    return tri_span_starts_with(r->rest, tri_span_of(text));
}

static bool take(reader *r, const char *text) {
    const bool found = at(r, text);
    if (found) r->rest = tri_span_from(r->rest, strlen(text));
    return found;
}

static uint32_t take_character(reader *r) {
    const tri_character character = tri_utf8_read(r->rest);
    r->rest = tri_span_from(r->rest, character.size);
    return character.code;
}

static tritium_status malformed(reader *r, const char *cause) {
    return TRI_FAIL(r->error, TRITIUM_BAD_ARGUMENT, "%s", cause);
}

static tritium_status unsupported(reader *r, tri_span from, size_t size) {
    return TRI_FAIL(r->error, TRITIUM_UNSUPPORTED, "%.*s is not supported",
                    tri_span_cut(from, size), from.data);
}

static tritium_status too_long(reader *r) {
    return TRI_FAIL(r->error, TRITIUM_UNSUPPORTED,
                    "it has over %d parts with its repetitions written out", MAX_INSTRUCTIONS);
}

// ---- Sets of characters ----

static const tri_code_range DIGITS[] = {{'0', '9'}};
static const tri_code_range WORD[] = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
static const tri_code_range LINE_ENDS[] = {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};
static const tri_code_range SPACES[] = {
    {'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A},
    {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF}};

static const struct {
    const char *name, *opposite;
    const tri_code_range *ranges;
    size_t count;
} CLASSES[] = {{"\\d", "\\D", DIGITS, TRI_COUNT(DIGITS)},
               {"\\w", "\\W", WORD, TRI_COUNT(WORD)},
               {"\\s", "\\S", SPACES, TRI_COUNT(SPACES)}};

static void add_range(reader *r, uint32_t first, uint32_t last) {
    tri_buffer_append(&r->program->ranges, &(tri_code_range){first, last}, sizeof(tri_code_range));
}

static void add_all_but(reader *r, const tri_code_range *ranges, size_t count) {
    for (size_t i = 0; i <= count; i++)
        add_range(r, i ? ranges[i - 1].last + 1 : 0,
                  i < count ? ranges[i].first - 1 : TRI_MAX_CODE_POINT);
}

static bool take_class(reader *r) {
    for (size_t i = 0; i < TRI_COUNT(CLASSES); i++) {
        if (take(r, CLASSES[i].name))
            tri_buffer_append(&r->program->ranges, CLASSES[i].ranges,
                              CLASSES[i].count * sizeof(tri_code_range));
        else if (take(r, CLASSES[i].opposite))
            add_all_but(r, CLASSES[i].ranges, CLASSES[i].count);
        else
            continue;
        return true;
    }
    return false;
}

static tritium_status read_hex(reader *r, size_t digits, uint32_t *code) {
    for (*code = 0; digits > 0; digits--) {
        const int value = r->rest.size ? tri_hex_value(take_character(r)) : -1;
        if (value < 0) return malformed(r, "\\x needs two hexadecimal digits, and \\u four");
        *code = 16 * *code + (uint32_t)value;
    }
    return TRITIUM_OK;
}

static tritium_status read_literal(reader *r, uint32_t *code) {
    static const char CONTROLS[] = "tnvfr"; // in the order of their codes
    const tri_span start = r->rest;
    if (take(r, "\\x")) return read_hex(r, 2, code);
    if (take(r, "\\u")) {
        TRI_TRY(read_hex(r, 4, code));
        return tri_is_surrogate(*code) ? unsupported(r, start, 6) : TRITIUM_OK;
    }
    const bool escaped = take(r, "\\");
    if (!r->rest.size) return malformed(r, "it ends too soon");
    *code = take_character(r);
    if (!escaped) return TRITIUM_OK;
    const char *control = *code && *code < 0x80 ? strchr(CONTROLS, (int)*code) : NULL;
    const bool letter = (*code | 0x20) >= 'a' && (*code | 0x20) <= 'z';
    if (control)
        *code = '\t' + (uint32_t)(control - CONTROLS);
    else if (letter || (*code >= '0' && *code <= '9'))
        return unsupported(r, start, 2);
    return TRITIUM_OK;
}

// A class cannot end a range, so the dash before it stands for itself.
static bool at_dash_and_class(const reader *r) {
    return at(r, "-\\") && r->rest.size > 2 && r->rest.data[2] && strchr("dDwWsS", r->rest.data[2]);
}

static tritium_status read_member(reader *r, bool in_brackets) {
    if (take_class(r)) return TRITIUM_OK;
    uint32_t first = 0;
    TRI_TRY(read_literal(r, &first));
    uint32_t last = first;
    if (in_brackets && !at(r, "-]") && !at_dash_and_class(r) && take(r, "-"))
        TRI_TRY(read_literal(r, &last));
    if (last < first) return malformed(r, "a range runs backwards");
    add_range(r, first, last);
    return TRITIUM_OK;
}

static tritium_status read_set(reader *r) {
    tri_instruction set = {TRI_OP_IN, .first_range = range_count(r)};
    if (take(r, ".")) {
        add_all_but(r, LINE_ENDS, TRI_COUNT(LINE_ENDS));
    } else if (take(r, "[")) {
        if (take(r, "^")) set.operation = TRI_OP_NOT_IN;
        while (!take(r, "]")) TRI_TRY(read_member(r, true));
    } else {
        TRI_TRY(read_member(r, false));
    }
    set.range_count = range_count(r) - set.first_range;
    emit(r, set);
    return TRITIUM_OK;
}

// ---- Repetition ----

static bool take_count(reader *r, uint32_t *count) {
    const size_t before = r->rest.size;
    uint32_t value = 0;
    while (r->rest.size && r->rest.data[0] >= '0' && r->rest.data[0] <= '9')
        value = (uint32_t)tri_min(10 * value + take_character(r) - '0', MAX_INSTRUCTIONS);
    if (r->rest.size < before) *count = value;
    return r->rest.size < before;
}

// Any other brace stands for itself.
static bool at_count(const reader *r) {
    if (r->rest.size < 2 || r->rest.data[0] != '{') return false;
    return r->rest.data[1] == ',' || (r->rest.data[1] >= '0' && r->rest.data[1] <= '9');
}

// Leaves `*min` and `*max` alone when there is none. TRI_NONE is no upper limit.
static tritium_status read_quantifier(reader *r, uint32_t *min, uint32_t *max) {
    if (take(r, "*")) {
        *min = 0;
        *max = TRI_NONE;
    } else if (take(r, "+")) {
        *max = TRI_NONE;
    } else if (take(r, "?")) {
        *min = 0;
    } else if (at_count(r)) {
        take(r, "{");
        const bool counted = take_count(r, min);
        *max = *min;
        if (take(r, ",") && !take_count(r, max)) *max = TRI_NONE;
        if (!counted || !take(r, "}") || *max < *min)
            return malformed(r, "a { must begin a count such as {2,5}, or be written \\{");
    } else {
        return TRITIUM_OK;
    }
    take(r, "?"); // laziness changes the match, but not whether there is one
    return TRITIUM_OK;
}

// Repeats the instructions from `start` on, of which the first is a placeholder.
static tritium_status repeat(reader *r, uint32_t start) {
    uint32_t min = 1, max = 1;
    TRI_TRY(read_quantifier(r, &min, &max));
    const uint32_t size = here(r) - start, copies = max == TRI_NONE ? min + 1 : max;
    if (start + (uint64_t)size * copies > MAX_INSTRUCTIONS) return too_long(r);

    tri_buffer *code = &r->program->instructions;
    const size_t offset = start * sizeof(tri_instruction), bytes = size * sizeof(tri_instruction);
    if (copies == 0) tri_buffer_truncate(code, offset);
    for (uint32_t i = 1; i < copies; i++) {
        char *copy = tri_buffer_extend(code, bytes);
        if (copy) memcpy(copy, code->data + offset, bytes);
    }
    if (max == TRI_NONE) emit_jump(r, TRI_OP_JUMP, start + min * size);
    for (uint32_t i = min; i < copies; i++) patch(r, start + i * size, TRI_OP_FORK);
    return TRITIUM_OK;
}

// ---- Groups and alternatives ----

// A placeholder does nothing until it is patched.
static uint32_t emit_placeholder(reader *r) {
    const uint32_t placeholder = here(r);
    emit_jump(r, TRI_OP_JUMP, placeholder + 1);
    return placeholder;
}

typedef struct group {
    uint32_t start;  // a placeholder for its repetition
    uint32_t branch; // a placeholder before its latest alternative
    uint32_t exit;   // a placeholder after the alternative before that, or TRI_NONE
} group;

static group open_group(reader *r) {
    const uint32_t start = emit_placeholder(r);
    return (group){start, emit_placeholder(r), TRI_NONE};
}

// Each alternative leaves through the exit of the next.
static void add_branch(reader *r, group *open) {
    patch(r, open->exit, TRI_OP_JUMP);
    open->exit = emit_placeholder(r);
    patch(r, open->branch, TRI_OP_FORK);
    open->branch = emit_placeholder(r);
}

static tritium_status read_group_kind(reader *r) {
    const tri_span start = r->rest;
    take(r, "(");
    if (!at(r, "?") || take(r, "?:")) return TRITIUM_OK;
    if (at(r, "?<=") || at(r, "?<!")) return unsupported(r, start, 4);
    if (!take(r, "?<") && !take(r, "?P<")) return unsupported(r, start, 3);
    while (r->rest.size && !take(r, ">")) take_character(r);
    return TRITIUM_OK;
}

static tritium_status read_term(reader *r) {
    if (take(r, "^")) {
        emit(r, (tri_instruction){.operation = TRI_OP_AT_START});
    } else if (take(r, "$")) {
        emit(r, (tri_instruction){.operation = TRI_OP_AT_END});
    } else if (at(r, "*") || at(r, "+") || at(r, "?") || at_count(r)) {
        return malformed(r, "a quantifier has nothing to repeat");
    } else {
        const uint32_t start = emit_placeholder(r);
        TRI_TRY(read_set(r));
        return repeat(r, start);
    }
    return TRITIUM_OK;
}

typedef enum extent {
    WHOLE_SOURCE,
    LOOKAHEAD,      // up to its closing bracket
    AFTER_LOOKAHEAD // which would bind only the first of several alternatives
} extent;

static tritium_status read_expression(reader *r, extent part) {
    group open[MAX_GROUP_DEPTH + 1] = {open_group(r)};
    size_t depth = 0;
    while (r->rest.size && !(part == LOOKAHEAD && depth == 0 && at(r, ")"))) {
        if (here(r) > MAX_INSTRUCTIONS) return too_long(r);
        if (at(r, "(")) {
            if (depth == MAX_GROUP_DEPTH)
                return TRI_FAIL(r->error, TRITIUM_UNSUPPORTED, "its groups nest deeper than %d",
                                MAX_GROUP_DEPTH);
            TRI_TRY(read_group_kind(r));
            open[++depth] = open_group(r);
        } else if (take(r, ")")) {
            if (depth == 0) return malformed(r, "a ) closes no group");
            patch(r, open[depth].exit, TRI_OP_JUMP);
            TRI_TRY(repeat(r, open[depth--].start));
        } else if (take(r, "|")) {
            if (part == AFTER_LOOKAHEAD && depth == 0)
                return TRI_FAIL(r->error, TRITIUM_UNSUPPORTED,
                                "a lookahead in one alternative is not supported");
            add_branch(r, &open[depth]);
        } else {
            TRI_TRY(read_term(r));
        }
    }
    patch(r, open[0].exit, TRI_OP_JUMP);
    return depth || (part == LOOKAHEAD && !take(r, ")")) ? malformed(r, "a ( is never closed")
                                                         : TRITIUM_OK;
}

// ---- Programs ----

static uint32_t begin_entry(reader *r) {
    const uint32_t entry = here(r);
    tri_buffer_append(&r->program->entries, &entry, sizeof entry);
    return entry;
}

static tritium_status end_entry(reader *r, bool avoided) {
    tri_program *program = r->program;
    emit(r, (tri_instruction){.operation = avoided ? TRI_OP_REJECTED : TRI_OP_MATCHED});
    program->wanted += !avoided;
    const bool failed =
        program->instructions.failed || program->ranges.failed || program->entries.failed;
    return failed ? TRI_NO_MEMORY(r->error, "a pattern") : TRITIUM_OK;
}

// A lookahead at the very start is one more expression for the same text.
static tritium_status add_with_lookaheads(reader *r) {
    take(r, "^");
    for (bool avoided; (avoided = take(r, "(?!")) || take(r, "(?=");) {
        begin_entry(r);
        TRI_TRY(read_expression(r, LOOKAHEAD));
        TRI_TRY(end_entry(r, avoided));
    }
    begin_entry(r);
    TRI_TRY(read_expression(r, AFTER_LOOKAHEAD));
    return end_entry(r, false);
}

tritium_status tri_program_add(tri_program *program, tri_span source, bool avoided,
                               tritium_error *error) {
    reader r = {program, source, error};
    if (!avoided && (at(&r, "^(?=") || at(&r, "^(?!"))) return add_with_lookaheads(&r);
    const uint32_t entry = begin_entry(&r);
    // Any characters may come before the match.
    emit_jump(&r, TRI_OP_FORK, entry + 3);
    emit(&r, (tri_instruction){.operation = TRI_OP_NOT_IN});
    emit_jump(&r, TRI_OP_JUMP, entry);
    TRI_TRY(read_expression(&r, WHOLE_SOURCE));
    return end_entry(&r, avoided);
}

tritium_status tri_program_avoid_text(tri_program *program, tri_span text, tritium_error *error) {
    reader r = {program, text, error};
    begin_entry(&r);
    while (r.rest.size) {
        if (here(&r) > MAX_INSTRUCTIONS) return too_long(&r);
        emit(&r, (tri_instruction){TRI_OP_IN, .first_range = range_count(&r), .range_count = 1});
        const uint32_t code = take_character(&r);
        add_range(&r, code, code);
    }
    emit(&r, (tri_instruction){.operation = TRI_OP_AT_END});
    return end_entry(&r, true);
}

void tri_program_free(tri_program *program) {
    tri_buffer_free(&program->instructions);
    tri_buffer_free(&program->ranges);
    tri_buffer_free(&program->entries);
}
