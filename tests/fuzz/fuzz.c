#include "fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "os/file.h"
#include "os/path.h"

tritium_error fuzz_error;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_target(data, size);
    return 0;
}

void fuzz_fail(const char *file, int line, const char *requirement) {
    fprintf(stderr, "%s:%d: required %s; the last error was \"%s\"\n", file, line, requirement,
            fuzz_error.message);
    abort();
}

bool fuzz_accepted(tritium_status status) {
    if (status == TRITIUM_OK) return true;
    REQUIRE(fuzz_error.status == status && fuzz_error.message[0]);
    return false;
}

static char *scratch;

static void remove_scratch(void) {
    tri_file_remove(scratch, NULL);
}

char *fuzz_scratch_path(const char *name) {
    if (!scratch) {
        const char *parent = getenv("TMPDIR");
        scratch = tri_path_join(parent ? parent : "/tmp", "tritium-fuzz-XXXXXX");
        REQUIRE(scratch && mkdtemp(scratch));
        atexit(remove_scratch);
    }
    char *path = tri_path_join(scratch, name);
    REQUIRE(path);
    return path;
}

tri_buffer fuzz_member_text(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    tri_buffer text = {0};
    if (json_is_string(member))
        tri_buffer_append(&text, json_string_value(member), json_string_length(member));
    else if (member)
        REQUIRE(tri_json_append(member, JSON_ENCODE_ANY, &text));
    return text;
}

const tritium_tokenizer *fuzz_tokenizer(fuzz_vocabulary vocabulary) {
    static const char *const PATHS[] = {TEST_DATA "/shapes/bitnet-odd/tokenizer.json",
                                        TEST_DATA "/shapes/1bitllm/tokenizer.json"};
    static tritium_tokenizer *opened[TRI_COUNT(PATHS)];
    if (!opened[vocabulary])
        REQUIRE(
            ACCEPTS(tritium_tokenizer_open(PATHS[vocabulary], &opened[vocabulary], &fuzz_error)));
    return opened[vocabulary];
}

void fuzz_require_json(const tri_buffer *text) {
    json_error_t cause;
    json_t *document = json_loadb(text->data, text->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &cause);
    // These two are limits of Jansson's, not of JSON.
    REQUIRE(document || json_error_code(&cause) == json_error_numeric_overflow ||
            json_error_code(&cause) == json_error_null_byte_in_key);
    json_decref(document);
}
