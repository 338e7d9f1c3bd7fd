"""Ternary models with group scales as arrays, and as the files that they are published in.

Weights have GGUF's names and values, but transformers' order of heads and rows.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from support import gguf_file as g
from support.safetensors_file import write_raw

GROUP = 128  # weights to a scale
STATE, TAPS = 128, 4  # DeltaNet's head size and filter length
INTERVAL, ROTARY, SECTIONS = 4, 64, [11, 11, 10]  # qwen35's attention
EPSILON, YARN_FACTOR = 1e-6, 4.0


@dataclass(frozen=True)
class Shape:
    arch: str
    layers: int
    hidden: int
    ffn: int
    heads: int
    kv_heads: int
    vocab: int
    theta: float
    context: int
    padding: int = 0  # unused tokens at the vocabulary's end
    key_heads: int = 0
    value_heads: int = 0
    block: int = 0  # of the Hadamard rotation; 0 for none
    tied: bool = True
    binary: bool = False
    bf16_gates: bool = False  # ssm_alpha and ssm_beta

    @property
    def hybrid(self) -> bool:
        return self.arch == "qwen35"

    @property
    def head_size(self) -> int:
        return {"qwen35": 256, "qwen3": 128, "llama": 64}[self.arch]


@dataclass(frozen=True)
class Ternary:
    codes: np.ndarray  # uint8 [rows, groups, GROUP]: the trit plus one
    scales: np.ndarray  # float16 [rows, groups, 1]

    def __getitem__(self, index: Any) -> "Ternary":
        return Ternary(self.codes[index], self.scales[index])

    @property
    def shape(self) -> tuple[int, int]:
        return self.codes.shape[0], self.codes.shape[1] * GROUP

    @property
    def values(self) -> np.ndarray:
        return ((self.codes.astype(np.float16) - 1) * self.scales).reshape(self.shape)


Weight = Ternary | np.ndarray


# ---- GGUF


def join_digits(digits: np.ndarray, base: int) -> np.ndarray:
    """Reads axis 1 as the digits of one byte, the most significant first."""
    total = digits[:, 0].copy()
    for place in range(1, digits.shape[1]):
        total *= base
        total += digits[:, place]
    return total


def pack_two_bits(codes: np.ndarray, scales: np.ndarray, group: int) -> np.ndarray:
    packed = join_digits(codes.reshape(-1, 4)[:, ::-1], 4).reshape(-1, group // 4)
    return np.hstack([scales.repeat(GROUP // group, axis=0), packed])


def pack_quarters(codes: np.ndarray, scales: np.ndarray) -> np.ndarray:
    packed = join_digits(codes.reshape(-1, 4, 32)[:, ::-1], 4).reshape(-1, 64)
    return np.hstack([packed, scales[::2]])


def pack_base_three(codes: np.ndarray, scales: np.ndarray, unit: int) -> np.ndarray:
    codes = codes.reshape(-1, 64 * unit)
    numbers = [
        join_digits(codes[:, : 40 * unit].reshape(-1, 5, 8 * unit), 3),
        join_digits(codes[:, 40 * unit : 60 * unit].reshape(-1, 5, 4 * unit), 3),
        join_digits(codes[:, 60 * unit :].reshape(-1, 4, unit), 3) * 3,
    ]
    fractions = np.ceil(np.arange(243) * 256 / 243).astype(np.uint8)
    return np.hstack([fractions[np.hstack(numbers)], scales[:: unit // 2]])


def pack_one_bit(codes: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return np.hstack([scales, np.packbits(codes, axis=1, bitorder="little")])


@dataclass(frozen=True)
class Packing:
    tensor_type: int
    file_type: int
    pack: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from rows of codes and of scale bytes

    def tensor(self, w: Weight) -> g.Tensor:
        if not isinstance(w, Ternary):
            kind = {"float32": g.F32, "float16": g.F16, "uint16": g.BF16}[w.dtype.name]
            return g.Tensor(kind, w.shape, w.tobytes())
        scales = np.ascontiguousarray(w.scales).reshape(-1, 1).view(np.uint8)
        blocks = self.pack(w.codes.reshape(-1, GROUP), scales)
        return g.Tensor(self.tensor_type, w.shape, blocks.tobytes())


PACKINGS = {
    "PTQ1_0": Packing(g.PTQ1_0, 143, partial(pack_base_three, unit=2)),
    "PQ2_0": Packing(g.PQ2_0, 141, partial(pack_two_bits, group=128)),
    "Q2_0": Packing(g.Q2_0, 41, partial(pack_two_bits, group=64)),
    "Q2_0_g128": Packing(g.Q2_0, 41, partial(pack_two_bits, group=128)),  # older files
    "Q1_0": Packing(g.Q1_0, 40, pack_one_bit),
    # These two have one scale for two groups.
    "TQ1_0": Packing(g.TQ1_0, 36, partial(pack_base_three, unit=4)),
    "TQ2_0": Packing(g.TQ2_0, 37, pack_quarters),
}


def from_q2_0(tensor: g.Tensor) -> Ternary:
    rows, columns = tensor.shape
    blocks = np.frombuffer(tensor.data, np.uint8, rows * columns // 64 * 18).reshape(-1, 18)
    codes = blocks[:, 2:, None] >> np.uint8([0, 2, 4, 6]) & 3
    scales = blocks[::2, :2].copy().view("<f2")
    return Ternary(codes.reshape(rows, -1, GROUP), scales.reshape(rows, -1, 1))


def reorder(s: Shape, name: str, w: Weight, back: bool = False) -> Weight:
    """Into GGUF's order, or back. With K key heads of R value heads each, value head k·R + r goes
    to place r·K + k. A Llama has RoPE's pairs side by side."""

    def order(places: np.ndarray) -> np.ndarray:
        return np.argsort(places) if back else places

    kind = name.split(".")[2] if name.startswith("blk.") else ""
    if s.arch == "llama" and kind in ("attn_q", "attn_k"):
        halves = np.arange(w.shape[0]).reshape(-1, 2, s.head_size // 2)
        return w[order(halves.swapaxes(1, 2).ravel())]
    if s.key_heads == s.value_heads:
        return w
    heads = order(np.arange(s.value_heads).reshape(s.key_heads, -1).T.ravel())
    rows = (heads[:, None] * STATE + np.arange(STATE)).ravel()
    keys = 2 * s.key_heads * STATE
    match kind:
        case "attn_qkv" | "ssm_conv1d":
            return w[np.concatenate([np.arange(keys), keys + rows])]
        case "attn_gate":
            return w[rows]
        case "ssm_a" | "ssm_dt" | "ssm_alpha" | "ssm_beta":
            return w[heads]
        case "ssm_out" if not s.block:  # rotated columns cannot move, hence gdn_v_grouped
            return w[:, heads]  # a head is exactly one group
    return w


def read_model(folder: Path) -> tuple[Shape, dict[str, Weight]]:
    """From a folder that has a Q2_0.gguf and its expected.json."""
    s = Shape(**json.loads((folder / "expected.json").read_text("utf-8"))["shape"])
    return s, {
        name: reorder(s, name, from_q2_0(t) if t.type == g.Q2_0 else g.values_of(t), back=True)
        for name, t in g.Gguf.read(folder / "Q2_0.gguf").tensors.items()
    }


# ---- transformers

MODULES = {
    "token_embd": "model.embed_tokens",
    "output_norm": "model.norm",
    "output": "lm_head",
    "attn_norm": "input_layernorm",
    "ffn_norm": "post_attention_layernorm",
    "post_attention_norm": "post_attention_layernorm",
    **{f"ffn_{part}": f"mlp.{part}_proj" for part in ("gate", "up", "down")},
    **{f"attn_{part}": f"self_attn.{part[0]}_proj" for part in ("q", "k", "v", "output")},
    **{f"attn_{part}_norm": f"self_attn.{part}_norm" for part in "qk"},
    "attn_qkv": "linear_attn.in_proj_qkv",
    "attn_gate": "linear_attn.in_proj_z",
    "ssm_alpha": "linear_attn.in_proj_a",
    "ssm_beta": "linear_attn.in_proj_b",
    "ssm_out": "linear_attn.out_proj",
    "ssm_conv1d": "linear_attn.conv1d",
    "ssm_norm": "linear_attn.norm",
    "ssm_a": "linear_attn.A_log",
    "ssm_dt": "linear_attn.dt_bias",
}
CLASSES = {
    "qwen35": ("Qwen3_5ForCausalLM", "qwen3_5_text"),
    "qwen3": ("Qwen3ForCausalLM", "qwen3"),
    "llama": ("LlamaForCausalLM", "llama"),
}


def transformers_state(s: Shape, values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    state = {}
    for name, w in values.items():
        parts = name.split(".")
        prefix, kind = (f"model.layers.{parts[1]}.", parts[2]) if "blk" in parts else ("", parts[0])
        if kind == "ssm_a":
            w = np.log(-w)
        elif kind == "ssm_conv1d":
            w = w[:, None]
        elif s.hybrid and kind.endswith("norm") and kind != "ssm_norm":
            w = w - 1  # transformers adds it back
        state[prefix + MODULES[kind] + (".weight" if "weight" in parts else "")] = w
    return state


def transformers_config(s: Shape) -> dict[str, Any]:
    rope: dict[str, Any] = {"rope_type": "default", "rope_theta": float(s.theta)}
    config = {
        "architectures": [CLASSES[s.arch][0]],
        "model_type": CLASSES[s.arch][1],
        "vocab_size": s.vocab,
        "hidden_size": s.hidden,
        "intermediate_size": s.ffn,
        "num_hidden_layers": s.layers,
        "num_attention_heads": s.heads,
        "num_key_value_heads": s.kv_heads,
        "head_dim": s.head_size,
        "max_position_embeddings": s.context,
        "rms_norm_eps": EPSILON,
        "tie_word_embeddings": s.tied,
        "rope_parameters": rope,
    }
    if s.hybrid:
        config |= {"linear_num_key_heads": s.key_heads, "linear_num_value_heads": s.value_heads}
        rope["partial_rotary_factor"] = ROTARY / s.head_size
    elif s.arch == "qwen3":
        rope |= {"rope_type": "yarn", "factor": YARN_FACTOR}
        rope["original_max_position_embeddings"] = int(s.context / YARN_FACTOR)
    return config


def write_unpacked(folder: Path, s: Shape, weights: dict[str, Weight]) -> Path:
    """An ordinary transformers folder, without a tokenizer. It has no place for a rotation."""
    assert not s.block
    values = {name: w.values if isinstance(w, Ternary) else w for name, w in weights.items()}
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(transformers_config(s), indent=2) + "\n")
    state = transformers_state(s, values)
    raw = {name: (f"F{8 * w.itemsize}", w.shape, w.tobytes()) for name, w in state.items()}
    write_raw(folder / "model.safetensors", {"format": "pt"}, raw)
    return folder
