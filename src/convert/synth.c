// Every row is a function of the seed, the tensor and the row's number, so nothing is stored.
#include "convert/synth.h"

#include <math.h>
#include <stdlib.h>

#include "base/elementary.h"
#include "base/random.h"
#include "convert/convert.h"

typedef struct shape {
    const char *name;
    int vocab, hidden, ffn, layers, heads, kv_heads, context;
    float temperature, top_p; // of a BitNet
    struct {
        int key_heads, value_heads, hadamard_block;
        bool own_head;
    } bonsai; // all zero for a BitNet
} shape;

static const shape SHAPES[] = {
    {"2b4t", 128256, 2560, 6912, 30, 20, 5, 4096, .temperature = 0.6F, .top_p = 0.9F},
    {"small", 4096, 256, 704, 4, 4, 2, 4096, .temperature = 1, .top_p = 1},
    {"bonsai-2-2b", 248320, 2048, 6144, 24, 8, 2, 262144, .bonsai = {16, 16, 512, false}},
    {"bonsai-2-9b", 248320, 4096, 12288, 32, 16, 4, 262144, .bonsai = {16, 32, 4096, true}},
    {"bonsai-2-27b", 248320, 5120, 17408, 64, 24, 4, 262144, .bonsai = {16, 48, 1024, true}},
    {"bonsai-small", 4096, 256, 768, 4, 2, 1, 262144, .bonsai = {2, 4, 256, false}},
};

#define NONZERO_SHARE (37.0 / 64)
#define LOGIT_SPREAD 3.0
#define SPECIAL_DIVISOR 8

enum { SPECIAL_TOKENS = 3, NORMALS = 1 << 12 };

// The values from which the embedding is drawn, in BF16.
typedef struct normal_table {
    uint16_t normal[NORMALS];
} normal_table;

const char *tri_synth_shape_name(size_t index) {
    return index < TRI_COUNT(SHAPES) ? SHAPES[index].name : NULL;
}

static double uniform(uint64_t *state) {
    return ((double)(tri_random_next(state) >> 12) + 0.5) * 0x1p-52;
}

// Box-Muller, with each value's negative beside it so that the mean is zero.
static void fill_normal_table(normal_table *table, double deviation) {
    uint64_t state = 0;
    for (size_t i = 0; i < NORMALS; i += 2) {
        const double radius = deviation * sqrt(-2 * tri_log(uniform(&state)));
        double sine, cosine;
        tri_sincos(2 * M_PI * uniform(&state), &sine, &cosine);
        table->normal[i] = tri_bf16_narrow((float)(radius * cosine));
        table->normal[i + 1] = tri_bf16_narrow((float)(-radius * cosine));
    }
}

static uint64_t row_state(const tri_stream *stream, size_t row) {
    return tri_mix64(stream->argument + row);
}

// OR with a random word moves a bit's probability halfway to 1, and AND halves it. The order of the
// two follows the binary digits of 37/64, which is 0.100101, from the last.
static tri_beat random_beat(uint64_t *state) {
    uint64_t nonzero = tri_random_next(state);
    nonzero &= tri_random_next(state);
    nonzero |= tri_random_next(state);
    nonzero &= tri_random_next(state);
    nonzero &= tri_random_next(state);
    nonzero |= tri_random_next(state);
    const uint64_t sign = tri_random_next(state);
    return (tri_beat){nonzero & sign, nonzero & ~sign};
}

// The scale at which a projection keeps its input's RMS.
static double unit_gain_scale(size_t cols) {
    return 1 / sqrt(NONZERO_SHARE * (double)cols);
}

// The special tokens' rows are small, so that their logits stay near zero and no reply stops early.
static bool is_special(const tri_stream *stream, size_t row) {
    const tri_role role = stream->slot.role;
    return (role == TRI_ROLE_EMBEDDING || role == TRI_ROLE_HEAD) &&
           row + SPECIAL_TOKENS >= stream->tensor.shape.dims[0];
}

static double mean_scale(const tri_stream *stream, size_t row) {
    const tri_role role = stream->slot.role;
    const double scale = unit_gain_scale(stream->tensor.shape.dims[1]);
    if (role != TRI_ROLE_EMBEDDING && role != TRI_ROLE_HEAD) return scale;
    return scale * LOGIT_SPREAD / (is_special(stream, row) ? SPECIAL_DIVISOR : 1);
}

// Every shape's widths are whole beats.
static tritium_status read_trits(const tri_stream *stream, size_t first, size_t count, void *rows,
                                 tritium_error *error) {
    (void)error;
    const size_t cols = stream->tensor.shape.dims[1];
    tri_beat *beat = rows;
    uint16_t *scale = tri_stream_scales(stream, rows, count);
    for (size_t row = first; row < first + count; row++) {
        uint64_t state = row_state(stream, row);
        for (size_t i = 0; i < tri_row_beats(cols); i++) *beat++ = random_beat(&state);
        const double mean = mean_scale(stream, row);
        for (size_t i = tri_row_groups(cols, stream->tensor.group); i > 0; i--)
            *scale++ = tri_f16_narrow((float)(mean * (0.5 + uniform(&state))));
    }
    return TRITIUM_OK;
}

// One number of a small tensor, from `unit`, which lies between 0 and 1.
static double small_value(const tri_slot *slot, double unit) {
    const tri_role role = slot->role;
    if (role >= TRI_ROLE_HIDDEN_SIGNS) return unit < 0.5 ? -1 : 1;
    if (role == TRI_ROLE_DELTA_ALPHA || role == TRI_ROLE_DELTA_BETA)
        return (2 * unit - 1) * sqrt(3.0 / slot->shape.dims[1]);
    if (role == TRI_ROLE_DELTA_TAPS || role == TRI_ROLE_DELTA_DT_BIAS) return 2 * unit - 1;
    if (role == TRI_ROLE_DELTA_A) return -tri_exp(-5 * unit); // decays over 1 to 200 tokens
    return 0.9 + 0.2 * unit;                                  // a gain
}

static tritium_status read_small(const tri_stream *stream, size_t first, size_t count, void *rows,
                                 tritium_error *error) {
    (void)error;
    float *value = rows;
    for (size_t row = first; row < first + count; row++) {
        uint64_t state = row_state(stream, row);
        for (size_t col = 0; col < tri_shape_cols(&stream->tensor.shape); col++)
            *value++ = (float)small_value(&stream->slot, uniform(&state));
    }
    return TRITIUM_OK;
}

static tritium_status read_embedding(const tri_stream *stream, size_t first, size_t count,
                                     void *rows, tritium_error *error) {
    (void)error;
    const normal_table *table = stream->source;
    const size_t cols = stream->tensor.shape.dims[1];
    for (size_t row = first; row < first + count; row++) {
        uint16_t *values = (uint16_t *)rows + (row - first) * cols;
        uint64_t state = row_state(stream, row);
        for (size_t col = 0; col < cols; col += 4) {
            const uint64_t bits = tri_random_next(&state);
            values[col] = table->normal[bits % NORMALS];
            values[col + 1] = table->normal[(bits >> 16) % NORMALS];
            values[col + 2] = table->normal[(bits >> 32) % NORMALS];
            values[col + 3] = table->normal[(bits >> 48) % NORMALS];
        }
        if (is_special(stream, row))
            for (size_t col = 0; col < cols; col++)
                values[col] = tri_bf16_narrow(tri_bf16_widen(values[col]) / SPECIAL_DIVISOR);
    }
    return TRITIUM_OK;
}

// Each projection keeps its input's RMS, so the layers outweigh the token's own embedding in the
// residual stream. Otherwise a tied head would predict its input token for ever.
static tri_stream make_stream(const tri_slot *slot, bool grouped, const normal_table *table,
                              uint64_t key) {
    tri_stream stream = {.tensor = {slot->name, TRI_DTYPE_F32, slot->shape, .scale = 1},
                         .read = read_small,
                         .source = table,
                         .argument = key};
    const bool per_token = slot->role == TRI_ROLE_EMBEDDING || slot->role == TRI_ROLE_HEAD;
    if (grouped && (slot->form == TRI_FORM_TERNARY || per_token)) {
        stream.tensor.dtype = TRI_DTYPE_TERNARY;
        stream.tensor.group = TRI_MAX_GROUP;
        stream.read = read_trits;
    } else if (slot->form == TRI_FORM_TERNARY) {
        const float scale = (float)unit_gain_scale(slot->shape.dims[1]);
        stream.tensor.dtype = TRI_DTYPE_TERNARY;
        stream.tensor.scale = tri_bf16_widen(tri_bf16_narrow(scale)); // exact in every format
        stream.read = read_trits;
    } else if (per_token) {
        stream.tensor.dtype = TRI_DTYPE_BF16;
        stream.read = read_embedding;
    }
    return stream;
}

static bool is_bonsai(const shape *size) {
    return size->bonsai.hadamard_block != 0;
}

static void write_config(const shape *size, tri_buffer *json) {
    const int first_special = size->vocab - SPECIAL_TOKENS;
    tri_buffer_printf(
        json,
        "{\"architectures\": [\"%s\"], \"model_type\": \"%s\", "
        "\"synthetic\": true, \"vocab_size\": %d, \"hidden_size\": %d, \"intermediate_size\": %d, "
        "\"num_hidden_layers\": %d, \"num_attention_heads\": %d, \"num_key_value_heads\": %d, "
        "\"max_position_embeddings\": %d, ",
        is_bonsai(size) ? "Qwen3_5ForCausalLM" : "BitNetForCausalLM",
        is_bonsai(size) ? "qwen3_5_text" : "bitnet", size->vocab, size->hidden, size->ffn,
        size->layers, size->heads, size->kv_heads, size->context);
    if (is_bonsai(size))
        tri_buffer_printf(json,
                          "\"head_dim\": 256, \"rms_norm_eps\": 1e-06, \"rope_theta\": 10000000.0, "
                          "\"linear_num_key_heads\": %d, \"linear_num_value_heads\": %d, "
                          "\"hadamard_block_size\": %d, \"tie_word_embeddings\": %s, ",
                          size->bonsai.key_heads, size->bonsai.value_heads,
                          size->bonsai.hadamard_block, size->bonsai.own_head ? "false" : "true");
    else
        tri_buffer_printf(json,
                          "\"hidden_act\": \"relu2\", \"rms_norm_eps\": 1e-05, \"rope_theta\": "
                          "500000.0, \"tie_word_embeddings\": true, \"bos_token_id\": %d, ",
                          first_special);
    tri_buffer_printf(json, "\"eos_token_id\": [%d, %d]}", first_special + 1, first_special + 2);
}

static tritium_status describe(const shape *size, tri_checkpoint *checkpoint,
                               tritium_error *error) {
    tri_buffer *json = &checkpoint->config_json;
    tri_defaults *defaults = &checkpoint->defaults;
    write_config(size, json);
    if (json->failed) return TRI_NO_MEMORY(error, "the config");
    TRI_TRY(tri_config_parse(json->data, json->size, &checkpoint->config, error));
    if (is_bonsai(size)) {
        tri_defaults_use_published(defaults, checkpoint->config.family, true, tri_span_of(""));
    } else {
        defaults->temperature = size->temperature;
        defaults->top_p = size->top_p;
    }
    TRI_TRY(tri_defaults_read(defaults, json->data, json->size, "config.json", error));
    return tri_tokenizer_synthesise(checkpoint->config.vocab,
                                    is_bonsai(size) ? TRI_LIKE_QWEN : TRI_LIKE_BITNET,
                                    &checkpoint->tokenizer, error);
}

static tritium_status fill_checkpoint(const shape *size, uint64_t seed, normal_table *table,
                                      tri_checkpoint *checkpoint, tritium_error *error) {
    TRI_TRY(describe(size, checkpoint, error));
    fill_normal_table(table, LOGIT_SPREAD / sqrt(size->hidden));
    tri_slot *slots;
    size_t count;
    tritium_status status = tri_slots_list(&checkpoint->config, &slots, &count, error);
    uint64_t state = tri_mix64(seed);
    for (size_t i = 0; i < count && status == TRITIUM_OK; i++) {
        // Inputs of one width share their signs, as in the published models.
        const uint64_t key = slots[i].role >= TRI_ROLE_HIDDEN_SIGNS ? seed + slots[i].shape.dims[0]
                                                                    : tri_random_next(&state);
        const tri_stream stream = make_stream(&slots[i], is_bonsai(size), table, key);
        status = tri_checkpoint_add(checkpoint, &stream, error);
    }
    free(slots);
    return status;
}

tritium_status tri_synth(const char *shape_name, uint64_t seed, const char *destination,
                         const tritium_convert_options *options, tritium_error *error) {
    const shape *size = NULL;
    for (size_t i = 0; i < TRI_COUNT(SHAPES); i++)
        if (strcmp(shape_name, SHAPES[i].name) == 0) size = &SHAPES[i];
    if (!size) return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "there is no shape %s", shape_name);
    tri_job job;
    normal_table table;
    tri_checkpoint checkpoint = tri_checkpoint_empty();
    tritium_status status = tri_job_begin(&job, options, error);
    if (status == TRITIUM_OK) status = fill_checkpoint(size, seed, &table, &checkpoint, error);
    if (status == TRITIUM_OK)
        status = tri_convert_checkpoint(&checkpoint, shape_name, destination, &job, error);
    tri_checkpoint_free(&checkpoint);
    tri_job_end(&job);
    return status;
}
