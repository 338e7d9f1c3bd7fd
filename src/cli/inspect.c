// tritium inspect
#include <string.h>

#include "base/json.h"
#include "cache/kv.h"
#include "cli/commands.h"
#include "cli/frame/diagnostic.h"
#include "cli/frame/output.h"
#include "model/engine.h"
#include "model/model.h"
#include "text/chat/templates.h"

typedef struct inspect_arguments {
    cli_engine_flags model;
    bool json;
} inspect_arguments;

typedef struct trit_counts {
    uint64_t weights, zeros; // of ternary tensors
} trit_counts;

// What decoding one token reads, if it skips no zeros.
typedef struct traffic {
    uint64_t layers, full_head;
    uint64_t head;         // the least: with a screen, its first stage
    uint64_t kv_per_token; // for each token in the context, in f16
    uint64_t q8_per_token; // and in q8
    uint64_t state;        // recurrent, which it also writes
} traffic;

static trit_counts count_tensor(const tri_tensor *tensor) {
    if (tensor->dtype != TRI_DTYPE_TERNARY) return (trit_counts){0};
    const tri_ternary matrix = tri_tensor_ternary(tensor);
    uint64_t set = 0;
    for (size_t i = 0; i < tri_beat_bytes(&matrix) / TRI_BEAT_BYTES; i++)
        set += (uint64_t)__builtin_popcountll(matrix.beats[i].pos | matrix.beats[i].neg);
    const uint64_t weights = (uint64_t)matrix.rows * matrix.cols;
    return (trit_counts){.weights = weights, .zeros = weights - set};
}

// A transposed copy's weights are counted in its original.
static void add_counts(trit_counts *total, const tri_tensor *tensor, trit_counts part) {
    if (tri_is_auxiliary(tensor->name)) return;
    total->weights += part.weights;
    total->zeros += part.zeros;
}

static double zero_share(trit_counts c) {
    return c.weights ? (double)c.zeros / (double)c.weights : 0;
}

static size_t kv_bytes(const tri_config *c, tri_kv_type type) {
    return tri_kv_position_bytes(
        &(tri_kv_shape){tri_layers_with(c, TRI_ATTENTION), c->kv_heads, c->head_dim, type});
}

static traffic measure_traffic(const tritium_model *model) {
    const tri_config *c = &model->config;
    const tri_delta_config *delta = &c->delta;
    traffic t = {.full_head = tri_projection_bytes(&model->weights.head),
                 .kv_per_token = kv_bytes(c, TRI_KV_F16),
                 .q8_per_token = kv_bytes(c, TRI_KV_Q8),
                 .state = tri_layers_with(c, TRI_DELTA_NET) * delta->value_heads * delta->key_dim *
                          delta->value_dim * sizeof(float)};
    for (size_t i = 0; i < c->layers; i++) t.layers += tri_layer_bytes(&model->weights.layers[i]);
    t.head = model->weights.screen.rows
                 ? c->vocab * tri_screen_describe(TRI_SCREEN_COARSE, c->vocab, c->hidden).row_bytes
                 : t.full_head;
    return t;
}

// The name of a built-in template, "custom" for any other, or NULL without one.
static const char *template_name(const tritium_tokenizer *tokenizer) {
    const tri_span jinja = tri_tokenizer_template(tokenizer);
    const tri_template *built_in = tri_template_like(jinja);
    return built_in ? built_in->name : jinja.size ? "custom" : NULL;
}

// ---- For people ----

static trit_counts print_tensors(const tri_trit *file) {
    size_t width = strlen("tensor");
    for (size_t i = 0; i < file->tensor_count; i++)
        width = tri_max(width, strlen(file->tensors[i].name));
    printf("%-*s  %-8s %-16s %8s %7s  %s\n", (int)width, "tensor", "type", "shape", "size", "zeros",
           "scale");
    trit_counts total = {0};
    for (size_t i = 0; i < file->tensor_count; i++) {
        const tri_tensor *tensor = &file->tensors[i];
        const trit_counts part = count_tensor(tensor);
        add_counts(&total, tensor, part);
        cli_write_untrusted(stdout, tensor->name, strlen(tensor->name));
        printf("%*s  %-8s %-16s %8s", (int)(width - strlen(tensor->name)), "",
               tri_dtype_name(tensor->dtype), tri_shape_describe(&tensor->shape).text,
               cli_size(tensor->size).text);
        if (part.weights) printf(" %5.1f %%  ", 100 * zero_share(part));
        if (tensor->group)
            printf("one for %zu columns", tensor->group);
        else if (part.weights)
            printf("%g", (double)tensor->scale);
        putchar('\n');
    }
    return total;
}

static void print_sampling(const tri_defaults *d) {
    printf("sampling    temperature %g, top-k %u, top-p %g", (double)d->temperature,
           (unsigned)d->top_k, (double)d->top_p);
    if (d->presence_penalty != 0) printf(", presence penalty %g", (double)d->presence_penalty);
    if (d->presence_window != 0) printf(", window %u", (unsigned)d->presence_window);
    putchar('\n');
    if (d->has_two_modes)
        printf("            with thinking off: temperature %g, top-p %g, presence penalty %g\n",
               (double)d->without_thinking.temperature, (double)d->without_thinking.top_p,
               (double)d->without_thinking.presence_penalty);
}

static void print_model(const tritium_model *model) {
    const tri_config *c = &model->config;
    printf("family      %s, %s\n", c->family, c->activation == TRI_RELU2 ? "relu2" : "silu");
    printf("shape       %zu layers, hidden %zu, MLP %zu, %zu heads (%zu KV) of %zu\n", c->layers,
           c->hidden, c->ffn, c->heads, c->kv_heads, c->head_dim);
    if (c->delta.value_heads)
        printf("DeltaNet    %zu of the layers, with %zu value heads (%zu key) of %zu\n",
               tri_layers_with(c, TRI_DELTA_NET), c->delta.value_heads, c->delta.key_heads,
               c->delta.value_dim);
    if (c->hadamard_block) printf("rotation    Hadamard, in blocks of %zu\n", c->hadamard_block);
    const tri_projection *head = &model->weights.head;
    printf("context     %zu tokens, RoPE base %g\n", c->context, c->rope.theta);
    if (c->embeds)
        printf("vocabulary  %zu; no head: it embeds a text as the state of token %d at its end\n",
               c->vocab, c->end_token);
    else
        printf("vocabulary  %zu; the head is %s, %s, %s a screen\n", c->vocab,
               tri_dtype_name(tri_is_ternary(head) ? TRI_DTYPE_TERNARY
                                                   : tri_dtype_from_float(head->dense.type)),
               c->tied_head ? "tied" : "untied", model->weights.screen.rows ? "with" : "without");
    if (model->tokenizer)
        printf("tokenizer   %zu tokens; chat template: %s\n", tri_tokenizer_size(model->tokenizer),
               template_name(model->tokenizer) ? template_name(model->tokenizer) : "none");
    else
        puts("tokenizer   none");
    print_sampling(&model->defaults);
    tri_numerics numerics;
    if (tri_numerics_choose(NULL, c, &model->weights, &numerics, NULL) == TRITIUM_OK)
        printf("numerics    %s by default\n", tri_numerics_name(numerics));
    const traffic t = measure_traffic(model);
    printf("a token     reads %s: ternary %s, head %s (%s in full)\n",
           cli_size(t.layers + t.head).text, cli_size(t.layers).text, cli_size(t.head).text,
           cli_size(t.full_head).text);
    if (c->activation == TRI_RELU2)
        printf("            less the rows of up%s that meet the ReLU's zeros\n",
               model->weights.layers->mlp.down.transposed.rows ? " and the columns of down" : "");
    printf("KV cache    %s a token in f16, %s in q8\n", cli_size(t.kv_per_token).text,
           cli_size(t.q8_per_token).text);
    if (t.state) printf("state       %s a sequence, whatever its length\n", cli_size(t.state).text);
}

static void print_report(const tri_trit *file, const tritium_model *model) {
    const trit_counts ternary = print_tensors(file);
    fputs("\nfile        ", stdout);
    cli_write_untrusted(stdout, file->path, strlen(file->path));
    printf("\nformat      .trit version %u, %s, %zu tensors\n", (unsigned)file->version,
           cli_size(file->size).text, file->tensor_count);
    printf("ternary     %llu weights, %.1f %% zeros\n", (unsigned long long)ternary.weights,
           100 * zero_share(ternary));
    if (model) print_model(model);
}

// ---- For programs ----

static json_t *tensor_as_json(const tri_tensor *tensor, trit_counts part) {
    json_t *shape = json_array();
    for (size_t i = 0; i < tensor->shape.ndim; i++)
        shape = cli_json_push(shape, json_integer(tensor->shape.dims[i]));
    return json_pack("{so ss so sI sf sI so}", "name", cli_json_text(tensor->name), "type",
                     tri_dtype_name(tensor->dtype), "shape", shape, "bytes",
                     (json_int_t)tensor->size, "scale", (double)tensor->scale, "group",
                     (json_int_t)tensor->group, "zero_share",
                     part.weights ? json_real(zero_share(part)) : json_null());
}

static json_t *model_as_json(const tritium_model *model) {
    const traffic t = measure_traffic(model);
    // clang-format off
    return json_pack("{ss sb sb ss? sI sI sI sI sI}",
        "family", model->config.family,
        "screen", model->weights.screen.rows > 0,
        "tokenizer", model->tokenizer != NULL,
        "template", model->tokenizer ? template_name(model->tokenizer) : NULL,
        "bytes_per_token", (json_int_t)t.layers + (json_int_t)t.head,
        "bytes_per_token_full_head", (json_int_t)t.layers + (json_int_t)t.full_head,
        "kv_bytes_per_token", (json_int_t)t.kv_per_token,
        "kv_bytes_per_token_q8", (json_int_t)t.q8_per_token,
        "state_bytes", (json_int_t)t.state);
    // clang-format on
}

static tritium_status emit_report(const cli_container *container, const tritium_model *model,
                                  tritium_error *error) {
    const tri_trit *file = &container->file;
    json_t *config;
    TRI_TRY(tri_json_parse_allowing(TRI_JSON_REPEATED_KEYS, file->config, file->config_size,
                                    "the config", &config, error));
    trit_counts ternary = {0};
    json_t *tensors = json_array();
    for (size_t i = 0; i < file->tensor_count; i++) {
        const trit_counts part = count_tensor(&file->tensors[i]);
        add_counts(&ternary, &file->tensors[i], part);
        tensors = cli_json_push(tensors, tensor_as_json(&file->tensors[i], part));
    }
    // clang-format off
    json_t *root = json_pack("{so sI sI so sI sf so}",
        "path", cli_json_text(file->path),
        "version", (json_int_t)file->version,
        "file_bytes", (json_int_t)file->size,
        "config", config,
        "ternary_weights", (json_int_t)ternary.weights,
        "zero_share", zero_share(ternary),
        "tensors", tensors);
    // clang-format on
    const tritium_status status = tri_watch_check(container->watch, error);
    if (status != TRITIUM_OK) json_decref(root);
    TRI_TRY(status);
    return cli_emit_json(model ? cli_json_merge(root, model_as_json(model)) : root, error);
}

static tritium_status inspect(const void *data, tritium_error *error) {
    const inspect_arguments *arguments = data;
    cli_container container;
    TRI_TRY(cli_container_open(&arguments->model, &container, error));
    const tri_trit *file = &container.file;
    cli_session session = {0};
    tritium_status status = cli_container_is_model(file)
                                ? cli_session_open_model(&session, &arguments->model, error)
                                : tri_trit_check_beats(file, NULL, error);
    if (status == TRITIUM_OK && arguments->json)
        status = emit_report(&container, session.model, error);
    else if (status == TRITIUM_OK)
        print_report(file, session.model);
    status = tri_watch_confirm(container.watch, status, error);
    cli_session_close(&session);
    cli_container_close(&container);
    return status;
}

#define FIELD(name) offsetof(inspect_arguments, name)

static const cli_option OPTIONS[] = {CLI_JSON_OPTION(FIELD(json)), {0}};

const cli_command cli_inspect_command = {
    .name = "inspect",
    .summary = "describe a model and its tensors",
    .description = "Lists a model's tensors with their share of zeros, then its shape, its "
                   "defaults, and the bytes that decoding one token reads.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium inspect model.trit", "tritium inspect model.trit --json | jq .config"},
    .operand = "MODEL",
    .operand_offset = FIELD(model.model),
    .groups = {{"Options", OPTIONS, 0}, {"Model", cli_model_options, FIELD(model)}},
    .arguments_size = sizeof(inspect_arguments),
    .run = inspect};
