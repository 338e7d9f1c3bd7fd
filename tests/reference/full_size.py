"""Compares Tritium with transformers on a packed 2B4T folder, random or real. Needs 10 GB.

usage: full_size.py TRITIUM FOLDER MODEL.trit

A deep model amplifies rounding, so the limit comes from transformers itself: Tritium may be at most
three times as far from its f64 run as its own f32 run is. A doubled RoPE base must be further.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import common
import loader
import numpy as np
import torch
from tokenizers import Tokenizer

TEXT = "The capital of France is Paris, a city of 2.1 million people that lies on the river Seine."
ALLOWANCE = 3


def widen_while_running(module, dtype):
    """The weights are exact in bf16, and would take 19 GB in f64."""

    def cast(to):
        return lambda *_: module.to(to) and None

    return [
        module.register_forward_pre_hook(cast(dtype)),
        module.register_forward_hook(cast(torch.bfloat16)),
    ]


@torch.no_grad()
def their_logits(model, ids, dtype):
    body = model.model
    modules = [body.embed_tokens, *body.layers, body.norm, model.lm_head]
    hooks = [hook for module in modules for hook in widen_while_running(module, dtype)]
    logits = model(torch.tensor([ids])).logits[0]
    assert logits.dtype == dtype
    for hook in hooks:
        hook.remove()
    return logits.double().numpy()


def our_logits(program, model, work, *flags):
    output = work / "logits.npy"
    command = [program, "logits", model, "-p", TEXT, "--kv", "f32", "-o", output, *flags]
    subprocess.run(command, check=True)
    return np.load(output).astype(np.float64)


def with_doubled_theta(program, folder, work):
    for name in ("model.safetensors", "tokenizer.json"):
        (work / name).symlink_to(folder.resolve() / name)
    config = json.loads((folder / "config.json").read_text())
    common.write_json(work / "config.json", config | {"rope_theta": 2 * config["rope_theta"]})
    subprocess.run([program, "convert", work, "--no-screen", "-o", work / "wrong.trit"], check=True)
    return work / "wrong.trit"


def report(name, logits, exact, ids):
    """Prints a row, and returns the worst position's distance: one less the cosine."""
    lengths = np.linalg.norm(logits, axis=1) * np.linalg.norm(exact, axis=1)
    cosine = ((logits * exact).sum(axis=1) / lengths).min()
    same = (logits.argmax(axis=1) == exact.argmax(axis=1)).sum()
    loss = torch.nn.functional.cross_entropy(torch.tensor(logits[:-1]), torch.tensor(ids[1:]))
    print(
        f"{name:24} least cosine {cosine:.6f}, same best token {same}/{len(ids)}, "
        f"perplexity {loss.exp():.6g}",
        flush=True,
    )
    return 1 - cosine


def main(program, folder, converted, work):
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(TEXT).ids
    model = loader.load(folder, torch.bfloat16)
    exact, single = (their_logits(model, ids, dtype) for dtype in (torch.float64, torch.float32))
    del model
    report("transformers f64", exact, exact, ids)
    limit = ALLOWANCE * report("transformers f32", single, exact, ids)
    distances = [
        report(mode, our_logits(program, converted, work, "--numerics", mode), exact, ids)
        for mode in ("reference", "folded", "intmlp")
    ]
    wrong = our_logits(program, with_doubled_theta(program, folder, work), work)
    control = report("doubled RoPE base", wrong, exact, ids)
    assert max(distances) <= limit < control, f"the limit is a cosine of {1 - limit:.6f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(*map(Path, [*sys.argv[1:], scratch]))
