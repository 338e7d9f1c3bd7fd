// The model, in the order of docs/numerics.md. Each operation covers every token of the pass.
#include "model/forward.h"

#define LIST(type, ...) \
    (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}) / sizeof(type)

// result = projection(input), and result += projection(input)
#define SET(result, projection) ((tri_target){result, projection, TRI_SET})
#define ADD(result, projection) ((tri_target){result, projection, TRI_ADD})
#define TARGETS(...) LIST(tri_target, __VA_ARGS__)

typedef tri_activations *operand;

// Once the last layer's mixer has updated its cache, the rest of the pass only produces outputs. So
// from there on, it keeps only the tokens whose output is wanted.
static bool is_last(const tri_network *net, const tri_layer *layer) {
    return layer == &net->weights->layers[net->config->layers - 1];
}

static void attention(const tri_network *net, const tri_layer *layer) {
    tri_backend *run = net->backend;
    const tri_attention_weights *w = &layer->attention;
    operand x = net->x, q = net->attention.q, k = net->attention.k, v = net->attention.v;
    operand gate = net->attention.gate, mixed = net->attention.mixed;
    operand projected_q = gate ? net->attention.q_and_gate : q;

    run->project(run, TARGETS(SET(projected_q, &w->q), SET(k, &w->k), SET(v, &w->v)),
                 (tri_input){.x = x, .norm = layer->mixer_norm});
    if (gate) run->split(run, q, gate, projected_q);
    run->rope_and_store(run, (tri_heads){q, w->q_norm}, (tri_heads){k, w->k_norm}, v,
                        layer->cache_layer);
    if (is_last(net, layer)) run->keep_outputs(run, (const operand[]){x, q, gate}, gate ? 3 : 2);

    run->attend(run, mixed, q, layer->cache_layer);
    run->project(
        run, TARGETS(ADD(x, &w->o)),
        (tri_input){.x = mixed, .gate = gate, .activation = TRI_SIGMOID, .norm = w->sub_norm});
}

static void delta_net(const tri_network *net, const tri_layer *layer) {
    tri_backend *run = net->backend;
    const tri_delta_net_weights *w = &layer->delta_net;
    operand x = net->x, qkv = net->delta_net.qkv, a = net->delta_net.a, b = net->delta_net.b;
    operand gate = net->delta_net.gate, mixed = net->delta_net.mixed;

    run->project(run, TARGETS(SET(qkv, &w->qkv), SET(gate, &w->gate), SET(a, &w->a), SET(b, &w->b)),
                 (tri_input){.x = x, .norm = layer->mixer_norm});
    run->delta_rule(run, mixed, &w->rule, qkv, a, b, layer->cache_layer);
    if (is_last(net, layer)) run->keep_outputs(run, LIST(operand, x, mixed, gate));

    run->project(run, TARGETS(ADD(x, &w->out)),
                 (tri_input){.x = mixed, .gate = gate, .activation = TRI_SILU});
}

static void mlp(const tri_network *net, const tri_layer *layer) {
    tri_backend *run = net->backend;
    const tri_mlp_weights *w = &layer->mlp;
    const tri_activation activation = net->config->activation;
    operand x = net->x, gate = net->mlp.gate, up = net->mlp.up;

    run->project(
        run,
        TARGETS(SET(gate, &w->gate), {up, &w->up, activation == TRI_RELU2 ? TRI_SET_UP : TRI_SET}),
        (tri_input){.x = x, .norm = layer->mlp_norm});
    run->project(run, TARGETS(ADD(x, &w->down)),
                 (tri_input){.x = up, .gate = gate, .activation = activation, .norm = w->sub_norm});
}

tritium_status tri_forward(const tri_network *net, const tri_pass_segment *segments, size_t count,
                           const float **hidden, tritium_error *error) {
    tri_backend *run = net->backend;
    run->begin(run, segments, count);
    run->embed(run, net->x, &net->weights->embedding);
    for (size_t i = 0; i < net->config->layers; i++) {
        const tri_layer *layer = &net->weights->layers[i];
        run->model_layer = i;
        switch (layer->mixer) {
        case TRI_ATTENTION: attention(net, layer); break;
        case TRI_DELTA_NET: delta_net(net, layer); break;
        }
        mlp(net, layer);
    }
    return run->finish(run, net->x, net->weights->final_norm, hidden, error);
}

bool tri_network_allocate(tri_network *net) {
    const tri_config *config = net->config;
    const tri_delta_config *delta = &config->delta;
    const size_t queries = config->heads * config->head_dim;
    const size_t keys = config->kv_heads * config->head_dim;
    const size_t gates = config->gated_attention ? queries : 0;
    const size_t values = delta->value_heads * delta->value_dim;
    const struct {
        operand *activations;
        size_t width; // 0 when the model has none
    } all[] = {{&net->x, config->hidden},
               {&net->attention.q_and_gate, 2 * gates},
               {&net->attention.q, queries},
               {&net->attention.gate, gates},
               {&net->attention.k, keys},
               {&net->attention.v, keys},
               {&net->attention.mixed, queries},
               {&net->delta_net.qkv, tri_delta_channels(delta)},
               {&net->delta_net.gate, values},
               {&net->delta_net.a, delta->value_heads},
               {&net->delta_net.b, delta->value_heads},
               {&net->delta_net.mixed, values},
               {&net->mlp.gate, config->ffn},
               {&net->mlp.up, config->ffn}};
    for (size_t i = 0; i < TRI_COUNT(all); i++) {
        if (all[i].width == 0) continue;
        *all[i].activations = net->backend->allocate(net->backend, all[i].width);
        if (!*all[i].activations) return false;
    }
    return true;
}
