"""Writes random models laid out like the published Bonsai GGUFs, and transformers' logits for them.

usage: PYTHONPATH=tests python tests/reference/make_bonsai.py SHAPE FOLDER [OPTIONS]

The files need only numpy, and are written a layer at a time. The logits need transformers, and come
from the equivalent dense model, which has no rotation and no packing. tests/data/bonsai/README.md
lists the shapes and seeds of the models there.
"""

import argparse
import itertools
import json
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from support.bonsai import (
    EPSILON,
    GROUP,
    INTERVAL,
    PACKINGS,
    ROTARY,
    SECTIONS,
    STATE,
    TAPS,
    YARN_FACTOR,
    Shape,
    Ternary,
    Weight,
    reorder,
    transformers_config,
    transformers_state,
    write_unpacked,
)
from support.gguf_file import Gguf, Tensor

DATA = Path(__file__).parents[1] / "data"
# Qwen's added tokens, in their published order.
ADDED = """<|endoftext|> <|im_start|> <|im_end|> <|object_ref_start|> <|object_ref_end|>
    <|box_start|> <|box_end|> <|quad_start|> <|quad_end|> <|vision_start|> <|vision_end|>
    <|vision_pad|> <|image_pad|> <|video_pad|> <tool_call> </tool_call> <|fim_prefix|>
    <|fim_middle|> <|fim_suffix|> <|fim_pad|> <|repo_name|> <|file_sep|> <tool_response>
    </tool_response> <think> </think>""".split()  # noqa: SIM905
MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "What did the naïve king say in 1592?"},
    {"role": "assistant", "content": "He said:\n\n  I'll go."},
    {"role": "user", "content": "And then, when the queen had heard of it all?"},
]
SPREAD = 2.5  # standard deviation of the logits
LONG, LONG_KEPT, GREEDY = 1500, 16, 24

QWEN35 = Shape("qwen35", 5, 512, 256, 4, 2, 1024, 1e7, 262144, 6, 2, 6, 256)
UNROTATED = replace(QWEN35, layers=8, hidden=256, ffn=384, block=0, tied=False, bf16_gates=True)
OWN_HEAD = replace(
    QWEN35, layers=4, hidden=128, heads=1, kv_heads=1, vocab=384, block=128, tied=False
)
QWEN3 = Shape("qwen3", 4, 256, 640, 4, 2, 1029, 1e6, 32768)
TRILM = Shape("llama", 2, 256, 256, 4, 4, 320, 1e4, 2048, tied=False)
BONSAI_2B = Shape("qwen35", 24, 2048, 6144, 8, 2, 248320, 1e7, 262144, 250, 16, 16, 512)
BONSAI_27B = Shape("qwen35", 64, 5120, 17408, 24, 4, 248320, 1e7, 262144, 250, 16, 48, 1024)
SHAPES = {  # each with its default packings
    "qwen35": (QWEN35, ["PTQ1_0", "PQ2_0", "Q2_0"]),
    "qwen35-unrotated": (UNROTATED, ["Q2_0"]),
    "qwen35-own-head": (OWN_HEAD, ["PTQ1_0"]),
    "qwen3": (QWEN3, ["Q2_0", "PQ2_0", "Q2_0_g128"]),
    "qwen3-1bit": (replace(QWEN3, binary=True), ["Q1_0"]),
    "trilm": (TRILM, ["Q2_0"]),
    "2b": (BONSAI_2B, ["PTQ1_0"]),
    "27b": (replace(BONSAI_27B, tied=False, bf16_gates=True), ["PTQ1_0"]),
}
FULL_SIZE = ("2b", "27b")

Weights = dict[str, Weight]
Signs = dict[int, np.ndarray]  # by input width; empty without rotation


# ---- Weights


class Inventor:
    """Draws a model's weights. A Llama is like TriLM: row scales, and a dense embedding."""

    def __init__(self, shape: Shape, rng: np.random.Generator) -> None:
        self.s, self.rng = shape, rng
        self.widths: set[int] = set()
        # The branches add up to about the embedding's size: each matters, but noise stays small.
        self.branch = SPREAD / 2 / shape.hidden**0.5 * (3.5 / shape.layers) ** 0.5

    def matrix(self, rows: int, columns: int, gain: float = 1.0) -> Ternary:
        """Multiplies a vector's RMS by about `gain`. Its scales span a factor of five."""
        s, groups = self.s, columns // GROUP
        if s.block and columns % s.block:
            raise SystemExit(f"a block of {s.block} does not divide {columns} columns")
        self.widths.add(columns)
        codes = self.rng.integers(0, 2 if s.binary else 3, (rows, groups, GROUP), np.uint8)
        scales = 5 ** self.rng.random((rows, groups, 1))
        if s.arch == "llama":
            scales[:] = scales[:, :1]
        scales *= gain / np.sqrt(np.mean(scales**2) * columns * (1 if s.binary else 2 / 3))
        return Ternary(codes * 2 if s.binary else codes, scales.astype("<f2"))

    def token_matrix(self) -> Weight:
        s = self.s
        if s.arch == "llama":
            return self.rng.normal(0, SPREAD / 2 / s.hidden**0.5, (s.vocab, s.hidden)).astype("<f2")
        return self.matrix(s.vocab, s.hidden, SPREAD / 2)

    def gains(self, size: int, mean: float = 1.0) -> np.ndarray:
        return (mean * self.rng.uniform(0.5, 1.5, size)).astype("<f4")

    def gate(self, gain: float) -> np.ndarray:
        s = self.s
        w = self.rng.normal(0, gain / s.hidden**0.5, (s.value_heads, s.hidden)).astype("<f4")
        return (w.view("<u4") & 0xFFFF0000).view("<f4") if s.bf16_gates else w

    def delta_net(self) -> Weights:
        s, rng = self.s, self.rng
        inner, channels = s.value_heads * STATE, (2 * s.key_heads + s.value_heads) * STATE
        bias = rng.uniform(-2, 3, s.value_heads)
        rates = rng.permutation(np.geomspace(0.005, 0.5, s.value_heads))  # of decay, per token
        spreads = [0.3, 0.4, 0.5, 0.8]
        return {
            "attn_qkv.weight": self.matrix(channels, s.hidden),
            "attn_gate.weight": self.matrix(inner, s.hidden),
            "ssm_out.weight": self.matrix(s.hidden, inner, 0.6 * self.branch),
            "ssm_conv1d.weight": rng.normal(0, spreads, (channels, TAPS)).astype("<f4"),
            "ssm_a": (-rates / np.logaddexp(0, bias)).astype("<f4"),
            "ssm_dt.bias": bias.astype("<f4"),
            "ssm_alpha.weight": self.gate(1.0),
            "ssm_beta.weight": self.gate(1.5),
            "ssm_norm.weight": self.gains(STATE),
        }

    def attention(self) -> Weights:
        s = self.s
        inner, kv = s.heads * s.head_size, s.kv_heads * s.head_size
        output_gain = (2.0 if s.hybrid else 0.8) * self.branch
        weights: Weights = {
            "attn_q.weight": self.matrix(inner * (2 if s.hybrid else 1), s.hidden, 1.5),
            "attn_k.weight": self.matrix(kv, s.hidden, 1.2 if s.arch == "llama" else 0.6),
            "attn_v.weight": self.matrix(kv, s.hidden),
            "attn_output.weight": self.matrix(s.hidden, inner, output_gain),
        }
        if s.arch != "llama":
            sharpness = 1.3 if s.hybrid else 1.15  # YaRN sharpens qwen3's scores already
            weights["attn_q_norm.weight"] = self.gains(s.head_size, sharpness)
            weights["attn_k_norm.weight"] = self.gains(s.head_size, sharpness)
        return weights

    def ends(self) -> Weights:
        s = self.s
        weights: Weights = {"token_embd.weight": self.token_matrix()}
        # Mixed signs, or a tied head would always predict its own input.
        gains = self.gains(s.hidden, 2.0) * self.rng.choice([-1, 1], s.hidden)
        weights["output_norm.weight"] = gains.astype("<f4")
        if not s.tied:
            weights["output.weight"] = self.token_matrix()
        return weights

    def layer(self, index: int) -> Weights:
        s = self.s
        weights = self.delta_net() if s.hybrid and (index + 1) % INTERVAL else self.attention()
        weights |= {
            "ffn_down.weight": self.matrix(s.hidden, s.ffn, 0.6 * self.branch),
            "ffn_gate.weight": self.matrix(s.ffn, s.hidden),
            "ffn_up.weight": self.matrix(s.ffn, s.hidden),
            "attn_norm.weight": self.gains(s.hidden),
            "post_attention_norm.weight" if s.hybrid else "ffn_norm.weight": self.gains(s.hidden),
        }
        return {f"blk.{index}.{name}": w for name, w in weights.items()}

    def weights(self) -> Iterator[tuple[str, Weight]]:
        yield from self.ends().items()
        for index in range(self.s.layers):
            yield from self.layer(index).items()

    def signs(self) -> Signs:
        """Call it after the weights are drawn."""
        return {n: self.rng.choice([-1, 1], n) for n in sorted(self.widths) if self.s.block}


def vocabulary(s: Shape) -> tuple[list[str], list[tuple[str, str]]]:
    """Ordinary tokens and their merges: the tiny model's, cut short or extended with compounds."""
    bpe = json.loads((DATA / "tiny/packed/tokenizer.json").read_text("utf-8"))["model"]
    size = s.vocab - s.padding - len(ADDED)
    merges = {a + b: (a, b) for a, b in bpe["merges"]}
    words = [w for w in merges if w.isalpha()]
    for a, b in itertools.product(words, [w for w in words if w.isascii()]):
        if 256 + len(merges) >= size:
            break
        merges.setdefault(a + b, (a, b))
    tokens = sorted(bpe["vocab"], key=bpe["vocab"].get)[:256] + list(merges)
    return tokens[:size], list(merges.values())[: size - 256]


def chat_template(s: Shape) -> str:
    path = DATA / "bonsai" / ("qwen35" if s.hybrid else "qwen3") / "Q2_0.gguf"
    return str(Gguf.read(path).keys["tokenizer.chat_template"])


# ---- GGUF


def architecture_keys(s: Shape) -> dict[str, Any]:
    keys = {
        "block_count": s.layers,
        "context_length": s.context,
        "embedding_length": s.hidden,
        "feed_forward_length": s.ffn,
        "attention.head_count": s.heads,
        "attention.head_count_kv": s.kv_heads,
        "rope.freq_base": float(s.theta),
        "attention.layer_norm_rms_epsilon": EPSILON,
        "attention.key_length": s.head_size,
        "attention.value_length": s.head_size,
    }
    if s.arch == "llama":
        return keys
    if s.arch == "qwen3":
        return keys | {
            "rope.scaling.type": "yarn",
            "rope.scaling.factor": YARN_FACTOR,
            "rope.scaling.original_context_length": int(s.context / YARN_FACTOR),
        }
    return keys | {
        "ssm.conv_kernel": TAPS,
        "ssm.state_size": STATE,
        "ssm.group_count": s.key_heads,
        "ssm.time_step_rank": s.value_heads,
        "ssm.inner_size": s.value_heads * STATE,
        "full_attention_interval": INTERVAL,
        "rope.dimension_count": ROTARY,
        "rope.dimension_sections": [*SECTIONS, 0],
    }


def rotation_keys(s: Shape, ternary: list[str], signs: Signs) -> dict[str, Any]:
    embedding, *others = ternary
    keys = {
        "tied_output": s.tied,
        "version": 2 if s.tied else 1,
        "block_size": s.block,
        "transform": "normalized-sylvester-walsh-hadamard",
        "axis": "input-last-dimension",
        "sign_mode": "explicit",
        "weight_names": others,
        "sign_widths": list(signs),
        "sign_values": np.concatenate(list(signs.values())).tolist(),
        "inverse_weight_names": [embedding],
        "gdn_v_grouped": s.value_heads > s.key_heads,
    }
    return {key: value for key, value in keys.items() if value is not False}


def tokenizer_keys(s: Shape) -> dict[str, Any]:
    tokens, merges = vocabulary(s)
    padding = [f"[PAD{i}]" for i in range(s.vocab - s.padding, s.vocab)]
    types = [1] * len(tokens) + [3 if "|" in t else 4 for t in ADDED] + [5] * s.padding
    return {
        "model": "gpt2",
        "pre": "qwen35" if s.hybrid else "qwen2",
        "tokens": tokens + ADDED + padding,
        "token_type": types,
        "merges": [" ".join(pair) for pair in merges],
        "eos_token_id": len(tokens) + ADDED.index("<|im_end|>"),
        "padding_token_id": len(tokens),
        "bos_token_id": len(tokens),
        "add_bos_token": False,
    }


def metadata(s: Shape, tensors: dict[str, Tensor], kind: int, signs: Signs) -> dict[str, Any]:
    millions = sum(int(np.prod(t.shape)) for t in tensors.values()) / 1e6
    ternary = [name for name, t in tensors.items() if t.type == kind]
    label = f"{millions:.0f}M" if millions < 1000 else f"{millions / 1000:.0f}B"
    general = {"architecture": s.arch, "type": "model", "name": f"Random-Bonsai-{label}"}
    sampling = dict(temp=1.0, top_p=0.95, top_k=np.int32(20), min_p=0.0, penalty_repeat=1.0)
    sections = {
        "general": general | {"size_label": label, "quantization_version": 2},
        "general.sampling": sampling if s.block else {},
        s.arch: architecture_keys(s),
        "prism.hadamard": rotation_keys(s, ternary, signs) if s.block else {},
        "tokenizer.ggml": tokenizer_keys(s),
        "tokenizer": {"chat_template": chat_template(s)},
    }
    return {f"{prefix}.{k}": v for prefix, keys in sections.items() for k, v in keys.items()}


def published_order(name: str) -> tuple[int, str]:
    return int(name.split(".")[1]) if name.startswith("blk.") else -1, name


def stored(s: Shape, name: str, w: Weight) -> Weight:
    w = reorder(s, name, w)
    if s.bf16_gates and isinstance(w, np.ndarray) and ("ssm_alpha" in name or "ssm_beta" in name):
        return (w.view("<u4") >> 16).astype("<u2")
    return w


def write_gguf(out: Path, packing_name: str, s: Shape, seed: int, repeat: bool) -> None:
    """The header lists the signs, which are drawn last, so the tensors wait in a scratch file.

    With `repeat`, all layers have the weights of the first few, since drawing them takes minutes.
    """
    packing, inventor = PACKINGS[packing_name], Inventor(s, np.random.default_rng(seed))
    with tempfile.TemporaryFile(dir=out) as scratch:
        tensors, places = {}, {}
        for name, w in inventor.weights():
            if repeat and name.startswith(f"blk.{INTERVAL}."):
                break
            tensor, start = packing.tensor(stored(s, name, w)), scratch.tell()
            places[name] = slice(start, start + scratch.write(tensor.data))
            tensors[name] = replace(tensor, data=b"")
        for name in [name for name in tensors if repeat and name.startswith("blk.")]:
            _, first, role = name.split(".", 2)
            for copy in (f"blk.{i}.{role}" for i in range(int(first), s.layers, INTERVAL)):
                tensors[copy], places[copy] = tensors[name], places[name]
        scratch.flush()
        data = np.memmap(scratch, np.uint8, "r")
        tensors = {name: replace(t, data=data[places[name]]) for name, t in tensors.items()}
        keys = metadata(s, tensors, packing.tensor_type, inventor.signs())
        keys["general.file_type"] = packing.file_type
        ordered = {name: tensors[name] for name in sorted(tensors, key=published_order)}
        Gguf(keys, ordered).write(out / f"{packing_name}.gguf")


# ---- The reference


def hadamard(size: int) -> np.ndarray:
    h = np.ones((1, 1))
    while len(h) < size:
        h = np.block([[h, h], [h, -h]]) / np.sqrt(2)
    return h


def dense(s: Shape, w: Weight, signs: Signs) -> np.ndarray:
    """Takes the rotation into the weights: W·H(s·x) is (W·H·s)·x, and a row becomes s·H(row)."""
    if not isinstance(w, Ternary):
        return w.astype(np.float64)
    values = w.values.astype(np.float64)
    if s.block:
        values = (values.reshape(-1, s.block) @ hadamard(s.block)).reshape(w.shape)
        values *= signs[w.shape[1]]
    return values


def reference(s: Shape, weights: Weights, signs: Signs) -> Any:
    """The dense model in transformers, in f64 except where transformers insists on f32."""
    import torch
    import transformers

    config = transformers.AutoConfig.for_model(**transformers_config(replace(s, tied=False)))
    network = transformers.AutoModelForCausalLM.from_config(config).double()
    state = transformers_state(s, {name: dense(s, w, signs) for name, w in weights.items()})
    state.setdefault("lm_head.weight", state["model.embed_tokens.weight"])
    network.load_state_dict({name: torch.from_numpy(w) for name, w in state.items()})
    return network.eval().requires_grad_(False)


def logits(network: Any, ids: list[int]) -> np.ndarray:
    import torch

    return network(torch.tensor([ids]), use_cache=False).logits[0].numpy()


def write_expected(out: Path, s: Shape, seed: int) -> None:
    import transformers

    rng = np.random.default_rng(seed)
    inventor = Inventor(s, rng)
    network = reference(s, dict(inventor.weights()), inventor.signs())
    tokens, merges = vocabulary(s)
    family = transformers.Qwen3_5Tokenizer if s.hybrid else transformers.Qwen2Tokenizer
    tokenizer = family(vocab={t: i for i, t in enumerate(tokens + ADDED)}, merges=merges)
    tokenizer.add_tokens(ADDED)
    tokenizer.chat_template = chat_template(s)
    text = str(tokenizer.apply_chat_template(MESSAGES, tokenize=False, add_generation_prompt=True))
    ids, long_ids = tokenizer.encode(text), rng.integers(len(tokens), size=LONG).tolist()

    np.save(out / "expected_logits.npy", logits(network, ids).astype("<f4"))
    np.save(out / "expected_long_logits.npy", logits(network, long_ids)[-LONG_KEPT:].astype("<f4"))
    greedy: list[int] = []
    margins = []
    for _ in range(GREEDY):
        last = logits(network, ids + greedy)[-1]
        second, best = last.argsort()[-2:]
        greedy.append(int(best))
        margins.append(round(float(last[best] - last[second]), 3))
    expected = dict(shape=asdict(s), messages=MESSAGES, text=text, ids=ids)
    expected |= dict(greedy_ids=greedy, margins=margins, long_ids=long_ids)
    (out / "expected.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--packings", nargs="+", choices=PACKINGS)
    parser.add_argument("--set", nargs="+", default=[], metavar="FIELD=VALUE", help="as JSON")
    parser.add_argument("--unpacked", action="store_true", help="also write OUT/unpacked")
    parser.add_argument("--no-logits", action="store_true", help="as for the full-size shapes")
    args = parser.parse_args()
    shape, packings = SHAPES[args.shape]
    shape = replace(shape, **{k: json.loads(v) for k, v in (c.split("=") for c in args.set)})
    packings = args.packings or packings
    if "Q1_0" in packings and not shape.binary:
        parser.error("Q1_0 cannot hold zeros: add --set binary=true")
    if shape.arch != "llama" and any(name.startswith("TQ") for name in packings):
        parser.error("TQ1_0 and TQ2_0 cannot hold a scale for each 128 weights")
    if args.unpacked and shape.block:
        parser.error("safetensors have no place for the rotation: add --set block=0")

    args.out.mkdir(parents=True, exist_ok=True)
    for name in packings:
        write_gguf(args.out, name, shape, args.seed, repeat=args.shape in FULL_SIZE)
    if args.unpacked:
        weights = Inventor(shape, np.random.default_rng(args.seed)).weights()
        write_unpacked(args.out / "unpacked", shape, dict(weights))
    if args.shape not in FULL_SIZE and not args.no_logits:
        write_expected(args.out, shape, args.seed)


if __name__ == "__main__":
    main()
