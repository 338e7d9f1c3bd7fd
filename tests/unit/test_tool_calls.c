// The forms of tool calls: what is read from them however they are cut, and what is refused.
#include <stdlib.h>

#include "support/check.h"
#include "text/tokenizer/tokenizer.h"
#include "text/tools/calls.h"

static const char TOOLS[] =
    "[{'type':'function','function':{'name':'get_all'}},"
    " {'type':'function','function':{'name':'get','parameters':{'properties':{"
    "   'text':{'type':'string'},'count':{'type':'integer','maximum':20},'on':{'type':'boolean'},"
    "   'maybe':{'type':['string','null']},'any':{},'mode':{'enum':['a<b','a','x\\ny\\u001f']},"
    "   'rows':{'type':'array','items':{'$ref':'#/$defs/row'}},'a>b':{'maxLength':2}},"
    "   '$defs':{'row':{'properties':{'k':{'type':'string'}}}}}}},"
    " {'type':'function','function':{'name':'put','parameters':{'required':['id'],"
    "   'properties':{'id':{'type':'string','pattern':'^[a-c]{2}$'}}}}},"
    " {'type':'function','function':{'name':'map','parameters':{"
    "   'additionalProperties':{'type':'number'}}}}]";

#define CALL(name, parameters) \
    "<tool_call>\n<function=" name ">\n" parameters "</function>\n</tool_call>"
#define WITH(key, value) "<parameter=" key ">\n" value "\n</parameter>\n"
#define GET(key, value) CALL("get", WITH(key, value))
#define WRAPPED(name, arguments) \
    "<tool_call>\n{\"name\": \"" name "\", \"arguments\": " arguments "}\n</tool_call>"

typedef struct setting {
    tri_call_form form;
    bool forced, single;
    const char *schema;
} setting;

static const setting TAGS = {.form = TRI_CALL_TAGS}, JSON = {.form = TRI_CALL_WRAPPED};
static const setting BARE = {.form = TRI_CALL_BARE, .forced = true};

static tritium_tokenizer *tokenizer;
static json_t *request;

static int set_up(void **state) {
    (void)state;
    char text[sizeof TOOLS];
    for (size_t i = 0; i < sizeof text; i++) text[i] = (char)(TOOLS[i] == '\'' ? '"' : TOOLS[i]);
    request = json_pack("{so}", "tools", json_loads(text, 0, NULL));
    return !request ||
           tritium_tokenizer_open(TEST_DATA "/tiny/packed/tokenizer.json", &tokenizer, NULL);
}

static int tear_down(void **state) {
    (void)state;
    json_decref(request);
    tritium_tokenizer_close(tokenizer);
    return 0;
}

static tri_calls *start(setting how) {
    tri_tool_set set;
    assert_ok(tri_tool_set_read(&set, request, &test_error));
    set.forced = how.forced;
    set.parallel = !how.single;
    tri_calls *calls;
    assert_ok(tri_calls_create(&set, how.form, how.schema, false, tokenizer, &calls, &test_error));
    return calls;
}

// Notes the words, and each call as " [NAME]ARGUMENTS".
static tritium_status note(tri_calls *calls, tri_span text, bool last, tri_buffer *notes) {
    tri_call_delta delta;
    TRI_TRY(tri_calls_read(calls, text, last, &delta, &test_error));
    tri_buffer_append(notes, delta.content.data, delta.content.size);
    if (delta.name) tri_buffer_printf(notes, " [%s]", delta.name);
    tri_buffer_append(notes, delta.arguments.data, delta.arguments.size);
    json_t *valid = json_stringn(delta.arguments.data, delta.arguments.size);
    assert_non_null(valid);
    json_decref(valid);
    return TRITIUM_OK;
}

// Byte by byte, and in runs of 20 cut at every byte: too short to hold parts of two calls.
static void assert_reads(setting how, const char *text, const char *expected) {
    const size_t size = strlen(text);
    for (size_t stride = 1; stride <= 20; stride += 19)
        for (size_t cut = 0; cut < stride; cut++) {
            tri_calls *calls = start(how);
            tri_buffer notes = {0};
            for (size_t at = 0, end = cut; at < size; at = end, end += stride) {
                end = tri_min(end, size);
                assert_ok(note(calls, (tri_span){text + at, end - at}, end == size, &notes));
            }
            assert_string_equal(notes.data, expected);
            assert_true(tri_calls_may_end(calls));
            tri_buffer_free(&notes);
            tri_calls_destroy(calls);
        }
}

// Only the last byte is refused.
static void assert_refuses(setting how, const char *text) {
    tri_calls *calls = start(how);
    tri_buffer notes = {0};
    for (; text[1]; text++) assert_ok(note(calls, (tri_span){text, 1}, false, &notes));
    assert_fails(note(calls, tri_span_of(text), false, &notes), TRITIUM_BAD_ARGUMENT, "not fit");
    tri_buffer_free(&notes);
    tri_calls_destroy(calls);
}

static void words_stay_words(void **state) {
    (void)state;
    assert_reads(TAGS, "a <b> <<tool_cal\n\n <tool_call \xC3\xA9 <tool",
                 "a <b> <<tool_cal\n\n <tool_call \xC3\xA9 <tool");
    assert_reads(TAGS, "Let me <see>. \n\n" CALL("get_all", ""), "Let me <see>. [get_all]{}");
    assert_reads(JSON, "<tool_<" WRAPPED("get", "{}"), "<tool_< [get]{}");
}

static void bare_strings_are_escaped(void **state) {
    (void)state;
    assert_reads(TAGS, GET("text", "\n \"\xC3\xA9\xF0\x9F\x98\x80\\\t\x01\n"),
                 " [get]{\"text\":\"\\n \\\"\xC3\xA9\xF0\x9F\x98\x80\\\\\\t\\u0001\\n\"}");
    assert_reads(TAGS, GET("text", "a\n</param\n<</parameter> b<"),
                 " [get]{\"text\":\"a\\n</param\\n<</parameter> b<\"}");
    assert_reads(TAGS, GET("text", ""), " [get]{\"text\":\"\"}");
    assert_reads(TAGS, CALL("get", "<parameter=text>\n</parameter>\n"), " [get]{\"text\":\"\"}");
    assert_reads(TAGS, CALL("get", "<parameter=count>\n3</parameter>\n"), " [get]{\"count\":3}");
    assert_reads(TAGS, GET("mode", "a"), " [get]{\"mode\":\"a\"}");
    assert_reads(TAGS, GET("mode", "a<b"), " [get]{\"mode\":\"a<b\"}");
    assert_reads(TAGS, GET("mode", "x\ny\x1F"), " [get]{\"mode\":\"x\\ny\\u001F\"}");
    assert_reads(TAGS, GET("a>b", "xy"), " [get]{\"a>b\":\"xy\"}");
}

static void types_come_from_the_schema(void **state) {
    (void)state;
    assert_reads(TAGS, CALL("get", WITH("text", "12") WITH("count", "12") WITH("on", "True")),
                 " [get]{\"text\":\"12\",\"count\":12,\"on\":true}");
    assert_reads(TAGS, CALL("get", WITH("text", "None") WITH("on", "false") WITH("maybe", "None")),
                 " [get]{\"text\":\"None\",\"on\":false,\"maybe\":null}");
    assert_reads(TAGS, GET("maybe", "nullify"), " [get]{\"maybe\":\"nullify\"}");
    assert_reads(TAGS, GET("maybe", "Nonesuch"), " [get]{\"maybe\":\"Nonesuch\"}");
    assert_reads(TAGS, GET("any", "[1, {\"a\": \"]\\\"\"}]"),
                 " [get]{\"any\":[1, {\"a\": \"]\\\"\"}]}");
    assert_reads(TAGS, GET("any", "[1] or"), " [get]{\"any\":\"[1] or\"}");
    assert_reads(TAGS, GET("any", "1\n2"), " [get]{\"any\":\"1\\n2\"}");
    assert_reads(TAGS, GET("any", "1,\"mode\":\"a\""),
                 " [get]{\"any\":\"1,\\\"mode\\\":\\\"a\\\"\"}");
    assert_reads(TAGS, GET("rows", "[{\"k\": \"</parameter>\"}]"),
                 " [get]{\"rows\":[{\"k\": \"</parameter>\"}]}");
    assert_reads(TAGS, CALL("map", WITH("x \"y\"", "1.5")), " [map]{\"x \\\"y\\\"\":1.5}");
}

static void calls_follow_one_another(void **state) {
    (void)state;
    assert_reads(TAGS, CALL("put", WITH("id", "ab")) "\n" CALL("get", "") "\n",
                 " [put]{\"id\":\"ab\"} [get]{}");
    assert_reads(JSON,
                 WRAPPED("get", "{\"text\": \"}\\\"\xC3\xA9\"}") "\n" WRAPPED("get_all", "{}"),
                 " [get]{\"text\": \"}\\\"\xC3\xA9\"} [get_all]{}");
    assert_reads(BARE, "{\"name\": \"put\", \"arguments\": {\"id\": \"cc\"}}",
                 " [put]{\"id\": \"cc\"}");
    assert_refuses((setting){.form = TRI_CALL_TAGS, .single = true}, CALL("get", "") "\n");
    assert_refuses(TAGS, CALL("get", "") "\nA");
}

static void a_document_may_stand_in_place_of_calls(void **state) {
    (void)state;
    const setting how = {.form = TRI_CALL_TAGS, .schema = "{\"items\": {\"type\": \"string\"}}"};
    assert_reads(how, "[\"<tool_call>\"]", "[\"<tool_call>\"]");
    assert_reads(how, CALL("get", ""), " [get]{}");
    assert_refuses(how, "[1");
}

static void what_breaks_a_call_is_refused(void **state) {
    (void)state;
    assert_refuses((setting){.form = TRI_CALL_TAGS, .forced = true}, "A");
    assert_refuses(TAGS, "<tool_call> ");
    assert_refuses(TAGS, "<tool_call>\n<function=ge>");
    assert_refuses(TAGS, "<tool_call>\n<function=put_");
    assert_refuses(TAGS, "<tool_call>\n<function=get_all>\n<p");
    assert_refuses(TAGS, "<tool_call>\n<function=put>\n</");
    assert_refuses(TAGS, "<tool_call>\n<function=put>\n<parameter=id>\na\n");
    assert_refuses(TAGS, "<tool_call>\n<function=get>\n<parameter=z");
    assert_refuses(TAGS, "<tool_call>\n<function=get>\n<parameter=count>\n21");
    assert_refuses(TAGS, "<tool_call>\n<function=get>\n<parameter=count>\n2,");
    assert_refuses(TAGS, "<tool_call>\n<function=get>\n<parameter=text>\n\xFF");
    assert_refuses(JSON, "<tool_call>\n{\"name\": \"get_all\", \"arguments\": {\"");
    assert_refuses(JSON, "<tool_call>\n{\"name\": \"put\", \"arguments\": {}");
}

// Short tokens and closing marks are favoured, or few values would ever end.
static tritium_token draw_token(const uint64_t *mask, size_t vocab, uint64_t *seed) {
    for (;;) {
        *seed = *seed * 6364136223846793005U + 1442695040888963407U;
        const size_t token = (*seed >> 33) % vocab;
        if (!(mask[token / 64] >> token % 64 & 1)) continue;
        const tri_span text = tri_token_text(tokenizer, (tritium_token)token);
        if ((text.size == 1 && strchr("\"]}>", text.data[0])) || (*seed >> 20) % 64 == 0)
            return (tritium_token)token;
    }
}

// No token that a mask allows is refused or leads to a dead end, and whole calls are JSON.
static void random_walks_give_whole_calls(void **state) {
    (void)state;
    enum { VOCAB = 2048, WALKS = 60, STEPS = 150 };
    size_t whole = 0;
    for (uint64_t walk = 0, seed = 1; walk < WALKS; walk++) {
        tri_calls *calls = start((setting){(tri_call_form)(walk % 3), true, true, NULL});
        tri_buffer notes = {0};
        for (size_t i = 0; i < STEPS && !tri_calls_may_end(calls); i++) {
            uint64_t mask[VOCAB / 64];
            assert_ok(tri_calls_mask(calls, mask, VOCAB, &test_error));
            const tritium_token token = draw_token(mask, VOCAB, &seed);
            assert_ok(note(calls, tri_token_text(tokenizer, token), false, &notes));
        }
        if (tri_calls_completed(calls)) {
            json_t *arguments = json_loads(strchr(tri_buffer_span(&notes).data, '{'),
                                           JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
            whole++;
            if (!json_is_object(arguments)) fail_msg("%s", notes.data);
            json_decref(arguments);
        }
        tri_buffer_free(&notes);
        tri_calls_destroy(calls);
    }
    assert_true(whole > WALKS / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_stay_words),
        cmocka_unit_test(bare_strings_are_escaped),
        cmocka_unit_test(types_come_from_the_schema),
        cmocka_unit_test(calls_follow_one_another),
        cmocka_unit_test(a_document_may_stand_in_place_of_calls),
        cmocka_unit_test(what_breaks_a_call_is_refused),
        cmocka_unit_test(random_walks_give_whole_calls),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
