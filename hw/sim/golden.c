// Prints the benches' golden vectors, one JSON object a line. Every expected sum is the oracle's.
//
// Usage: golden_vectors MODEL.trit
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "model/model.h"
#include "oracle/oracle.h"

enum { MOST_ROWS = 24, MOST_COLS = 8192, MOST_ROW_BEATS = MOST_COLS / TRI_BEAT_COLS };

// In place of a weight or an activation: each one is drawn at random.
enum { RANDOM = 1000 };

typedef struct recipe {
    const char *name;
    size_t rows, cols;
    int weight, activation;
} recipe;

static const recipe recipes[] = {
    {"one_weight", 1, 1, -1, -128},          {"exact_64", 19, 64, RANDOM, RANDOM},
    {"exact_128", 9, 128, RANDOM, RANDOM},   {"exact_512", 3, 512, RANDOM, RANDOM},
    {"padded_63", 5, 63, RANDOM, RANDOM},    {"padded_65", 8, 65, RANDOM, RANDOM},
    {"padded_130", 11, 130, RANDOM, RANDOM}, {"padded_300", 9, 300, RANDOM, RANDOM},
    {"padded_400", 9, 400, RANDOM, RANDOM},  {"padded_513", 9, 513, RANDOM, RANDOM},
    {"zero_weights", 3, 192, 0, RANDOM},     {"zero_activations", 3, 192, RANDOM, 0},
    {"extreme_positive", 1, 6912, -1, -128}, {"extreme_negative", 2, 6912, +1, -128},
    {"extreme_127", 1, 6912, +1, 127},       {"widest", 1, MOST_COLS, RANDOM, RANDOM},
};

static uint64_t random_state = 1;
static tri_beat beats[MOST_ROWS * MOST_ROW_BEATS];

static int draw(int fixed, int lowest, unsigned choices) {
    return fixed == RANDOM ? lowest + (int)(tri_random_next(&random_state) % choices) : fixed;
}

static void print_hex(const char *key, const void *bytes, size_t size) {
    printf(", \"%s\": \"", key);
    for (size_t i = 0; i < size; i++) printf("%02x", ((const uint8_t *)bytes)[i]);
    printf("\"");
}

static void print_vector(const tri_ternary *matrix, int activation) {
    int8_t codes[MOST_COLS];
    int32_t sums[MOST_ROWS];
    for (size_t col = 0; col < matrix->cols; col++)
        codes[col] = (int8_t)draw(activation, -128, 256);
    tri_oracle_product(matrix, codes, sums);

    printf("{\"name\": \"%s\", \"cols\": %zu", matrix->name, matrix->cols);
    print_hex("weights", matrix->beats, tri_ternary_bytes(matrix));
    print_hex("activations", codes, matrix->cols);
    printf(", \"sums\": [");
    for (size_t row = 0; row < matrix->rows; row++) printf("%s%d", row ? ", " : "", sums[row]);
    printf("]}\n");
}

static tri_ternary make_matrix(const recipe *from) {
    memset(beats, 0, sizeof beats);
    for (size_t row = 0; row < from->rows; row++) {
        for (size_t col = 0; col < from->cols; col++) {
            tri_beat *beat = &beats[row * tri_row_beats(from->cols) + col / TRI_BEAT_COLS];
            const int weight = draw(from->weight, -1, 3);
            beat->pos |= (uint64_t)(weight > 0) << col % TRI_BEAT_COLS;
            beat->neg |= (uint64_t)(weight < 0) << col % TRI_BEAT_COLS;
        }
    }
    return (tri_ternary){
        .beats = beats, .rows = from->rows, .cols = from->cols, .name = from->name};
}

// Both planes are set in the very last weight, which has the least time to raise the error.
static void print_invalid_code(void) {
    const tri_ternary matrix = make_matrix(&(recipe){"invalid_code", 3, 192, RANDOM, RANDOM});
    tri_beat *last = &beats[matrix.rows * tri_row_beats(matrix.cols) - 1];
    last->pos |= UINT64_C(1) << 63;
    last->neg |= UINT64_C(1) << 63;
    print_vector(&matrix, RANDOM);
}

static void print_first_rows(const char *name, tri_ternary matrix) {
    matrix.name = name;
    matrix.rows = tri_min(matrix.rows, MOST_ROWS);
    if (matrix.cols <= MOST_COLS) print_vector(&matrix, RANDOM);
}

int main(int argc, char **argv) {
    tritium_model *model = NULL;
    tritium_error error = {.message = "usage: golden_vectors MODEL.trit"};
    if (argc != 2 || tritium_model_open(argv[1], NULL, &model, &error) != TRITIUM_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (size_t i = 0; i < TRI_COUNT(recipes); i++) {
        const tri_ternary matrix = make_matrix(&recipes[i]);
        print_vector(&matrix, recipes[i].activation);
    }
    print_invalid_code();
    print_first_rows("trained_q", model->weights.layers[0].attention.q.ternary);
    print_first_rows("trained_down",
                     model->weights.layers[model->config.layers - 1].mlp.down.ternary);
    tritium_model_close(model);
    return 0;
}
