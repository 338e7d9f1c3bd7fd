"""Writes a seeded random checkpoint with the files, names, shapes and size of
microsoft/bitnet-b1.58-2B-4T.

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
CONFIG = {
    "architectures": ["BitNetForCausalLM"],
    "model_type": "bitnet",
    "vocab_size": 128256,
    "hidden_size": 2560,
    "intermediate_size": 6912,
    "num_hidden_layers": 30,
    "num_attention_heads": 20,
    "num_key_value_heads": 5,
    "max_position_embeddings": 4096,
    "hidden_act": "relu2",
    "rms_norm_eps": 1e-5,
    "rope_theta": 500000.0,
    "tie_word_embeddings": True,
    "torch_dtype": "bfloat16",
    "bos_token_id": 128000,
    "eos_token_id": 128001,
    "quantization_config": common.MULTIPLYING,
}
GENERATION = {"bos_token_id": 128000, "eos_token_id": [128001, 128009], "max_length": 4096}
GENERATION |= {"do_sample": True, "temperature": 0.6, "top_p": 0.9}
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


def write_model(folder, config):
    folder.mkdir(parents=True, exist_ok=True)
    common.write_json(folder / "config.json", config)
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
    (folder / "tokenizer.json").write_bytes(
        gzip.decompress(data) if source.suffix == ".gz" else data
    )
    names = {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>"}
    common.write_json(folder / "special_tokens_map.json", names)
    names |= {"eos_token": "<|eot_id|>", "chat_template": common.BITNET_TEMPLATE}
    common.write_json(folder / "tokenizer_config.json", names)


if __name__ == "__main__":
    out = Path(sys.argv[1])
    write_model(out, CONFIG)
    assert (out / "model.safetensors").stat().st_size == REAL_SIZE
    common.write_json(out / "generation_config.json", GENERATION)
    if len(sys.argv) > 2:
        write_tokenizer(out, Path(sys.argv[2]))
