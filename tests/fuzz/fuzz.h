// What every fuzz target uses. A target fails by a sanitizer's report or by a broken requirement.
#pragma once

#include <jansson.h>

#include "text/span.h"

// Each file in targets/ defines this. It returns whether the parser accepted the input.
bool fuzz_target(const uint8_t *data, size_t size);

// libFuzzer's interface. Without libFuzzer, replay.c stands in for its side.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

// Pass `&fuzz_error` to the call under test.
extern tritium_error fuzz_error;

_Noreturn void fuzz_fail(const char *file, int line, const char *requirement);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

// Whether the call succeeded. A failure must have left its status and a message in `fuzz_error`.
#define ACCEPTS(call) (fuzz_error.status = TRITIUM_OK, fuzz_accepted(call))
bool fuzz_accepted(tritium_status status);

// A path in a folder of this process's own, which goes when it ends. Release with free.
char *fuzz_scratch_path(const char *name);

// A member as a file would hold it: a string as it is, anything else as JSON. Empty when absent.
tri_buffer fuzz_member_text(const json_t *object, const char *key);

// For what a grammar has let a walk write.
void fuzz_require_json(const tri_buffer *text);

// The tokenizers of two test models, which stay open.
typedef enum fuzz_vocabulary { FUZZ_BYTE_LEVEL, FUZZ_SENTENCEPIECE } fuzz_vocabulary;
const tritium_tokenizer *fuzz_tokenizer(fuzz_vocabulary vocabulary);
