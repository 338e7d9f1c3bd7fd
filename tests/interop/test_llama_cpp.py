"""Files that llama.cpp writes, run here; and files that we write, run there.

The models are seeded and random, and 256 wide because llama.cpp's ternary types need that.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import gguf_file as g
from support.gguf_file import Gguf
from support.interchange import convert, logits, model_folder, refused
from support.program import DATA, ROOT, run_json

HIDDEN, FFN, HEADS, KV_HEADS, LAYERS = 256, 512, 4, 2, 2
HEAD_DIM = HIDDEN // HEADS
TEXT = json.loads((model_folder("llama3") / "expected.json").read_text())["text"][:120]
# The two programs quantise activations differently. Each test shows that a wrong model scores less.
CLOSE = 0.999


def llama(tool, *arguments):
    program = Path(os.environ["LLAMA_CPP_BIN"]) / f"llama-{tool}"
    result = subprocess.run([program, *map(str, arguments)], capture_output=True, timeout=120)
    assert result.returncode == 0, result.stderr.decode(errors="replace")[-2000:]


def their_answer(model, scratch):
    """The ids of the text, and the logits after it."""
    llama(
        "debug", "-m", model, "-p", TEXT, "-t", 1, "--save-logits", "--logits-output-dir", scratch
    )
    stem = scratch / f"llamacpp-{model.stem}"
    return np.fromfile(f"{stem}-tokens.bin", np.int32).tolist(), np.fromfile(f"{stem}.bin", "f4")


def agreement(model, theirs, scratch):
    ours = logits(model, scratch, "-p", TEXT).view(np.float32)[-1]
    return ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs)


def llama3_divisors():
    turns = 64 * 1e4 ** -(np.arange(0, HEAD_DIM, 2) / HEAD_DIM) / (2 * np.pi)
    kept = ((turns - 1) / 3).clip(0, 1)
    return 1 / ((1 - kept) / 8 + kept)


def tokenizer_keys(sentencepiece):
    if not sentencepiece:
        keys = Gguf.read(DATA / "tiny/i2_s.gguf").keys | {"tokenizer.ggml.pre": "llama-bpe"}
        return {key: value for key, value in keys.items() if key.startswith("tokenizer.")}
    vocab = json.loads((model_folder("1bitllm") / "tokenizer.json").read_text())["model"]["vocab"]
    return {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": sorted(vocab, key=vocab.get),
        "tokenizer.ggml.scores": [-float(i) for i in range(len(vocab))],
        "tokenizer.ggml.token_type": [2, 3, 3] + [6] * 256 + [1] * (len(vocab) - 259),
        "tokenizer.ggml.bos_token_id": 1,
        "tokenizer.ggml.eos_token_id": 2,
    }


def random_model(architecture, rope="plain"):
    """Ternary weights as F16, which is what llama.cpp's converter hands to its quantiser."""
    random = np.random.default_rng(7)
    settings = {
        "context_length": 256,
        "embedding_length": HIDDEN,
        "block_count": LAYERS,
        "feed_forward_length": FFN,
        "attention.head_count": HEADS,
        "attention.head_count_kv": KV_HEADS,
        "attention.layer_norm_rms_epsilon": 1e-5,
    }
    if rope == "linear":
        settings |= {"rope.scaling.type": "linear", "rope.scaling.factor": 4.0}
    keys = {"general.architecture": architecture} | tokenizer_keys(architecture == "bitnet")
    keys |= {f"{architecture}.{key}": value for key, value in settings.items()}

    tensors = {"output_norm.weight": g.dense(random.uniform(0.5, 1.5, HIDDEN))}
    for name in ["token_embd"] + (["output"] if architecture == "llama" else []):
        values = random.normal(size=(len(keys["tokenizer.ggml.tokens"]), HIDDEN))
        tensors[f"{name}.weight"] = g.dense(values / 4, np.float16)
    norms = {"attn_norm": HIDDEN, "ffn_norm": HIDDEN}
    if architecture == "bitnet":
        norms |= {"attn_sub_norm": HIDDEN, "ffn_sub_norm": FFN}
    projections = {
        **dict.fromkeys(["attn_q", "attn_output"], (HIDDEN, HIDDEN)),
        **dict.fromkeys(["attn_k", "attn_v"], (KV_HEADS * HEAD_DIM, HIDDEN)),
        **dict.fromkeys(["ffn_gate", "ffn_up"], (FFN, HIDDEN)),
        "ffn_down": (HIDDEN, FFN),
    }
    for layer in range(LAYERS):
        for name, length in norms.items():
            tensors[f"blk.{layer}.{name}.weight"] = g.dense(random.uniform(0.5, 1.5, length))
        for name, shape in projections.items():
            weights = random.integers(-1, 2, shape) * random.uniform(0.8, 1.3) / shape[1] ** 0.5
            tensors[f"blk.{layer}.{name}.weight"] = g.dense(weights, np.float16)
    if rope == "llama3":
        tensors["rope_freqs.weight"] = g.dense(llama3_divisors())
    return Gguf(keys, tensors)


@pytest.mark.parametrize(
    "architecture, rope, ternary, flags",
    [
        ("llama", "plain", "TQ2_0", []),  # its own choice: a Q4_K embedding and a Q6_K head
        ("llama", "linear", "TQ1_0", ["--token-embedding-type", "q8_0"]),
        ("llama", "llama3", "TQ2_0", ["--output-tensor-type", "bf16"]),
        ("bitnet", "plain", "TQ1_0", []),
    ],
)
def test_both_programs_compute_the_same_model(architecture, rope, ternary, flags, tmp_path):
    model = random_model(architecture, rope)
    theirs, ours = tmp_path / "theirs.gguf", tmp_path / "ours.gguf"
    llama("quantize", *flags, model.write(tmp_path / "f16.gguf"), theirs, ternary, 1)
    ids, expected = their_answer(theirs, tmp_path)
    assert run_json("tokenize", theirs, "-p", TEXT)["ids"] == ids
    assert agreement(theirs, expected, tmp_path) > CLOSE

    convert(theirs, ours, "--type", "tq2_0")
    for name, tensor in Gguf.read(ours).tensors.items():
        if tensor.type == g.TQ2_0:
            weights = g.values_of(model.tensors[name])
            assert tensor == g.to_tq2_0(np.sign(weights), weights.max())
    ids_again, expected = their_answer(ours, tmp_path)
    assert ids_again == ids
    assert agreement(ours, expected, tmp_path) > CLOSE

    wrong = Gguf.read(ours)
    wrong.keys[f"{architecture}.rope.scaling.factor"] = 1.0 if rope != "plain" else 4.0
    wrong.tensors.pop("rope_freqs.weight", None)
    assert agreement(wrong.write(ours), expected, tmp_path) < CLOSE - 0.01


def with_a_dense_matrix(kind, scratch):
    model = random_model("llama")
    values = np.random.default_rng(1).normal(size=(FFN, HIDDEN))
    model.tensors["blk.1.ffn_up.weight"] = g.dense(values / 16)
    llama("quantize", model.write(scratch / "f16.gguf"), scratch / "theirs.gguf", kind, 1)
    return scratch / "theirs.gguf"


def test_a_scale_for_each_block_is_kept(tmp_path):
    theirs = with_a_dense_matrix("TQ2_0", tmp_path)
    assert agreement(theirs, their_answer(theirs, tmp_path)[1], tmp_path) > CLOSE


def test_a_type_that_is_not_ternary_is_refused(tmp_path):
    assert "is Q4_0" in refused(with_a_dense_matrix("Q4_0", tmp_path), tmp_path)


def test_a_relabelled_file_for_timing_loads_there_and_keeps_its_weights(tmp_path):
    def for_peer(*flags):
        path = tmp_path / f"peer{flags[0]}.gguf"
        subprocess.run(
            [sys.executable, ROOT / "bench/peer_gguf.py", ours, path, *flags], check=True
        )
        return path

    ours = tmp_path / "ours.gguf"
    convert(model_folder("tiny"), ours, "--type", "tq2_0")
    tensors = Gguf.read(ours).tensors
    head = {"output.weight": tensors["token_embd.weight"]}
    assert Gguf.read(for_peer("--separate-head")).tensors == tensors | head

    relabelled = Gguf.read(for_peer("--architecture", "bitnet"))
    _, theirs = their_answer(tmp_path / "peer--architecture.gguf", tmp_path)
    relabelled.keys["bitnet.hidden_activation"] = "silu"  # which is what that name means there
    assert agreement(relabelled.write(tmp_path / "silu.gguf"), theirs, tmp_path) > CLOSE
    assert agreement(ours, theirs, tmp_path) < CLOSE - 0.005
