// Continues a prompt:  cc generate.c $(pkg-config --cflags --libs tritium) -o generate
#include <stdio.h>
#include <string.h>
#include <tritium.h>

int main(int argc, char **argv) {
    if (argc != 3) return fputs("usage: generate MODEL.trit PROMPT\n", stderr), 2;
    tritium_error error = {0};
    tritium_model *model = NULL;
    tritium_engine *engine = NULL;
    tritium_sequence *sequence = NULL;
    tritium_generation *generation = NULL;
    tritium_token *prompt = NULL;
    size_t count;

    if (tritium_model_open(argv[1], NULL, &model, &error) ||
        tritium_engine_create(model, NULL, &engine, &error) ||
        tritium_sequence_create(engine, &sequence, &error) ||
        tritium_tokenize(tritium_model_tokenizer(model), argv[2], strlen(argv[2]), TRITIUM_ADD_BOS,
                         &prompt, &count, &error))
        goto done;

    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_defaults(model, &options);
    options.max_tokens = 32;
    options.temperature = 0;
    if (tritium_generation_start(sequence, prompt, count, &options, &generation, &error)) goto done;

    const tritium_piece *piece;
    while (tritium_generation_next(generation, &piece, &error) == TRITIUM_OK && piece) {
        fwrite(piece->text, 1, piece->text_length, stdout);
        fflush(stdout);
    }
    putchar('\n');

done:
    if (error.status != TRITIUM_OK) fprintf(stderr, "%s\n", error.message);
    tritium_free(prompt);
    tritium_generation_destroy(generation);
    tritium_sequence_destroy(sequence);
    tritium_engine_destroy(engine);
    tritium_model_close(model);
    return error.status != TRITIUM_OK;
}
