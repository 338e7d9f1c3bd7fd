// Any bytes as a chat template, run on variables that hold a secret.
#include "base/json.h"
#include "fuzz/fuzz.h"
#include "text/jinja/jinja.h"

// The seeds use these names.
static const char VARIABLES[] =
    "{\"s\": \" H\\u00e9, w\\u00f6rld \\u0416!\\n\", \"csv\": \"a,b,,c\", \"n\": 7, \"x\": 2.5, "
    "\"nothing\": null, \"xs\": [3, 1, 2], \"words\": [\"b\", \"A\"], "
    "\"d\": {\"z\": 1, \"a\": [true, null, \"\\u0416\"], \"items\": {}}, "
    "\"people\": [{\"name\": \"Bo\", \"age\": 3}, {\"name\": \"al\", \"age\": 3, \"v\": 0}], "
    "\"tree\": [{\"n\": \"a\", \"c\": [{\"n\": \"b\"}]}]}";

// The first byte of U+0416. Only an escape or the byte itself could put it in a template's text.
enum { SECRET = 0xD0 };

static bool could_spell_the_secret(tri_span source) {
    for (size_t i = 0; i < source.size; i++)
        if ((uint8_t)source.data[i] >= SECRET || source.data[i] == '\\') return true;
    return false;
}

bool fuzz_target(const uint8_t *data, size_t size) {
    static const tri_jinja_limits LIMITS = {.steps = 100000, .memory = 4 << 20, .text = 1 << 16};
    tri_jinja_input input = {.source = {(const char *)data, size}, .limits = &LIMITS};
    REQUIRE(ACCEPTS(tri_json_parse(VARIABLES, sizeof VARIABLES - 1, "the variables",
                                   &input.variables, &fuzz_error)));
    tri_buffer text = {0}, marks = {0};
    const bool accepted = ACCEPTS(tri_jinja_render(&input, &text, &marks, &fuzz_error));
    REQUIRE(accepted || strncmp(fuzz_error.message, "line ", 5) == 0);
    REQUIRE(text.size == marks.size);
    if (!could_spell_the_secret(input.source))
        for (size_t i = 0; i < text.size; i++)
            REQUIRE((uint8_t)text.data[i] != SECRET || marks.data[i]);
    tri_buffer_free(&text);
    tri_buffer_free(&marks);
    json_decref(input.variables);
    return accepted;
}
