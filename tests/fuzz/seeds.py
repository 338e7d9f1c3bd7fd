"""Writes valid inputs for every fuzz target, as FOLDER/TARGET/NAME. They are as small as they can
be, so that a mutation is likely to hit something that is parsed.

usage: PYTHONPATH=tests python tests/fuzz/seeds.py FOLDER
"""

import io
import json
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
import sentencepiece
from support import bonsai, gguf_file
from support.checkpoints import SHAPES, trit_config, trit_records, version_1_file, write_safetensors
from support.jinja_snippets import WORKING
from support.program import DATA, run

VOCAB = 16
PROJECTIONS = [f"self_attn.{p}_proj" for p in "qkvo"] + [
    f"mlp.{p}_proj" for p in ("gate", "up", "down")
]
FAMILIES = ["bitnet-odd", "bitnet-own-norms", "llama3", "1bitllm"]
SUB_NORMS = {
    "BitNetForCausalLM": ["self_attn.attn_sub_norm", "mlp.ffn_sub_norm"],
    "BitnetForCausalLM": ["self_attn.inner_attn_ln", "mlp.ffn_layernorm"],
    "LlamaForCausalLM": [],
}
TEXTS = [
    "It's 12345,  ok?\r\n\n\tWe'LL see aab",
    "naïve é. 日本語 Việt \u2581\u180e\u00a0😀",
    " <|eot_id|> <s></s><|begin_of_text|> the ",
]


def read_json(path):
    return json.loads(path.read_text())


def small_tokenizer(family):
    """The family's stages, over a handful of tokens."""
    tokenizer = read_json(SHAPES / family / "tokenizer.json")
    space = "▁" if tokenizer["model"]["byte_fallback"] else "Ġ"
    merges = [[space, "t"], [space + "t", "h"], ["a", "t"], ["h", "at"]]
    tokens = [token["content"] for token in tokenizer["added_tokens"]]
    tokens += [space, *"theas,", "<0xFF>", "<0x0A>", *map("".join, merges)]
    assert len(tokens) == VOCAB
    tokenizer["model"] |= {"vocab": {token: i for i, token in enumerate(tokens)}, "merges": merges}
    for index, token in enumerate(tokenizer["added_tokens"]):
        token["id"] = index
    return tokenizer


def small_weights(config, width):
    random = np.random.default_rng(0)
    own_norms = config.get("quantization_config", {}).get("use_rms_norm")
    norms = ["input_layernorm", "post_attention_layernorm", *SUB_NORMS[config["architectures"][0]]]
    norms += [f"{name}.rms_norm" for name in PROJECTIONS if own_norms]
    heads = ["model.embed_tokens"] + ([] if config["tie_word_embeddings"] else ["lm_head"])
    tensors = {f"{name}.weight": random.normal(size=(VOCAB, width)).astype("f2") for name in heads}
    for name in ["model.norm", *(f"model.layers.0.{norm}" for norm in norms)]:
        tensors[f"{name}.weight"] = np.full(width, 0x3F80, np.uint16)
    for name in (f"model.layers.0.{projection}.weight" for projection in PROJECTIONS):
        if "quantization_config" in config:
            tensors[name] = random.choice(np.uint8([0x19, 0x64, 0x92]), (width // 4, width))
            tensors[f"{name}_scale"] = np.float32([0.5])
        else:
            tensors[name] = random.normal(size=(width, width)).astype("f2")
    return tensors


def small_model(family, width, folder):
    """Writes the folder. Its safetensors file has the other files as metadata."""
    config = read_json(SHAPES / family / "config.json")
    config |= {"vocab_size": VOCAB, "hidden_size": width, "intermediate_size": width}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2}
    config |= {"bos_token_id": 0, "eos_token_id": 1}
    files = {
        "config.json": config,
        "generation_config.json": {"eos_token_id": [1, 2], "do_sample": True, "top_p": 0.9},
        "tokenizer.json": small_tokenizer(family),
        "tokenizer_config.json": read_json(SHAPES / family / "tokenizer_config.json"),
    }
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    if family == "llama3":
        files["model.safetensors.index.json"] = {"weight_map": {"model.norm.weight": "shard"}}
    write_safetensors(folder / "model.safetensors", small_weights(config, width), files)
    return folder


def converted(source, *flags):
    output = source.with_suffix(".converted")
    run("convert", source, "-o", output, "-t", 1, *flags)
    return output


def small_hybrid(width, folder):
    """An unpacked Qwen3.5 with one layer of each kind, in the layout that has an image encoder."""
    random = np.random.default_rng(0)
    head, channels = width // 2, width + 128
    matrices = {
        "embed_tokens": (VOCAB, width),
        "layers.0.linear_attn.in_proj_qkv": (channels, width),
        "layers.0.linear_attn.in_proj_z": (128, width),
        "layers.0.linear_attn.out_proj": (width, 128),
        "layers.1.self_attn.q_proj": (2 * width, width),
        "layers.1.self_attn.k_proj": (head, width),
        "layers.1.self_attn.v_proj": (head, width),
        "layers.1.self_attn.o_proj": (width, width),
    }
    small = {"norm.weight": width, "layers.0.linear_attn.norm.weight": 64}
    small |= {f"layers.0.linear_attn.in_proj_{p}.weight": (2, width) for p in "ab"}
    small |= {f"layers.0.linear_attn.{name}": 2 for name in ("A_log", "dt_bias")}
    small |= {"layers.0.linear_attn.conv1d.weight": (channels, 1, 4)}
    small |= {f"layers.1.self_attn.{p}_norm.weight": head for p in "qk"}
    for layer in ("layers.0", "layers.1"):
        matrices |= {f"{layer}.{name}": (width, width) for name in PROJECTIONS[4:]}
        small |= {f"{layer}.{p}_layernorm.weight": width for p in ("input", "post_attention")}
    tensors = {name: random.normal(0, 0.1, shape) for name, shape in small.items()}
    for name, shape in matrices.items():
        scales = random.uniform(0.05, 0.1, (shape[0], 1))
        tensors[f"{name}.weight"] = random.integers(-1, 2, shape) * scales

    text = {"vocab_size": VOCAB, "hidden_size": width, "intermediate_size": width, "head_dim": head}
    text |= {"num_hidden_layers": 2, "layer_types": ["linear_attention", "full_attention"]}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 1}
    text |= {"linear_num_key_heads": 1, "linear_key_head_dim": head}
    text |= {"linear_num_value_heads": 2, "linear_value_head_dim": 64}
    config = {"model_type": "qwen3_5", "text_config": text, "tie_word_embeddings": True}
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config) + "\n")
    tensors = {f"model.language_model.{name}": w.astype("f2") for name, w in tensors.items()}
    write_safetensors(folder / "model.safetensors", tensors, {"config.json": config})
    return folder


def small_rotated(work):
    """Such a model as Q2_0, with the keys of a rotation."""
    model = gguf_file.Gguf.read(converted(small_hybrid(128, work / "rotated"), "--to", "gguf"))
    embedding, *others = [name for name, t in model.tensors.items() if t.type == gguf_file.Q2_0]
    keys = {"version": 2, "tied_output": True, "block_size": 64, "gdn_v_grouped": True}
    keys |= {"transform": "normalized-sylvester-walsh-hadamard", "axis": "input-last-dimension"}
    keys |= {"sign_mode": "explicit", "sign_widths": [128], "sign_values": [1, -1] * 64}
    keys |= {"weight_names": others, "inverse_weight_names": [embedding]}
    model.keys |= {f"prism.hadamard.{key}": value for key, value in keys.items()}
    return model


def grouped_seeds(work):
    folder = small_hybrid(32, work / "unpacked")
    yield "folder", "unpacked", (folder / "model.safetensors").read_bytes()
    model = small_rotated(work)
    path = model.write(work / "rotated.gguf")
    yield "gguf", "Q2_0", path.read_bytes()
    rotated = converted(path).read_bytes()
    yield "trit", "rotated", rotated
    yield "config", "rotated", json.dumps(trit_config(rotated)).encode()

    names = cycle(["PTQ1_0", "PQ2_0", "Q1_0", "Q2_0_g128"])
    for name, tensor in model.tensors.items():
        if tensor.type == gguf_file.Q2_0:
            model.tensors[name] = bonsai.PACKINGS[next(names)].tensor(bonsai.from_q2_0(tensor))
    yield "gguf", "groups-of-128", model.write(path).read_bytes()


def model_seeds(work):
    for family in FAMILIES:
        folder = small_model(family, 32, work / family)
        yield "folder", family, (folder / "model.safetensors").read_bytes()
        model = converted(folder).read_bytes()
        yield "trit", family, model
        yield "tokenizer_blob", family, trit_records(model)["tritium.tokenizer"]["data"]
        if family != "bitnet-own-norms":
            yield "gguf", family, converted(folder, "--to", "gguf").read_bytes()
        if family == "bitnet-odd":
            yield "w2a8", family, converted(folder, "--to", "w2a8").read_bytes()
            yield "trit", "version-1", version_1_file(folder)

    # Types with blocks need rows of 256. Zero bytes are valid in each, here Q8_0, Q4_K and Q6_K.
    model = gguf_file.Gguf.read(
        converted(small_model("llama3", 256, work / "wide"), "--to", "gguf")
    )
    for index, (name, tensor) in enumerate(model.tensors.items()):
        if tensor.type == gguf_file.I2_S:
            encode = gguf_file.to_tq1_0 if index % 2 else gguf_file.to_tq2_0
            model.tensors[name] = encode(*gguf_file.from_i2_s(tensor))
    for kind, block in [(8, 272), (12, 144), (14, 210)]:
        model.tensors["output.weight"] = gguf_file.Tensor(kind, (VOCAB, 256), bytes(VOCAB * block))
        yield "gguf", f"blocks-{kind}", model.write(work / "blocks.gguf").read_bytes()

    odd = {
        "scalar": np.float32(1),
        "empty": np.zeros((0, 3), "f2"),
        "bytes": np.ones((1, 2, 3), "u1"),
    }
    write_safetensors(work / "odd", odd, {"format": "pt"})
    yield "safetensors", "odd", (work / "odd").read_bytes()


def sentencepiece_model():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the hat at see"]),
        model_writer=model,
        model_type="bpe",
        vocab_size=VOCAB,
        user_defined_symbols=["<x>"],
        normalization_rule_name="identity",
        minloglevel=2,
    )
    return model.getvalue()


def json_seeds():
    sampling = {"temperature": 0.6, "top_k": 5, "top_p": 0.9, "min_p": 0.1, "do_sample": True}
    rope = {"rope_parameters": {"rope_theta": 1e4, "partial_rotary_factor": 1}, "mlp_bias": False}
    for folder in SHAPES.iterdir():
        yield "config", folder.name, read_json(folder / "config.json") | sampling | rope

    examples = read_json(DATA / "fuzz/examples.json")
    for family in ("bitnet-odd", "1bitllm"):
        config = {"tokenizer_config.json": read_json(SHAPES / family / "tokenizer_config.json")}
        yield "tokenizer_json", family, small_tokenizer(family) | config
    for name, (family, stages) in examples.pop("tokenizer_json").items():
        yield "tokenizer_json", name, small_tokenizer(family) | stages
    for target, inputs in examples.items():
        for name, content in inputs.items():
            yield target, name, content


def write_seeds(folder):
    with tempfile.TemporaryDirectory() as work:
        seeds = [*model_seeds(Path(work)), *grouped_seeds(Path(work))]
    seeds += [(target, name, json.dumps(value).encode()) for target, name, value in json_seeds()]
    seeds += [("text", str(index), text.encode()) for index, text in enumerate(TEXTS)]
    seeds.append(("tokenizer_json", "sentencepiece", sentencepiece_model()))
    seeds += [("template", str(index), text.encode()) for index, text in enumerate(WORKING)]
    seeds.append(
        ("prompt_cache", "version-1", (DATA / "prompt_cache/version-1.cache").read_bytes())
    )
    line = {"custom_id": "é", "method": "POST", "url": "/v1/completions", "body": {"seed": 2**63}}
    seeds.append(("batch", "one", json.dumps(line).encode()))
    seeds.append(("batch", "several", f"{json.dumps(line)}\r\n\n [1]\n{json.dumps(line)}".encode()))
    for target, name, content in seeds:
        (folder / target).mkdir(parents=True, exist_ok=True)
        (folder / target / name).write_bytes(content)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
