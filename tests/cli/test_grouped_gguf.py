"""GGUF files with group scales, in and out. test_bonsai.py checks what such models compute."""

import json

import numpy as np
import pytest
from support import bonsai
from support import gguf_file as g
from support.bonsai import PACKINGS, Ternary
from support.checkpoints import trit_config, trit_records, trit_values
from support.distances import least_cosine
from support.gguf_file import Gguf, Tensor
from support.interchange import convert, converted, logits, model_folder, refused, weights
from support.program import DATA, run

BONSAI = DATA / "bonsai"
ROTATED, UNROTATED = BONSAI / "qwen35/Q2_0.gguf", BONSAI / "qwen35/unrotated/Q2_0.gguf"
OWN_HEAD = BONSAI / "qwen35/own-head/PTQ1_0.gguf"
QWEN3, LLAMA = BONSAI / "qwen3/Q2_0.gguf", BONSAI / "llama/Q2_0.gguf"
UP, OUR_UP = "blk.0.ffn_up.weight", "model.layers.0.mlp.up_proj.weight"
PRISM = "prism.hadamard."


def name_of(path):
    return str(path.relative_to(BONSAI))


def with_tensor(path, name, tensor, scratch):
    file = Gguf.read(path)
    file.tensors[name] = tensor
    return file.write(scratch / "in.gguf")


def recoded(path, encode, scratch):
    file = Gguf.read(path)
    for name, tensor in file.tensors.items():
        if tensor.type == g.Q2_0:
            file.tensors[name] = encode(bonsai.from_q2_0(tensor))
    return file.write(scratch / "in.gguf")


def blocks_of(path, name):
    """A Q2_0 tensor, and its blocks to edit."""
    tensor = Gguf.read(path).tensors[name]
    tensor.data = bytearray(tensor.data)
    return tensor, np.frombuffer(tensor.data, np.uint8).reshape(tensor.shape[0], -1, 18)


# ---- In ----


@pytest.mark.parametrize("path", [ROTATED, UNROTATED, QWEN3, LLAMA], ids=name_of)
def test_every_number_arrives_in_transformers_order(path, tmp_path):
    shape, theirs = bonsai.read_model(path.parent)
    ours = weights(path, tmp_path)
    for name, w in theirs.items():
        (our_name,) = bonsai.transformers_state(shape, {name: -np.ones(1)})
        our_name = our_name.replace("conv1d.weight", "taps").replace("A_log", "A")
        record = ours.pop(our_name)
        values = w.values if isinstance(w, Ternary) else w.T if "conv1d" in name else w
        assert np.array_equal(trit_values(record), values), name
        assert record["group"] == (128 if isinstance(w, Ternary) else 0)

    keys = Gguf.read(path).keys
    widths = keys.get(PRISM + "sign_widths", [])
    signs = np.split(np.array(keys.get(PRISM + "sign_values", [])), np.cumsum(widths))
    assert len(ours) == (4 if shape.block else 0)
    for record in ours.values():
        assert np.array_equal(trit_values(record), signs[widths.index(*record["shape"])])


@pytest.mark.parametrize("folder", ["qwen35", "qwen3"])
def test_the_packings_of_a_model_convert_to_the_same_bytes(folder, tmp_path):
    files = [converted(path, tmp_path) for path in (BONSAI / folder).glob("*.gguf")]
    assert (len(files), len(set(files))) == (3, 1)


def negated(w):
    return Ternary(2 - w.codes, -w.scales)


RECODINGS = {
    "TQ1_0 with row scales": (LLAMA, PACKINGS["TQ1_0"].tensor),
    "TQ2_0 with row scales": (LLAMA, PACKINGS["TQ2_0"].tensor),
    "F16 with row scales": (LLAMA, lambda w: g.dense(w.values, np.float16)),
    "F16, rotated": (ROTATED, lambda w: g.dense(w.values, np.float16)),
    "F32": (UNROTATED, lambda w: g.dense(w.values)),
    "PTQ1_0, with columns to move": (UNROTATED, PACKINGS["PTQ1_0"].tensor),
    "negative scales": (QWEN3, lambda w: PACKINGS["PQ2_0"].tensor(negated(w))),
}


@pytest.mark.parametrize("path, encode", RECODINGS.values(), ids=RECODINGS)
def test_other_types_hold_the_same_model(path, encode, tmp_path):
    assert converted(recoded(path, encode, tmp_path), tmp_path) == converted(path, tmp_path)


def test_one_bit_weights_are_trits_that_are_never_zero(tmp_path):
    path = BONSAI / "qwen3/1bit/Q1_0.gguf"
    tensor = Gguf.read(path).tensors[UP]
    blocks = np.frombuffer(tensor.data, np.uint8).reshape(-1, 18)
    signs = np.unpackbits(blocks[:, 2:], axis=1, bitorder="little") * 2.0 - 1
    values = signs * blocks[:, :2].copy().view("<f2")
    assert np.array_equal(trit_values(weights(path, tmp_path)[OUR_UP]).ravel(), values.ravel())


def test_threads_do_not_change_the_bytes(tmp_path):
    run("convert", UNROTATED, "-o", tmp_path / "three.trit", "-t", 3)
    assert (tmp_path / "three.trit").read_bytes() == converted(UNROTATED, tmp_path)


def test_one_unequal_pair_gives_its_tensor_groups_of_64(tmp_path):
    before = weights(QWEN3, tmp_path)
    tensor, blocks = blocks_of(QWEN3, UP)
    blocks[-1, -1, 1] += 4  # doubles the scale
    after = weights(with_tensor(QWEN3, UP, tensor, tmp_path), tmp_path)
    expected = trit_values(before.pop(OUR_UP))
    expected[-1, -64:] *= 2
    assert after[OUR_UP]["group"] == 64
    assert np.array_equal(trit_values(after.pop(OUR_UP)), expected)
    assert after == before


def test_half_a_group_of_zeros_may_have_any_scale(tmp_path):
    expected = trit_values(weights(QWEN3, tmp_path)[OUR_UP])
    tensor, blocks = blocks_of(QWEN3, UP)
    blocks[0, 0, :2], blocks[1, 1], blocks[2, :2, :2] = 0, 0x55, 0
    expected[0, :64] = expected[1, 64:128] = expected[2, :128] = 0
    record = weights(with_tensor(QWEN3, UP, tensor, tmp_path), tmp_path)[OUR_UP]
    assert record["group"] == 128
    assert np.array_equal(trit_values(record), expected)


@pytest.mark.parametrize("packing, group", [("TQ2_0", 0), ("TQ1_0", 0), ("Q2_0", 128)])
def test_equal_scales_mean_int8_activations_only_in_the_older_types(packing, group, tmp_path):
    def encode(w):
        return PACKINGS[packing].tensor(Ternary(w.codes, np.full_like(w.scales, 0.05)))

    assert weights(recoded(LLAMA, encode, tmp_path), tmp_path)[OUR_UP]["group"] == group


def test_one_tensor_with_row_scales_gives_group_scales_to_all(tmp_path):
    def encode(w):
        return PACKINGS["TQ2_0"].tensor(Ternary(w.codes, np.full_like(w.scales, 0.05)))

    last = "blk.1.ffn_down.weight"
    rows = PACKINGS["TQ2_0"].tensor(bonsai.from_q2_0(Gguf.read(LLAMA).tensors[last]))
    source = with_tensor(recoded(LLAMA, encode, tmp_path), last, rows, tmp_path)
    assert weights(source, tmp_path)[OUR_UP]["group"] == 128


def test_a_bitnet_may_have_a_ternary_embedding(tmp_path):
    file = Gguf.read(DATA / "tiny/i2_s.gguf")
    codes = np.sign(g.values_of(file.tensors["token_embd.weight"])).reshape(2048, 2, 128) + 1
    embedding = Ternary(codes.astype(np.uint8), np.full((2048, 2, 1), 0.05, "<f2"))
    results = []
    for tensor in (PACKINGS["TQ2_0"].tensor(embedding), g.dense(embedding.values)):
        file.tensors["token_embd.weight"] = tensor
        results.append(logits(file.write(tmp_path / "in.gguf"), tmp_path).view(np.float32))
        assert weights(tmp_path / "in.gguf", tmp_path)[OUR_UP]["group"] == 0
    assert 0.999 < least_cosine(*results) < 1


def test_a_scale_that_f16_cannot_hold_is_rounded_and_announced(tmp_path):
    values = bonsai.from_q2_0(Gguf.read(QWEN3).tensors[UP]).values.astype(np.float32)
    assert "rounded" not in convert(
        with_tensor(QWEN3, UP, g.dense(values), tmp_path), tmp_path / "a"
    )
    source = with_tensor(QWEN3, UP, g.dense(values * (1 + 2**-13)), tmp_path)
    assert f"rounded to F16, by at most 0.0122 % ({UP})" in convert(source, tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_only_a_dense_head_gets_a_screen(tmp_path):
    assert "screen.rows" in trit_records(converted(LLAMA, tmp_path))
    assert "screen.rows" not in trit_records(converted(OWN_HEAD, tmp_path))


def test_a_copy_of_a_ternary_embedding_is_a_tied_head(tmp_path):
    embedding = Gguf.read(QWEN3).tensors["token_embd.weight"]
    source = with_tensor(QWEN3, "output.weight", embedding, tmp_path)
    assert converted(source, tmp_path) == converted(QWEN3, tmp_path)


def test_identity_signs_are_all_one(tmp_path):
    file = Gguf.read(OWN_HEAD)
    file.keys[PRISM + "sign_mode"] = "identity"
    del file.keys[PRISM + "sign_widths"], file.keys[PRISM + "sign_values"]
    records = weights(file.write(tmp_path / "in.gguf"), tmp_path)
    signs = [trit_values(r) for name, r in records.items() if name.startswith("hadamard.")]
    assert len(signs) == 4 and (np.concatenate(signs) == 1).all()


def with_tiled_columns():
    """The rotation works on one head at a time, so its columns and signs can move together."""
    file = Gguf.read(OWN_HEAD)
    heads = [0, 3, 1, 4, 2, 5]
    for layer in range(3):
        tensor = file.tensors[f"blk.{layer}.ssm_out.weight"]
        tensor.data = np.frombuffer(tensor.data, np.uint8).reshape(-1, 6, 28)[:, heads].tobytes()
    assert (file.keys[PRISM + "block_size"], file.keys[PRISM + "sign_widths"][-1]) == (128, 768)
    signs = file.keys[PRISM + "sign_values"]
    signs[-768:] = np.reshape(signs[-768:], (6, -1))[heads].ravel().tolist()
    del file.keys[PRISM + "gdn_v_grouped"]
    return file


def test_rotated_columns_in_ggufs_order_keep_the_heads_in_it(tmp_path):
    source = with_tiled_columns().write(tmp_path / "in.gguf")
    assert trit_config(converted(source, tmp_path))["linear_value_heads_tiled"]
    assert not trit_config(converted(OWN_HEAD, tmp_path))["linear_value_heads_tiled"]
    decay = trit_values(weights(source, tmp_path)["model.layers.0.linear_attn.A"])
    assert np.array_equal(decay, g.values_of(Gguf.read(source).tensors["blk.0.ssm_a"]))

    tiled, usual = (logits(path, tmp_path).view(np.float32) for path in (source, OWN_HEAD))
    assert np.corrcoef(tiled.ravel(), usual.ravel())[0, 1] > 0.999


def test_a_draft_block_is_left_out_with_a_notice(tmp_path):
    file = Gguf.read(OWN_HEAD)
    file.keys |= {"qwen35.block_count": 5, "qwen35.nextn_predict_layers": 1}
    file.keys["qwen35.attention.recurrent_layers"] = [True, True, True, False, False]
    file.tensors["blk.4.nextn.eh_proj.weight"] = Tensor(2, (128, 256), bytes(128 * 8 * 18))
    file.tensors["blk.4.attn_k.weight"] = file.tensors["blk.3.attn_k.weight"]
    file.keys[PRISM + "weight_names"].append("blk.4.attn_k.weight")
    source = file.write(tmp_path / "in.gguf")
    assert "draft block (2 tensors from blk.4 on)" in convert(source, tmp_path / "model.trit")
    assert (tmp_path / "model.trit").read_bytes() == converted(OWN_HEAD, tmp_path)

    file.tensors["blk.5.attn_k.weight"] = file.tensors["blk.3.attn_k.weight"]
    assert "blk.5.attn_k.weight has no place" in refused(file.write(source), tmp_path)


def without(name):
    return lambda names: [other for other in names if other != name]


BAD_KEYS = [
    ("general.architecture", "qwen35moe", '"qwen35moe" model is a mixture of experts'),
    ("general.architecture", "clip", "image encoder (mmproj)"),
    ("prism.onebit.version", 1, "prism.onebit.version is not supported"),
    (PRISM + "seed", 7, "prism.hadamard.seed is not supported"),
    (PRISM + "version", 3, "version is 3, and only 1 and 2"),
    (PRISM + "version", 2, "version is 2, but prism.hadamard.tied_output"),
    (PRISM + "version", None, "version is missing"),
    (PRISM + "tied_output", True, "version is 1, but prism.hadamard.tied_output"),
    (PRISM + "transform", "haar", 'transform is "haar"'),
    (PRISM + "axis", "output", 'axis is "output"'),
    (PRISM + "axis", None, "axis is missing"),
    (PRISM + "block_size", None, "block_size is missing"),
    (PRISM + "block_size", 96, "must be a power of two"),
    (PRISM + "block_size", 512, "does not divide an input of 128"),
    (PRISM + "gdn_v_grouped", 2, "neither true nor false"),
    (PRISM + "sign_mode", "seeded", 'sign_mode is "seeded"'),
    (PRISM + "sign_mode", "identity", "identity, but the file has"),
    (PRISM + "sign_values", None, "sign_values is missing"),
    (PRISM + "sign_values", lambda signs: signs[1:], "has 1151 entries"),
    (PRISM + "sign_values", lambda signs: [*signs[:-1], 0], "entry 1151 of"),
    (PRISM + "sign_widths", [-128, 512, 768], "holds -128, which is no width"),
    (PRISM + "sign_widths", [128, 1024], "lacks the input width 256"),
    (PRISM + "sign_widths", [128, 128, 128, 768], "repeats the input width 128"),
    (PRISM + "weight_names", without(UP), f"weight_names leaves out {UP}"),
    (PRISM + "weight_names", without("output.weight"), "leaves out output.weight"),
    (PRISM + "weight_names", lambda n: [*n, "blk.0.ssm_beta.weight"], "lists blk.0.ssm_beta"),
    (PRISM + "weight_names", lambda n: [*n, "token_embd.weight"], "the embedding alone"),
    (PRISM + "weight_names", lambda n: [*n, "blk.9.x"], "blk.9.x, which is not in the file"),
    (PRISM + "weight_names", [1], "not a list of names"),
    (PRISM + "inverse_weight_names", None, "inverse_weight_names leaves out token_embd"),
    ("qwen35.ssm.dt_b_c_rms", True, "dt_b_c_rms is not supported"),
    ("qwen35.ssm.group_count", None, "group_count is missing"),
    ("qwen35.ssm.group_count", 4, "(6) is not a multiple of linear_num_key_heads"),
    ("qwen35.ssm.inner_size", 770, "not a multiple of the 6 value heads"),
    ("qwen35.ssm.conv_kernel", 3, "ssm_conv1d.weight is 1280x4, but"),
    ("qwen35.full_attention_interval", 0, "full_attention_interval is 0"),
    ("qwen35.full_attention_interval", 2, "blk.1.attn_q.weight is missing"),
    ("qwen35.attention.recurrent_layers", [True], "true or false for each layer"),
    ("qwen35.nextn_predict_layers", 4, "is 4, of only 4 blocks"),
    ("qwen35.rope.dimension_count", 258, "at most a head's 256"),
    ("qwen35.rope.scaling.yarn_beta_fast", 16.0, "yarn_beta_fast is not supported"),
]


@pytest.mark.parametrize("key, value, phrase", BAD_KEYS, ids=[row[2] for row in BAD_KEYS])
def test_a_key_is_refused_by_name(key, value, phrase, tmp_path):
    file = Gguf.read(OWN_HEAD)
    file.keys[key] = value(file.keys[key]) if callable(value) else value
    if value is None:
        del file.keys[key]
    assert phrase in refused(file.write(tmp_path / "in.gguf"), tmp_path)


def up_tensor(packing, code=2, scale=1.0):
    """Ordinary, but for its last weight and its last scale."""
    codes, scales = np.ones((256, 1, 128), np.uint8), np.ones((256, 1, 1), "<f2")
    codes[-1, -1, -1], scales[-1] = code, scale
    return PACKINGS[packing].tensor(Ternary(codes, scales))


ONES = np.ones((256, 128), np.float32)
BAD_TENSORS = [
    (UP, up_tensor("Q2_0", code=3), "row 255, column 64 holds code 3"),
    (UP, up_tensor("PQ2_0", code=3), "row 255, column 0 holds code 3"),
    (UP, up_tensor("PTQ1_0", scale=np.inf), "row 255 has a scale that is not finite"),
    (UP, up_tensor("Q1_0", scale=np.nan), "has a scale that is not finite"),
    (UP, Tensor(g.PTQ1_0, ONES.shape, bytes(7136)), "has 7136 of its 7168 bytes"),
    (UP, Tensor(g.PQ2_0, (256, 64), b""), "PQ2_0 needs a multiple of 128"),
    (UP, g.dense(ONES * np.repeat([1, 2, 1, 1], 32)), "row 0, column 32 is 2"),
    (UP, g.dense(ONES * 1e5), "scale above 65504"),
    (UP, g.to_i2_s(ONES.astype(np.int8), 1), "not supported in a BitNet or I2_S model"),
    ("blk.0.attn_norm.weight", Tensor(g.PQ2_0, (128,), bytes(34)), "is PQ2_0; it must be F32"),
    ("blk.0.ssm_a", g.dense([-1] * 5 + [1]), "cannot be -exp(A_log)"),
    ("blk.0.ssm_dt.bias", g.dense([np.nan] * 6), "an infinity or a NaN"),
    ("blk.0.ssm_conv1d.weight", Tensor(g.Q8_0, (1280, 4), b""), "must be F32, F16 or BF16"),
    ("blk.0.ffn_up_exps.weight", g.dense([0]), "mixture of experts"),
    ("output.weight", None, "output.weight is missing, and prism.hadamard.tied_output"),
    ("output.weight", g.dense(np.arange(384 * 128).reshape(384, -1)), "only ternary matrices"),
]


@pytest.mark.parametrize("name, tensor, phrase", BAD_TENSORS, ids=[row[2] for row in BAD_TENSORS])
def test_a_tensor_is_refused_by_name(name, tensor, phrase, tmp_path):
    file = Gguf.read(OWN_HEAD)
    file.tensors[name] = tensor
    if tensor is None:
        del file.tensors[name]
    assert phrase in refused(file.write(tmp_path / "in.gguf"), tmp_path)


def test_a_tied_output_beside_a_head_is_refused(tmp_path):
    file = Gguf.read(OWN_HEAD)
    file.keys |= {PRISM + "version": 2, PRISM + "tied_output": True}
    assert "the file has output.weight" in refused(file.write(tmp_path / "in.gguf"), tmp_path)


@pytest.mark.parametrize("packing, block_bytes", [("Q2_0", 36), ("Q2_0_g128", 34)])
def test_a_cut_off_q2_0_file_does_not_pass_for_the_other_group_size(packing, block_bytes, tmp_path):
    data = (BONSAI / f"qwen3/{packing}.gguf").read_bytes()
    (tmp_path / "in.gguf").write_bytes(data[: -2 * 1280])  # the last tensor has 1280 groups
    assert f"of its {1280 * block_bytes} bytes" in refused(tmp_path / "in.gguf", tmp_path)


def test_a_released_file_with_group_scales_keeps_running(tmp_path):
    """Users keep such files, so this one is never written again."""
    model = DATA / "versions/version-2-grouped.trit"
    run("verify", model)
    ids = json.loads((OWN_HEAD.parent / "expected.json").read_text("utf-8"))["ids"]
    run("logits", model, "--ids", " ".join(map(str, ids)), "-t", 1, "-o", tmp_path / "logits.npy")
    expected = np.load(OWN_HEAD.parent / "expected_logits.npy")
    assert least_cosine(expected, np.load(tmp_path / "logits.npy")) >= 0.997


# ---- Out ----


@pytest.mark.parametrize("path", [ROTATED, UNROTATED, QWEN3, LLAMA], ids=name_of)
def test_export_equals_the_published_layout(path, tmp_path):
    converted(path, tmp_path)
    convert(tmp_path / "converted.trit", tmp_path / "out.gguf")
    ours, theirs = Gguf.read(tmp_path / "out.gguf"), Gguf.read(path)
    assert ours.tensors == theirs.tensors
    for keys in (ours.keys, theirs.keys):
        signs = iter(keys.pop(PRISM + "sign_values", []))
        widths = keys.pop(PRISM + "sign_widths", [])
        keys[PRISM + "signs"] = {width: [next(signs) for _ in range(width)] for width in widths}
        keys.get(PRISM + "weight_names", []).sort()
    prefixes = (PRISM, theirs.keys["general.architecture"], "general.file_type")
    settings = {key: value for key, value in theirs.keys.items() if key.startswith(prefixes)}
    assert {key: ours.keys.get(key) for key in settings} == settings


@pytest.mark.parametrize("path", sorted(BONSAI.glob("**/*.gguf")), ids=name_of)
def test_round_trips_keep_every_byte(path, tmp_path):
    convert(path, tmp_path / "first.trit")
    convert(path, tmp_path / "out.gguf")
    first = (tmp_path / "first.trit").read_bytes()
    assert converted(tmp_path / "first.trit", tmp_path) == first
    assert converted(tmp_path / "out.gguf", tmp_path) == first


def test_tiled_heads_and_unusual_layers_survive_a_round_trip(tmp_path):
    file = with_tiled_columns()
    file.keys["qwen35.attention.recurrent_layers"] = [False, True, True, True]

    def swap(name):
        return name.replace("blk.0", "@").replace("blk.3", "blk.0").replace("@", "blk.3")

    file.tensors = {swap(name): tensor for name, tensor in file.tensors.items()}
    file.keys[PRISM + "weight_names"] = list(map(swap, file.keys[PRISM + "weight_names"]))
    convert(file.write(tmp_path / "in.gguf"), tmp_path / "out.gguf")
    assert converted(tmp_path / "out.gguf", tmp_path) == converted(tmp_path / "in.gguf", tmp_path)


@pytest.mark.parametrize(
    ("source", "packing", "phrase"),
    [
        (DATA / "tiny/packed", "tq2_0", "llama.cpp will not load this file"),
        (DATA / "tiny/packed", "q2_0", "llama.cpp will not load this file"),
        (DATA / "tiny/packed", "i2_s", None),
        (ROTATED, "q2_0", "rotated, which llama.cpp supports from"),
        (UNROTATED, "q2_0", None),
    ],
)
def test_a_file_that_llama_cpp_may_not_run_is_said_to_be(tmp_path, source, packing, phrase):
    remarks = convert(source, tmp_path / "out.gguf", "--type", packing)
    assert phrase in remarks if phrase else "llama.cpp" not in remarks


def test_a_bitnet_in_q2_0_keeps_its_one_scale(tmp_path):
    convert(model_folder("tiny"), tmp_path / "out.gguf", "--type", "q2_0")
    assert Gguf.read(tmp_path / "out.gguf").tensors[UP].type == g.Q2_0
    assert weights(tmp_path / "out.gguf", tmp_path) == weights(model_folder("tiny"), tmp_path)


@pytest.mark.parametrize(
    "flags, name",
    [
        (["--to", "gguf", "--type", "i2_s"], "I2_S"),
        (["--to", "gguf", "--type", "tq2_0"], "TQ2_0"),
        (["--to", "w2a8"], "W2A8"),
    ],
)
def test_a_format_with_one_scale_refuses_groups(flags, name, tmp_path):
    assert f"q_proj.weight has group scales, which {name} cannot" in refused(
        LLAMA, tmp_path, *flags
    )


def test_w2a8_refuses_layers_that_it_has_no_names_for(tmp_path):
    file = Gguf.read(recoded(QWEN3, lambda w: g.to_i2_s(np.sign(w.values), 1), tmp_path))
    file.tensors["token_embd.weight"] = g.dense(np.ones((1029, 256)))
    source = file.write(tmp_path / "in.gguf")
    assert "q_norm.weight has no place in W2A8" in refused(source, tmp_path, "--to", "w2a8")


def test_a_synthetic_bonsai_can_be_timed_by_other_runtimes(tmp_path):
    run("synth", "--shape", "bonsai-small", "-o", tmp_path / "model.trit")
    convert(tmp_path / "model.trit", tmp_path / "out.gguf")
    assert weights(tmp_path / "out.gguf", tmp_path) == weights(tmp_path / "model.trit", tmp_path)
