"""The small embedding model, what transformers makes of it, and its other forms."""

import json
import shutil

import numpy as np
from support.gguf_file import Gguf, dense, to_i2_s
from support.program import DATA, run_json
from support.safetensors_file import read_raw

FOLDER = DATA / "embedder"
TEXTS, IDS = json.loads((FOLDER / "expected.json").read_text()).values()
EXPECTED = np.load(FOLDER / "expected_vectors.npy")
LINES = [text.replace("\n", " ") for text in TEXTS]
END = IDS[0][-1]

GGUF_NAMES = {
    "layers.": "blk.",
    "embed_tokens": "token_embd",
    "_proj.norm": "_proj_norm_in",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "o_proj": "output",
    "_proj": "",
    "self_attn.": "attn_",
    "mlp.": "ffn_",
}


def embed_lines(model, lines, *flags):
    text = "".join(line + "\n" for line in lines).encode()
    return np.float32(run_json("embed", model, *flags, input=text)["embeddings"])


def copy_with(folder, **config):
    shutil.copytree(FOLDER, folder)
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | config))
    return folder


def _gguf_tensors():
    for name, (_, shape, data) in read_raw(FOLDER / "model.safetensors")[1].items():
        values = (np.frombuffer(data, "<u2").astype("<u4") << 16).view("<f4").reshape(shape)
        mean = np.abs(values).mean()
        ternary = name.endswith("_proj.weight")
        for ours, theirs in GGUF_NAMES.items():
            name = name.replace(ours, theirs)
        if ternary:
            yield name, to_i2_s((values / mean).round().clip(-1, 1), mean)
        else:
            yield "output_" * (name == "norm.weight") + name, dense(values, np.float16)


def as_gguf():
    """With the keys, names and types that BitNet's guide gives for its converter."""
    config = json.loads((FOLDER / "config.json").read_text())
    tokenizer = json.loads((FOLDER / "tokenizer.json").read_text())
    vocab, added = tokenizer["model"]["vocab"], tokenizer["added_tokens"]
    settings = {
        "block_count": config["num_hidden_layers"],
        "context_length": config["max_position_embeddings"],
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config["intermediate_size"],
        "attention.head_count": config["num_attention_heads"],
        "attention.head_count_kv": config["num_key_value_heads"],
        "vocab_size": config["vocab_size"],
        "rope.dimension_count": config["head_dim"],
        "attention.key_length": config["head_dim"],
        "attention.value_length": config["head_dim"],
        "rope.freq_base": config["rope_theta"],
        "attention.layer_norm_rms_epsilon": config["rms_norm_eps"],
        "pooling_type": 3,
    }
    vocabulary = {
        "model": "gpt2",
        "pre": "llama-bpe",
        "tokens": sorted(vocab, key=vocab.get) + [token["content"] for token in added],
        "token_type": [1] * len(vocab) + [3] * len(added),
        "merges": [" ".join(pair) for pair in tokenizer["model"]["merges"]],
        "eos_token_id": END,
        "add_eos_token": True,
    }
    keys = {"general.architecture": "qwen3", "general.file_type": 40}
    keys |= {f"qwen3.{key}": value for key, value in settings.items()}
    keys |= {f"tokenizer.ggml.{key}": value for key, value in vocabulary.items()}
    return Gguf(keys, dict(_gguf_tensors()))
