// Breaking a reply into lines as it arrives.
#include "cli/frame/wrap.h"
#include "support/check.h"
#include "text/utf8.h"

// The result is the same whether the text comes whole or a character at a time.
static void check_wrapped(const char *text, size_t columns, const char *expected) {
    for (int whole = 0; whole < 2; whole++) {
        cli_wrap wrap = {0};
        tri_buffer out = {0};
        for (tri_span rest = tri_span_of(text); rest.size > 0;) {
            const size_t size = whole ? rest.size : tri_utf8_read(rest).size;
            cli_wrap_add(&wrap, (tri_span){rest.data, size}, columns, &out);
            rest = tri_span_from(rest, size);
        }
        cli_wrap_end(&wrap, columns, &out);
        assert_string_equal(out.data, expected);
        tri_buffer_free(&out);
    }
}

static void lines_break_between_words(void **state) {
    (void)state;
    check_wrapped("one two three  four", 7, "one two\nthree\nfour");
    check_wrapped("  - one two\n\nthree ", 8, "  - one\ntwo\n\nthree ");
    check_wrapped("a unbreakable b cd", 5, "a\nunbreakable b\ncd");
}

static void characters_count_by_their_width(void **state) {
    (void)state;
    check_wrapped("café the\xCC\x81 a", 8, "café the\xCC\x81\na");
    check_wrapped("模型模 ab", 8, "模型模\nab");
    check_wrapped("\ta b", 10, "\ta\nb");
}

static void code_blocks_are_left_alone(void **state) {
    (void)state;
    check_wrapped("```c\nint a = b + c;\n```\nint a = b", 6,
                  "```c\nint a = b + c;\n```\nint a\n= b");
}

static void text_without_blanks_is_not_held_back(void **state) {
    (void)state;
    cli_wrap wrap = {0};
    tri_buffer out = {0};
    cli_wrap_add(&wrap, tri_span_of("模型"), 80, &out);
    assert_string_equal(out.data, "模型");
    cli_wrap_end(&wrap, 80, &out);
    tri_buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_break_between_words),
        cmocka_unit_test(characters_count_by_their_width),
        cmocka_unit_test(code_blocks_are_left_alone),
        cmocka_unit_test(text_without_blanks_is_not_held_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
