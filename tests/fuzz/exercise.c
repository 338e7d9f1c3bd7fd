#include "fuzz/exercise.h"

#include <stdlib.h>

#include "convert/convert.h"
#include "text/chat/chat.h"
#include "text/utf8.h"

static void decode(const tritium_tokenizer *tokenizer, tritium_token *tokens, size_t count) {
    enum { MOST_FOR_A_SHORT_TEXT = 100000 };
    REQUIRE(count <= MOST_FOR_A_SHORT_TEXT);
    char *text;
    size_t length;
    for (size_t i = 0; i < count; i++) REQUIRE((size_t)tokens[i] < tri_tokenizer_size(tokenizer));
    REQUIRE(ACCEPTS(tritium_detokenize(tokenizer, tokens, count, TRITIUM_SPECIAL, &text, &length,
                                       &fuzz_error)));
    tritium_free(text);
    tritium_free(tokens);
}

void exercise_tokenizer(const tritium_tokenizer *tokenizer) {
    static const char *const TEXTS[] = {"thehat<s>at,seeahat</s>", " the hat  at",
                                        " It's 1234,\r\n\tnaïve \xFF\xE2\x82 <|eot_id|>"};
    tritium_token *tokens;
    size_t count;
    for (size_t i = 0; i < TRI_COUNT(TEXTS); i++)
        if (ACCEPTS(tritium_tokenize(tokenizer, TEXTS[i], strlen(TEXTS[i]),
                                     TRITIUM_ADD_BOS | TRITIUM_SPECIAL, &tokens, &count,
                                     &fuzz_error)))
            decode(tokenizer, tokens, count);
    const tritium_message message = {"user", "a hat", 5};
    if (ACCEPTS(tritium_tokenize_chat(tokenizer, NULL, &message, 1, &tokens, &count, &fuzz_error)))
        decode(tokenizer, tokens, count);
    tri_vocabulary *vocabulary;
    if (ACCEPTS(tri_tokenizer_describe(tokenizer, &vocabulary, &fuzz_error))) free(vocabulary);
}

static void generate(const tritium_model *model, tritium_sequence *sequence) {
    static const tritium_token PROMPT[] = {0, 1, 0};
    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_defaults(model, &options);
    options.max_tokens = 2;
    tritium_generation *generation;
    if (!ACCEPTS(tritium_generation_start(sequence, PROMPT, TRI_COUNT(PROMPT), &options,
                                          &generation, &fuzz_error)))
        return;
    tritium_model_info info = TRITIUM_INIT(tritium_model_info);
    tritium_model_describe(model, &info);
    const tritium_piece *piece;
    while (ACCEPTS(tritium_generation_next(generation, &piece, &fuzz_error)) && piece) {
        REQUIRE((uint32_t)piece->token < info.vocab_size);
        REQUIRE(tri_utf8_run((tri_span){piece->text, piece->text_length}, true) ==
                piece->text_length);
    }
    tritium_generation_destroy(generation);
}

void exercise_model(const tritium_model *model) {
    if (tritium_model_tokenizer(model)) exercise_tokenizer(tritium_model_tokenizer(model));
    const tritium_engine_options options = {
        .size = sizeof options, .threads = 1, .context_length = 8, .batch = 4};
    tritium_engine *engine;
    if (!ACCEPTS(tritium_engine_create(model, &options, &engine, &fuzz_error))) return;
    tritium_sequence *sequence;
    REQUIRE(ACCEPTS(tritium_sequence_create(engine, &sequence, &fuzz_error)));
    generate(model, sequence);
    tritium_sequence_destroy(sequence);
    tritium_engine_destroy(engine);
}

static void run_file(const char *path) {
    tritium_model *model;
    REQUIRE(ACCEPTS(tritium_model_open(path, NULL, &model, &fuzz_error)));
    exercise_model(model);
    tritium_model_close(model);
}

bool exercise_checkpoint(tri_checkpoint *checkpoint, size_t choice) {
    tri_job job = PLAIN_JOB;
    char *path = fuzz_scratch_path("converted");
    const bool converted =
        ACCEPTS(tri_convert_checkpoint(checkpoint, "the input", path, &job, &fuzz_error));
    if (converted) {
        run_file(path);
        job.options.format = choice % 2 ? "gguf" : "w2a8";
        (void)ACCEPTS(tri_convert_checkpoint(checkpoint, "the input", path, &job, &fuzz_error));
    }
    free(path);
    return converted;
}
