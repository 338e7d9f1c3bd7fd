"""Makes a ternary model with group scales that really talks, from a small dense Llama.

    python widen.py DENSE_FOLDER OUT [--trits N]

Each weight is rounded to 27 levels, which are three trits worth s, s/3 and s/9. Every channel is
then present three times, and each copy meets one of the trits. RMSNorm does not notice copies, so:

    OUT/wide    an ordinary Llama whose projections are ternary, with one F16 scale for 64 columns
    OUT/narrow  the dense model that computes the same function, for a quick reference

From HuggingFaceTB/SmolLM2-135M-Instruct, `wide` has 0.9 G ternary weights. It has a trained
model's activations and replies, but it was not trained as ternary: it is for tests only. Two trits
give a coarser and smaller model, which can draft for the other.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from safetensors.torch import load_file

GROUP = 64
SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"


def planes(weight, trits):
    """[rows, groups, trits, GROUP]: trits times their scales, which sum to about `weight`."""
    top = 3**trits // 2
    groups = weight.reshape(len(weight), -1, GROUP)
    unit = np.maximum(np.abs(groups).max(-1, keepdims=True) / top, 1e-4)
    digits = np.rint(groups / unit).astype(np.int8) + top
    places = [3**power for power in reversed(range(trits))]
    return np.stack([(digits // p % 3 - 1) * (unit * p).astype(np.float16) for p in places], axis=2)


def copied(array, axis, copies):
    """Repeats each run of GROUP channels, which is also one attention head."""
    channels = np.arange(array.shape[axis]).reshape(-1, GROUP)
    return np.take(array, np.repeat(channels, copies, axis=0).ravel(), axis=axis)


def write(folder, source, tensors, config):
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(config | {"torch_dtype": "float32"}, indent=2))
    for name in ("tokenizer.json", "tokenizer_config.json", "generation_config.json"):
        shutil.copyfile(source / name, folder / name)


def widen(source, out, trits=3):
    source = Path(source)
    config = json.loads((source / "config.json").read_text())
    assert config["tie_word_embeddings"]
    assert config["hidden_size"] == GROUP * config["num_attention_heads"]
    wide, narrow = {}, {}
    for name, stored in load_file(source / "model.safetensors").items():
        tensor = stored.float().numpy()
        if "_proj" in name:
            parts = planes(tensor, trits)
            narrow[name] = parts.astype(np.float32).sum(2).reshape(tensor.shape)
            rows = parts.reshape(len(tensor), -1)
            wide[name] = rows if "k_proj" in name or "v_proj" in name else copied(rows, 0, trits)
        else:
            narrow[name] = tensor
            wide[name] = copied(tensor, -1, trits)
    wide["model.norm.weight"] /= trits  # the head sums the copies
    sizes = ("hidden_size", "intermediate_size", "num_attention_heads")
    write(out / "wide", source, wide, config | {key: trits * config[key] for key in sizes})
    write(out / "narrow", source, narrow, config)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path, help=f"a folder such as that of {SOURCE}")
    parser.add_argument("out", type=Path)
    parser.add_argument("--trits", type=int, default=3, choices=(2, 3))
    arguments = parser.parse_args()
    widen(arguments.source, arguments.out, arguments.trits)
