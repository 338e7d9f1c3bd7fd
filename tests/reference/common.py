"""What the scripts in this folder know about checkpoints."""

import json

# As 2B4T spells it.
BITNET_TEMPLATE = (
    "{% set loop_messages = messages %}{% for message in loop_messages %}"
    "{% set content = message['role'] | capitalize + ': '+ message['content'] | trim"
    " + '<|eot_id|>' %}{{ content }}{% endfor %}"
    "{% if add_generation_prompt %}{{ 'Assistant: ' }}{% endif %}"
)
MULTIPLYING = {
    "quant_method": "bitnet",
    "linear_class": "autobitlinear",
    "quantization_mode": "offline",
}
MASTER = MULTIPLYING | {"quantization_mode": "online"}
DIVIDING = {"quant_method": "bitnet"}


def write_json(path, value, indent=2):
    path.write_text(json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def projection_shapes(config):
    """The [outputs, inputs] of each projection of a layer."""
    hidden, ffn = config["hidden_size"], config["intermediate_size"]
    heads = config["num_attention_heads"]
    head_dim = config.get("head_dim", hidden // heads)
    queries, keys = heads * head_dim, config["num_key_value_heads"] * head_dim
    return {
        "self_attn.q_proj": (queries, hidden),
        "self_attn.k_proj": (keys, hidden),
        "self_attn.v_proj": (keys, hidden),
        "self_attn.o_proj": (hidden, queries),
        "mlp.gate_proj": (ffn, hidden),
        "mlp.up_proj": (ffn, hidden),
        "mlp.down_proj": (hidden, ffn),
    }


def gain_lengths(config):
    """The length of each norm of a layer, under transformers' names."""
    hidden = config["hidden_size"]
    lengths = {"input_layernorm": hidden, "post_attention_layernorm": hidden}
    if config["model_type"] == "bitnet":
        lengths["self_attn.attn_sub_norm"] = hidden
        lengths["mlp.ffn_sub_norm"] = config["intermediate_size"]
    if config["quantization_config"].get("use_rms_norm"):
        for name, (_, inputs) in projection_shapes(config).items():
            lengths[f"{name}.rms_norm"] = inputs
    return lengths
