// The functions that any template may call: Jinja's, and the two that transformers adds.
#include "os/clock.h"
#include "text/jinja/builtins.h"
#include "text/jinja/print.h"

enum { MAX_RANGE = 100000 }; // as in Jinja's sandbox
enum { MAX_DATE_BYTES = 128 };

static tri_value range(tri_jinja *j, const tri_call *c) {
    const bool has_start = c->argument[1].kind != TRI_VALUE_ABSENT;
    const int64_t stop = tri_value_integer(j, c->argument[has_start]);
    const int64_t step = tri_integer_or(j, c->argument[2], 1);
    if (step == 0) tri_jinja_fail(j, "a range's step is zero");
    const int64_t start = has_start ? tri_value_integer(j, c->argument[0]) : 0;
    tri_list numbers = {0};
    for (int64_t i = start; step > 0 ? i < stop : i > stop;) {
        if (numbers.count == MAX_RANGE)
            tri_jinja_fail(j, "a range has more than the limit of %d numbers", MAX_RANGE);
        tri_list_push(j, &numbers, tri_int(i));
        if (__builtin_add_overflow(i, step, &i)) break;
    }
    return tri_collection(TRI_VALUE_LIST, numbers);
}

static tri_value dict(tri_jinja *j, const tri_call *c) {
    const tri_list sources = c->all.positional, named = c->all.named;
    if (sources.count > 1)
        tri_jinja_fail(j, "a dict or a namespace is made from one other at most");
    tri_list pairs = {0}, made = {0};
    if (sources.count == 1)
        pairs = sources.items->kind == TRI_VALUE_DICT ? tri_dict_items(j, sources.items->list)
                                                      : tri_value_items(j, *sources.items);
    for (size_t i = 0; i < pairs.count; i++) {
        const tri_list pair = tri_value_items(j, pairs.items[i]);
        if (pair.count != 2) tri_jinja_fail(j, "a dict is made from pairs of a key and a value");
        tri_dict_set(j, &made, pair.items[0], pair.items[1]);
    }
    for (size_t i = 0; i < named.count; i += 2)
        tri_dict_set(j, &made, named.items[i], named.items[i + 1]);
    return tri_collection(TRI_VALUE_DICT, made);
}

static tri_value make_namespace(tri_jinja *j, const tri_call *c) {
    tri_list *attributes = tri_jinja_alloc(j, 1, sizeof *attributes);
    *attributes = dict(j, c).list;
    return (tri_value){.kind = TRI_VALUE_NAMESPACE, .attributes = attributes};
}

// `self` is a pair of the separator and whether it has been called.
static tri_value next_separator(tri_jinja *j, const tri_call *c) {
    (void)j;
    tri_value *state = c->self.list.items;
    const bool first = !state[1].integer;
    state[1] = tri_bool(true);
    return first ? tri_string(TRI_EMPTY_STR) : state[0];
}

static tri_value joiner(tri_jinja *j, const tri_call *c) {
    static const tri_builtin NEXT = {"joiner", "", next_separator, 0};
    const tri_value separator = c->argument[0].kind == TRI_VALUE_ABSENT
                                    ? tri_string(tri_str_copy(j, tri_span_of(", "), false))
                                    : c->argument[0];
    tri_value *state = tri_jinja_alloc(j, 1, sizeof *state);
    *state = tri_pair(j, separator, tri_bool(false));
    return (tri_value){.kind = TRI_VALUE_FUNCTION, .function = {&NEXT, state}};
}

static tri_value raise_exception(tri_jinja *j, const tri_call *c) {
    const tri_span message = tri_str_span(tri_print(j, c->argument[0]));
    tri_jinja_fail(j, "it refuses this conversation: %.*s", tri_span_cut(message, 320),
                   message.data);
}

// Windows' C library lacks the conversions that C99 added, so they are written with older ones.
static const char *in_c89(char letter) {
    switch (letter) {
    case 'D': return "%m/%d/%y";
    case 'e': return "%d";
    case 'F': return "%Y-%m-%d";
    case 'R': return "%H:%M";
    case 'T': return "%H:%M:%S";
    default: return NULL;
    }
}

static size_t write_date(tri_jinja *j, char letter, const struct tm *now, char *date) {
    if (!letter || !strchr("aAbBcdDeFHIjmMpRSTUwWxXyY%", letter))
        tri_jinja_fail(j, "strftime_now does not know the conversion %%%c",
                       letter >= ' ' && letter <= '~' ? letter : '?');
    tri_jinja_spend(j, 16);
    const char single[] = {'%', letter, 0};
    const char *format = in_c89(letter) ? in_c89(letter) : single;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    return strftime(date, MAX_DATE_BYTES, format, now);
#pragma GCC diagnostic pop
}

// strftime is given one standard conversion at a time, since C libraries differ on the rest, and
// Windows' may end the program. A minus, as in %-d, drops the padding.
static tri_value strftime_now(tri_jinja *j, const tri_call *c) {
    const tri_str format = tri_value_str(j, c->argument[0]);
    struct tm now;
    if (!tri_local_time(&now)) tri_jinja_fail(j, "the system does not tell the date");
    tri_str out = TRI_EMPTY_STR;
    for (size_t at = 0; at < format.size; at++) {
        if (format.data[at] != '%' || at + 1 == format.size) {
            tri_str_append(j, &out, tri_str_part(format, at, at + 1));
            continue;
        }
        const bool bare = format.data[at + 1] == '-' && at + 2 < format.size;
        at += 1 + (size_t)bare;
        char date[MAX_DATE_BYTES];
        const size_t size = write_date(j, format.data[at], &now, date);
        const size_t padding = bare && size > 0 ? tri_min(strspn(date, "0"), size - 1) : 0;
        if (format.data[at] == 'e' && size > 0 && *date == '0') *date = ' ';
        tri_str_append_bytes(j, &out, (tri_span){date + padding, size - padding}, format.marks[at]);
    }
    return tri_string(out);
}

const tri_builtin tri_global_functions[] = {{"range", "start stop? step?", range, 0},
                                            {"dict", TRI_ANY_ARGUMENTS, dict, 0},
                                            {"namespace", TRI_ANY_ARGUMENTS, make_namespace, 0},
                                            {"joiner", "sep?", joiner, 0},
                                            {"raise_exception", "message", raise_exception, 0},
                                            {"strftime_now", "format", strftime_now, 0},
                                            {0}};
