"""Writes a seeded random checkpoint with the files, names, shapes and size of
microsoft/bitnet-b1.58-2B-4T. Its JSON files are the published ones, to the byte.

usage: random_2b4t.py OUT_FOLDER [TOKENIZER_JSON]      (Llama 3's vocabulary, which may be gzipped)
"""

import gzip
import json
import struct
import sys
from pathlib import Path

import common
import numpy as np

REAL_SIZE = 1_178_623_988
# The keys are in the published order.
CONFIG = {
    "architectures": ["BitNetForCausalLM"],
    "auto_map": {
        "AutoConfig": "configuration_bitnet.BitNetConfig",
        "AutoModelForCausalLM": "modeling_bitnet.BitNetForCausalLM",
    },
    "bos_token_id": 128000,
    "eos_token_id": 128001,
    "hidden_act": "relu2",
    "hidden_size": 2560,
    "initializer_range": 0.02,
    "intermediate_size": 6912,
    "max_position_embeddings": 4096,
    "model_type": "bitnet",
    "rms_norm_eps": 1e-5,
    "num_attention_heads": 20,
    "num_hidden_layers": 30,
    "num_key_value_heads": 5,
    "rope_theta": 500000.0,
    "tie_word_embeddings": True,
    "torch_dtype": "bfloat16",
    "use_cache": True,
    "vocab_size": 128256,
    "quantization_config": common.MULTIPLYING,
}
GENERATION = {
    "bos_token_id": 128000,
    "eos_token_id": [128001, 128009],
    "do_sample": True,
    "temperature": 0.6,
    "max_length": 4096,
    "top_p": 0.9,
    "transformers_version": "4.40.0.dev0",
}
NONZERO_SHARE = 0.58
EMBEDDING_SIZE = 0.06
# Small beside the embedding, or 30 random layers amplify each int8 code that rounding flips.
BRANCH_SIZE = 0.012


def shapes(config):
    """The shape of each tensor as it is stored, in the order of the real file."""
    hidden = config["hidden_size"]
    floats = {"model.embed_tokens.weight": [config["vocab_size"], hidden]}
    floats["model.norm.weight"] = [hidden]
    packed = {}
    for layer in range(config["num_hidden_layers"]):
        for name, length in common.gain_lengths(config).items():
            floats[f"model.layers.{layer}.{name}.weight"] = [length]
        for name, (outputs, inputs) in common.projection_shapes(config).items():
            packed[f"model.layers.{layer}.{name}.weight"] = [outputs // 4, inputs]
            floats[f"model.layers.{layer}.{name}.weight_scale"] = [1]
    return dict(sorted(floats.items()) + sorted(packed.items()))


def bf16(values):
    return (np.asarray(values, np.float32).view(np.uint32) >> 16).astype("<u2")


def draw(random, palette, shape):
    """Far quicker than drawing each value from its distribution."""
    return palette[random.integers(len(palette), size=shape, dtype=np.uint16)]


def contents(all_shapes):
    random = np.random.default_rng(0)
    normal = bf16(random.normal(0, EMBEDDING_SIZE, 1 << 16))
    odds = [NONZERO_SHARE / 2, 1 - NONZERO_SHARE, NONZERO_SHARE / 2]
    packed = (random.choice(3, (1 << 16, 4), p=odds) @ [1, 4, 16, 64]).astype(np.uint8)
    for name, shape in all_shapes.items():
        if name.endswith("_proj.weight"):
            yield draw(random, packed, shape)
        elif name.endswith("_scale"):
            inputs = all_shapes[name.removesuffix("_scale")][1]
            size = BRANCH_SIZE if "o_proj" in name or "down_proj" in name else 1
            yield bf16(size * random.uniform(0.8, 1.2, 1) / (NONZERO_SHARE * inputs) ** 0.5)
        elif len(shape) == 2:
            yield from (draw(random, normal, shape[1] * 256) for _ in range(shape[0] // 256))
        else:  # without the signs, the tied head would answer each token with itself
            signs = random.choice([-1, 1], shape) if name == "model.norm.weight" else 1
            yield bf16(random.uniform(0.5, 1.5, shape) * signs)


def write_config(folder, config):
    members = json.dumps(config, indent=2).splitlines()[1:-1]
    (folder / "config.json").write_text("{\n" + "".join(f"  {line}\n" for line in members) + "}\n")


def write_model(folder, config):
    folder.mkdir(parents=True, exist_ok=True)
    write_config(folder, config)
    all_shapes, header, end = shapes(config), {"__metadata__": {"format": "pt"}}, 0
    for name, shape in all_shapes.items():
        dtype, width = ("U8", 1) if name.endswith("_proj.weight") else ("BF16", 2)
        offsets = [end, end := end + int(np.prod(shape)) * width]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.writelines(contents(all_shapes))


def write_tokenizer(folder, source):
    data = source.read_bytes()
    tokenizer = json.loads(gzip.decompress(data) if source.suffix == ".gz" else data)
    model = tokenizer["model"]
    model["merges"] = [m if isinstance(m, str) else " ".join(m) for m in model["merges"]]
    text = json.dumps(tokenizer, indent=2, ensure_ascii=False)
    (folder / "tokenizer.json").write_bytes(text.encode())

    names = {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>"}
    common.write_json(folder / "special_tokens_map.json", names)
    added = {token.pop("id"): dict(sorted(token.items())) for token in tokenizer["added_tokens"]}
    config = {
        "added_tokens_decoder": added,
        "bos_token": names["bos_token"],
        "chat_template": common.BITNET_TEMPLATE,
        "clean_up_tokenization_spaces": True,
        "eos_token": "<|eot_id|>",
        "model_input_names": ["input_ids", "attention_mask"],
        "model_max_length": int(1e30),
        "tokenizer_class": "PreTrainedTokenizerFast",
    }
    common.write_json(folder / "tokenizer_config.json", config)


if __name__ == "__main__":
    out = Path(sys.argv[1])
    write_model(out, CONFIG)
    assert (out / "model.safetensors").stat().st_size == REAL_SIZE
    common.write_json(out / "generation_config.json", GENERATION)
    if len(sys.argv) > 2:
        write_tokenizer(out, Path(sys.argv[2]))
