"""Whole models to W2A8 and back. tests/unit/test_w2a8.c has the tile codec."""

import json
import struct

import numpy as np
import pytest
from support.interchange import convert, model_folder, packed_trits, refused, to_neighbour_pairs
from support.safetensors_file import read_raw, write_raw

QKV = "layers.1.attention.wqkv.weight"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("w2a8") / "tiny.safetensors"
    assert "rounded" not in convert(model_folder("tiny"), path, "--to", "w2a8")
    return path


def trits_of(tensor):
    _, (rows, quarter), data = tensor
    n, k = np.indices((rows, 4 * quarter))
    tile = n // 16 * (quarter // 8) + k // 32
    byte = 128 * tile + 64 * (n % 16 // 8) + 32 * (k % 32 // 16) + 4 * (n % 8) + k % 4
    return (np.frombuffer(data, np.uint8)[byte] >> 2 * (k % 16 // 4) & 3) - 2


def test_tensors_are_named_stacked_and_permuted_as_bitnets_gpu_code_expects(exported):
    folder = model_folder("tiny")
    _, source = read_raw(folder / "model.safetensors")
    _, tensors = read_raw(exported)
    for name, parts in {
        "attention.wqkv": {"self_attn.q_proj": 4, "self_attn.k_proj": 2, "self_attn.v_proj": None},
        "attention.wo": {"self_attn.o_proj": None},
        "feed_forward.w13": {"mlp.gate_proj": None, "mlp.up_proj": None},
        "feed_forward.w2": {"mlp.down_proj": None},
    }.items():
        stacked, scales = [], b""
        for part, heads in parts.items():
            trits = packed_trits(folder, 1, part)
            stacked.append(to_neighbour_pairs(trits, heads) if heads else trits)
            scales += source[f"model.layers.1.{part}.weight_scale"][2]
        assert tensors[f"layers.1.{name}.weight"][0] == "I8"
        assert (trits_of(tensors[f"layers.1.{name}.weight"]) == np.vstack(stacked)).all()
        assert tensors[f"layers.1.{name}.weight_scale"] == ("BF16", [4], scales.ljust(8, b"\0"))

    for ours, theirs in {
        "tok_embeddings": "embed_tokens",
        "output": "embed_tokens",
        "norm": "norm",
        "layers.1.attention_norm": "layers.1.input_layernorm",
        "layers.1.ffn_norm": "layers.1.post_attention_layernorm",
        "layers.1.attention.attn_sub_norm": "layers.1.self_attn.attn_sub_norm",
        "layers.1.feed_forward.ffn_sub_norm": "layers.1.mlp.ffn_sub_norm",
    }.items():
        assert tensors[f"{ours}.weight"] == source[f"model.{theirs}.weight"]
    assert len(tensors) == 3 + 4 * 12


@pytest.mark.parametrize("name", ["tiny", "falcon3", "falcon-e", "llama3"])
def test_a_round_trip_gives_the_same_file(name, tmp_path):
    convert(model_folder(name), tmp_path / "first.trit")
    notices = convert(tmp_path / "first.trit", tmp_path / "tiles", "--to", "w2a8")
    assert ("rounded to bf16" in notices) == ("assumes relu2" in notices) == (name != "tiny")
    convert(tmp_path / "tiles", tmp_path / "second.trit")
    assert (tmp_path / "first.trit").read_bytes() == (tmp_path / "second.trit").read_bytes()


@pytest.mark.parametrize(
    "name, phrase",
    [
        ("bitnet-odd", "model.layers.0.self_attn.q_proj.weight is 180x180"),
        ("llama-wide", "model.layers.0.mlp.gate_proj.weight is 5460x96"),
        ("bitnet-own-norms", "q_proj.rms_norm.weight has no place"),
    ],
)
def test_what_tiles_cannot_hold_is_refused_by_name(name, phrase, tmp_path):
    assert phrase in refused(model_folder(name), tmp_path, "--to", "w2a8")


BAD_TENSORS = [
    (QKV, None, "wqkv.weight is missing"),
    (
        QKV,
        ("I8", [512, 64], b"\xaa" * 32767 + b"\x2a"),
        "v_proj.weight: row 127, column 255 holds code 0",
    ),
    (QKV, ("U8", [512, 64], b"\xaa" * 32768), "is U8, not I8"),
    (QKV, ("I8", [256, 128], b"\xaa" * 32768), "calls for [512, 64]"),
    (QKV + "_scale", ("BF16", [4], struct.pack("<4H", *[0x3F80] * 4)), "disagrees"),
    ("norm.weight", ("I8", [256], bytes(256)), "not F32, BF16 or F16"),
    ("output.weight", ("BF16", [2048, 256], bytes(2**20)), "differs"),
    ("extra.weight", ("F32", [1], bytes(4)), "extra.weight has no place"),
]


@pytest.mark.parametrize("name, tensor, phrase", BAD_TENSORS, ids=[row[2] for row in BAD_TENSORS])
def test_a_bad_tensor_is_refused_by_name(exported, name, tensor, phrase, tmp_path):
    metadata, tensors = read_raw(exported)
    tensors = {key: t for key, t in (tensors | {name: tensor}).items() if t}
    assert phrase in refused(write_raw(tmp_path / "in", metadata, tensors), tmp_path)


@pytest.mark.parametrize(
    "key, value, phrase",
    [
        ("tritium.w2a8", None, "no config of its own"),
        ("tritium.w2a8", "2", "update Tritium"),
        ("tritium.config", None, "lacks tritium.config"),
        ("tritium.scales", json.dumps({}), "no usable scale"),
        ("tritium.tokenizer", "abc", "not hexadecimal"),
        ("tritium.tokenizer", "abcd", "tokenizer"),
    ],
)
def test_bad_metadata_is_refused(exported, key, value, phrase, tmp_path):
    metadata, tensors = read_raw(exported)
    metadata = {name: text for name, text in (metadata | {key: value}).items() if text}
    assert phrase in refused(write_raw(tmp_path / "in", metadata, tensors), tmp_path)
