"""GGUF in and out. tests/interop holds the checks against the `gguf` package and llama.cpp."""

import json
import struct

import numpy as np
import pytest
from support import gguf_file as g
from support.gguf_file import Gguf, Tensor
from support.interchange import (
    convert,
    logits,
    model_folder,
    packed_trits,
    refused,
    to_neighbour_pairs,
)
from support.program import DATA, run_json
from support.safetensors_file import read_raw, write_raw

OFFICIAL_LAYOUT = DATA / "tiny/i2_s.gguf"
ARCH = "bitnet-b1.58"
Q = "blk.0.attn_q.weight"


@pytest.fixture
def file():
    return Gguf.read(OFFICIAL_LAYOUT)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return logits(OFFICIAL_LAYOUT, tmp_path_factory.mktemp("expected"))


def exported(source, scratch, *flags):
    convert(source, scratch / "out.gguf", "--to", "gguf", *flags)
    return Gguf.read(scratch / "out.gguf")


def edited_folder(name, scratch, **config):
    folder = scratch / "folder"
    folder.mkdir()
    for path in model_folder(name).iterdir():
        (folder / path.name).write_bytes(path.read_bytes())
    old = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(old | config))
    return folder


# ---- In ----


def test_the_official_layout_gives_what_transformers_does(tmp_path):
    folder = model_folder("tiny")
    text = json.loads((folder / "expected.json").read_text())["text"]
    theirs = np.load(folder / "expected_logits.npy")
    ours = logits(OFFICIAL_LAYOUT, tmp_path, "-p", text[:300]).view(np.float32)[: len(theirs)]
    cosines = (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    assert cosines.min() > 0.9995


def test_the_official_files_faults_are_corrected_and_announced(file, tiny, tmp_path):
    file.keys["tokenizer.chat_template"] = "{{ 'Human: ' + x + '\\n\\nBITNETAssistant: ' }}"
    source = file.write(tmp_path / "official.gguf")
    notices = convert(source, tmp_path / "model.trit")
    for phrase in ["relu2", "llama-bpe", "not trained with", "<|eot_id|> (2047)", "top-p 0.9"]:
        assert phrase in notices

    chat = ["--chat", "-p", " 3333 don't", "-n", 1, "-t", 1]
    prompts = [run_json("run", m, *chat)["prompt_ids"] for m in (tmp_path / "model.trit", tiny)]
    assert prompts[0] == prompts[1]
    keys = exported(tmp_path / "model.trit", tmp_path).keys
    assert [keys[f"tokenizer.ggml.{name}_token_id"] for name in ("eos", "eot")] == [2044, 2047]
    assert keys["general.sampling.temp"] == pytest.approx(0.6)
    assert "the file" not in convert(tmp_path / "out.gguf", tmp_path / "again.trit")


@pytest.mark.parametrize(
    "encode",
    [
        g.to_tq1_0,
        g.to_tq2_0,
        lambda t, s: g.to_tq2_0(-t, -s),
        lambda t, s: g.dense(t * s, np.float16),
    ],
    ids=["TQ1_0", "TQ2_0", "negative scale", "F16"],
)
def test_other_ternary_types_hold_the_same_model(file, expected, encode, tmp_path):
    file.recode(encode)
    assert (logits(file.write(tmp_path / "in.gguf"), tmp_path) == expected).all()


def test_nested_arrays_and_any_alignment_of_the_specification_are_read(file, expected, tmp_path):
    file.keys = {"example.table": [["a", "bc"], [[1, 2], [3]]], "general.alignment": 24} | file.keys
    assert (logits(file.write(tmp_path / "in.gguf", alignment=24), tmp_path) == expected).all()


def test_zero_blocks_may_have_any_scale(file, tmp_path):
    trits, scale = g.from_i2_s(file.tensors[Q])
    scales = np.full(len(trits), scale)
    trits[:2], scales[0], scales[1], scales[2] = 0, 0, 9, 0
    file.tensors[Q] = g.to_tq2_0(trits, scales)
    trits[2] = 0
    assert exported(file.write(tmp_path / "in.gguf"), tmp_path).tensors[Q] == g.to_i2_s(
        trits, scale
    )


def test_bitnet_25_has_its_copy_of_the_embedding_dropped(file, expected, tmp_path):
    file.relabel("bitnet-25")
    file.tensors["output.weight"] = file.tensors["token_embd.weight"]
    source = file.write(tmp_path / "in.gguf")
    assert (logits(source, tmp_path) == expected).all()
    assert "output.weight" not in exported(source, tmp_path).tensors

    file.tensors["output.weight"] = g.dense(-g.values_of(file.tensors["output.weight"]), np.float16)
    assert (logits(file.write(source), tmp_path) == expected ^ 0x80000000).all()


def test_bitnet_means_silu_and_may_keep_scales_apart(file, expected, tmp_path):
    file.keys[f"{ARCH}.hidden_activation"] = "silu"
    file.keys["tokenizer.ggml.model"] = "no_vocab"
    silu = logits(file.write(tmp_path / "in.gguf"), tmp_path)
    assert (silu != expected).any()

    del file.keys[f"{ARCH}.hidden_activation"]
    file.relabel("bitnet")
    for name, tensor in list(file.tensors.items()):
        if tensor.type == g.I2_S:
            trits, scale = g.from_i2_s(tensor)
            file.tensors[name] = g.to_tq1_0(trits, 1)
            file.tensors[name.replace(".weight", ".scale")] = g.dense([scale])
    assert (logits(file.write(tmp_path / "in.gguf"), tmp_path) == silu).all()


def test_a_mislabelled_2b4t_is_recognised(file, expected, tmp_path):
    file.relabel("bitnet")
    source = file.write(tmp_path / "in.gguf")
    assert "a form of 2B4T; using relu2" in convert(source, tmp_path / "model.trit")
    assert (logits(source, tmp_path) == expected).all()

    file.keys["bitnet.hidden_activation"] = "silu"
    assert (logits(file.write(source), tmp_path) != expected).any()


def test_an_embedding_that_was_rounded_to_ternary_is_refused(file, tmp_path):
    signs = np.sign(g.values_of(file.tensors["token_embd.weight"])).astype(np.int8)
    file.tensors["token_embd.weight"] = g.to_i2_s(signs, 1)
    assert "--quant-embd" in refused(file.write(tmp_path / "in.gguf"), tmp_path)


def test_falcon3s_raw_line_feed_is_a_token(file, tmp_path):
    """Its converter stores that added token unspelled, though the merges still spell it."""
    tokens, types = (file.keys[f"tokenizer.ggml.{name}"] for name in ("tokens", "token_type"))
    line_feed = tokens.index("\u010a")
    tokens[line_feed], types[line_feed] = "\n", 4
    file.keys["tokenizer.ggml.pre"] = "falcon3"
    source = file.write(tmp_path / "in.gguf")
    convert(source, tmp_path / "model.trit")
    ids = run_json("run", tmp_path / "model.trit", "-p", "a\nb", "-n", 1, "-t", 1)["prompt_ids"]
    assert ids[-3:] == [tokens.index("a"), line_feed, tokens.index("b")]


def test_a_mislabelled_1bitllm_model_is_recognised(file, tmp_path):
    count = len(file.keys["tokenizer.ggml.tokens"])
    tokens = [f"<0x{i:02X}>" if i < 256 else f"w{i}" for i in range(count)]
    file.keys |= {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [6] * 256 + [1] * (count - 256),
        "tokenizer.ggml.scores": [0.0] * count,
    }
    assert "1bitLLM" in convert(file.write(tmp_path / "in.gguf"), tmp_path / "model.trit")
    assert exported(tmp_path / "model.trit", tmp_path).keys["general.architecture"] == "bitnet"


def test_a_quantised_embedding_is_widened_exactly(file, tmp_path):
    codes = np.random.default_rng(1).integers(-128, 128, (2048 * 8, 32), np.int8)
    blocks = np.hstack([np.full((len(codes), 1), 2**-9, "<f2").view(np.int8), codes])
    file.tensors["token_embd.weight"] = Tensor(g.Q8_0, (2048, 256), blocks.tobytes())
    assert "Q8_0 to F32" in convert(file.write(tmp_path / "in.gguf"), tmp_path / "out.gguf")
    widened = Gguf.read(tmp_path / "out.gguf").tensors["token_embd.weight"]
    assert (g.values_of(widened).reshape(codes.shape) == codes / 512).all()


@pytest.mark.parametrize("head_dim, factor, context", [(128, 8, 8192), (64, 32, 8192), (32, 8, 64)])
def test_rope_freqs_give_back_llama3s_parameters(head_dim, factor, context, tmp_path):
    frequencies = np.float32(5e5) ** -(np.arange(0, head_dim, 2, np.float32) / head_dim)
    kept = ((context * frequencies / np.float32(2 * np.pi) - 1) / 3).clip(0, 1)
    file = Gguf.read(OFFICIAL_LAYOUT)
    file.keys |= {
        f"{ARCH}.rope.dimension_count": head_dim,
        f"{ARCH}.attention.head_count": 256 // head_dim,
        f"{ARCH}.attention.head_count_kv": 128 // head_dim,
    }
    file.tensors["rope_freqs.weight"] = g.dense(1 / ((1 - kept) / factor + kept))
    convert(file.write(tmp_path / "in.gguf"), tmp_path / "out", "--to", "w2a8")
    assert json.loads(read_raw(tmp_path / "out")[0]["tritium.config"])["rope_scaling"] == {
        "rope_type": "llama3",
        "factor": factor,
        "low_freq_factor": 1,
        "high_freq_factor": 4,
        "original_max_position_embeddings": context,
    }


BAD_KEYS = [
    ("general.architecture", "gemma3", 'architecture "gemma3"'),
    ("general.architecture", None, "general.architecture is missing"),
    ("general.architecture", 3, "not a string"),
    ("general.alignment", 12, "not a multiple of 8"),
    ("general.alignment", 4096, "not aligned to 4096"),
    ("general.tags", [[[[[[[[[1]]]]]]]]], "more than 8 deep"),
    (f"{ARCH}.tensor_data_layout", "jploski", 'layout "jploski"'),
    ("general.sampling.top_p", 2.0, "top_p is 2"),
    ("split.count", 3, "one of 3 parts"),
    ("prism.hadamard.block", 128, "prism.hadamard.block is not supported"),
    (f"{ARCH}.expert_count", 8, "expert_count is not supported"),
    (f"{ARCH}.logit_scale", 0.25, "logit_scale is not supported"),
    (f"{ARCH}.hidden_activation", "gelu", 'activation "gelu"'),
    (f"{ARCH}.rope.scaling.type", "longrope", 'scaling "longrope"'),
    (f"{ARCH}.rope.freq_base", 0.0, "freq_base is below 1"),
    (f"{ARCH}.attention.key_length", 128, "rope.dimension_count is 64"),
    (f"{ARCH}.attention.head_count", [4, 4, 4, 4], "not one finite number"),
    (f"{ARCH}.attention.layer_norm_rms_epsilon", None, "epsilon is missing"),
    (f"{ARCH}.block_count", None, "block_count is missing"),
    (f"{ARCH}.block_count", 2.5, "not a whole number"),
    (f"{ARCH}.block_count", 3, "blk.3.attn_k.weight has no place"),
    (f"{ARCH}.feed_forward_length", 512, "is 768x256, but"),
    ("tokenizer.ggml.model", "bert", 'model "bert"'),
    ("tokenizer.ggml.model", "llama", "scores is missing"),
    ("tokenizer.ggml.pre", "deepseek-coder", '"deepseek-coder" is not supported'),
    ("tokenizer.ggml.tokens", [f"t{i}" for i in range(2048)], "names no pre-tokeniser"),
    ("tokenizer.ggml.merges", None, "merges is missing"),
    ("tokenizer.ggml.token_type", [1], "for each token"),
    ("tokenizer.ggml.eos_token_id", 2048, "there are 2048 tokens"),
]


@pytest.mark.parametrize("key, value, phrase", BAD_KEYS, ids=[row[2] for row in BAD_KEYS])
def test_a_key_is_refused_by_name(file, key, value, phrase, tmp_path):
    file.keys[key] = value
    if value is None:
        del file.keys[key]
    assert phrase in refused(file.write(tmp_path / "in.gguf"), tmp_path)


ONES = np.ones((256, 256), np.int8)
BAD_TENSORS = [
    (Q, None, "attn_q.weight is missing"),
    (Q, g.dense(np.random.default_rng(1).normal(size=ONES.shape)), "not ternary"),
    (Q, g.dense(ONES * np.inf), "not finite"),
    (Q, g.to_tq2_0(ONES, [1] * 255 + [2]), "group scales (2 at row 255"),
    (Q, g.to_tq1_0(ONES, [1] * 255 + [2]), "group scales (2 at row 255"),
    (Q, g.to_tq2_0(ONES + np.eye(256, dtype=np.int8), 1), "code 3"),
    (Q, g.to_i2_s(ONES + np.eye(256, dtype=np.int8), 1), "code 3"),
    (Q, g.to_i2_s(ONES, np.nan), "scale that is not finite"),
    (Q, Tensor(g.I2_S, ONES.shape, bytes(16384)), "has 16384 of its 16416 bytes"),
    (Q, Tensor(g.TQ2_0, (256, 100), b""), "multiple of 256"),
    (Q, Tensor(12, ONES.shape, b""), "is Q4_K; a projection must be ternary"),
    (Q, Tensor(38, ONES.shape, b""), "is TL1"),
    (Q, Tensor(135, ONES.shape, b""), "is IQ2_BN"),
    (Q, Tensor(999, ONES.shape, b""), "unknown type 999"),
    (Q, Tensor(g.F32, (1,) * 5, b""), "5 dimensions"),
    (Q, Tensor(g.F32, (2**40, 2**40, 1), b""), "2^31 or more"),
    ("n" * 128, g.dense([1]), "over 127 bytes"),
    ("token_embd.weight", Tensor(10, (2048, 256), b""), "is Q2_K"),
    ("output_norm.weight", g.dense([np.nan] * 256), "an infinity or a NaN"),
    ("blk.0.attn_q.bias", g.dense([0] * 256), "attn_q.bias has no place"),
    ("blk.0.attn_q.scale", g.dense([1] * 256), "holds group scales"),
    ("blk.0.attn_q.scale", g.dense([-1]), "not positive"),
    ("rope_freqs.weight", g.dense(np.linspace(1, 9, 32)), "other than llama3's"),
    ("rope_freqs.weight", g.dense([1] * 31), "not 32 F32"),
]


@pytest.mark.parametrize("name, tensor, phrase", BAD_TENSORS, ids=[row[2] for row in BAD_TENSORS])
def test_a_tensor_is_refused_by_name(file, name, tensor, phrase, tmp_path):
    file.tensors[name] = tensor
    if tensor is None:
        del file.tensors[name]
    assert phrase in refused(file.write(tmp_path / "in.gguf"), tmp_path)


def typed(key, *kinds):
    return key + struct.pack(f"<{len(kinds)}I", *kinds)


BAD_BYTES = [
    (b"GGUF\3\0\0\0", b"GGUF\0\0\0\3", "little-endian"),
    (b"GGUF\3\0\0\0\x2e\0\0", b"GGUF\3\0\0\0\x2e\0\1", "the limits are"),
    (b"ggml.bos_token_id", b"ggml.eos_token_id", "eos_token_id appears twice"),
    (b"blk.1.attn_q", b"blk.0.attn_q", "attn_q.weight appears twice"),
    (typed(b"general.name", 8), typed(b"general.name", 13), "unknown value type 13"),
]


@pytest.mark.parametrize("old, new, phrase", BAD_BYTES, ids=[row[2] for row in BAD_BYTES])
def test_a_damaged_header_is_refused(old, new, phrase, tmp_path):
    (tmp_path / "in.gguf").write_bytes(OFFICIAL_LAYOUT.read_bytes().replace(old, new, 1))
    assert phrase in refused(tmp_path / "in.gguf", tmp_path)


def test_a_cut_off_file_says_so(tmp_path):
    data = OFFICIAL_LAYOUT.read_bytes()
    for size in [4, 23, 24, 100, 20000, data.index(b"blk.2.") + 3, len(data) // 2, len(data) - 1]:
        (tmp_path / "in.gguf").write_bytes(data[:size])
        assert "cut off" in refused(tmp_path / "in.gguf", tmp_path)


# ---- Out ----


def test_export_equals_the_official_layout_with_the_head_in_its_own_type(file, tmp_path):
    ours = exported(model_folder("tiny"), tmp_path)
    _, source = read_raw(model_folder("tiny") / "model.safetensors")
    embedding = ours.tensors.pop("token_embd.weight")
    assert (embedding.type, embedding.data) == (g.BF16, source["model.embed_tokens.weight"][2])
    del file.tensors["token_embd.weight"], file.keys["general.name"]
    del file.keys["tokenizer.ggml.eos_token_id"]
    assert ours.tensors == file.tensors
    assert {key: ours.keys[key] for key in file.keys} == file.keys


@pytest.mark.parametrize("name", ["tiny", "falcon3", "falcon-e", "llama3", "llama-wide"])
def test_a_round_trip_keeps_every_trit_and_logit(name, tmp_path):
    folder = model_folder(name)
    config = json.loads((folder / "config.json").read_text())
    file = exported(folder, tmp_path)
    for ours, theirs, heads in [
        ("attn_q", "self_attn.q_proj", config["num_attention_heads"]),
        ("attn_k", "self_attn.k_proj", config["num_key_value_heads"]),
        ("attn_v", "self_attn.v_proj", None),
        ("ffn_down", "mlp.down_proj", None),
    ]:
        trits = packed_trits(folder, 0, theirs)
        if heads and name != "tiny":
            trits = to_neighbour_pairs(trits, heads)
        assert (g.from_i2_s(file.tensors[f"blk.0.{ours}.weight"])[0] == trits).all()

    prompt = ["-p", "The naïve sum of 1234 rows"]
    assert (
        logits(tmp_path / "out.gguf", tmp_path, *prompt) == logits(folder, tmp_path, *prompt)
    ).all()
    assert exported(file.write(tmp_path / "in.gguf"), tmp_path) == file


def test_tq2_0_says_when_it_rounds_a_scale(file, tmp_path):
    def to_tq2_0(source):
        return convert(source, tmp_path / "out.gguf", "--type", "tq2_0")

    assert "rounded" not in to_tq2_0(OFFICIAL_LAYOUT)
    trits, _ = g.from_i2_s(file.tensors[Q])
    file.tensors[Q] = g.to_i2_s(trits, 0.1)
    assert "rounded to TQ2_0's f16" in to_tq2_0(file.write(tmp_path / "in.gguf"))
    assert Gguf.read(tmp_path / "out.gguf").tensors[Q] == g.to_tq2_0(trits, 0.1)

    for scale in (1e-9, 1e6):
        file.tensors[Q] = g.to_i2_s(trits, scale)
        source = file.write(tmp_path / "in.gguf")
        assert "does not fit" in refused(source, tmp_path, "--to", "gguf", "--type", "tq2_0")


@pytest.mark.parametrize(
    "name, config, flags, phrase",
    [
        ("llama-wide", {}, ["--type", "tq2_0"], "q_proj.weight is 192x96, and TQ2_0 needs"),
        ("bitnet-odd", {}, [], "q_proj.weight is 180x180, and I2_S needs"),
        ("bitnet-own-norms", {}, [], "a norm inside each projection"),
        ("llama3", {"hidden_act": "relu2"}, [], "squared ReLU without sub-norms"),
    ],
)
def test_what_gguf_cannot_hold_is_refused(name, config, flags, phrase, tmp_path):
    folder = edited_folder(name, tmp_path, **config)
    assert phrase in refused(folder, tmp_path, "--to", "gguf", *flags)


def test_a_model_that_bitnet_readers_would_get_wrong_is_refused(tmp_path):
    folder = edited_folder("tiny", tmp_path, hidden_act="silu", tie_word_embeddings=False)
    metadata, tensors = read_raw(folder / "model.safetensors")
    tensors["lm_head.weight"] = tensors["model.embed_tokens.weight"]
    write_raw(folder / "model.safetensors", metadata, tensors)
    assert "untied head" in refused(folder, tmp_path, "--to", "gguf")
