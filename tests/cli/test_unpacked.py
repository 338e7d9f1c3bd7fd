"""Hugging Face folders whose floats are ternary group by group, made from the GGUFs' numbers."""

import json

import numpy as np
import pytest
from support import bonsai
from support.checkpoints import (
    copy_model,
    read_safetensors,
    trit_config,
    trit_values,
    unpack,
    widen,
    write_safetensors,
)
from support.distances import least_cosine
from support.interchange import convert, converted, logits, refused, weights
from support.program import DATA

BONSAI = DATA / "bonsai"
MODELS = ["qwen35/unrotated", "qwen3", "llama"]
UP = "model.layers.0.mlp.up_proj.weight"
FILTER = "model.layers.0.linear_attn.conv1d.weight"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {
        name: bonsai.write_unpacked(tmp_path_factory.mktemp("m"), *bonsai.read_model(BONSAI / name))
        for name in MODELS
    }


@pytest.fixture
def hybrid(folders):
    return folders["qwen35/unrotated"]


def agreement(model, name, scratch):
    ids = json.loads((BONSAI / name / "expected.json").read_text("utf-8"))["ids"]
    ours = logits(model, scratch, "--ids", " ".join(map(str, ids))).view(np.float32)
    return least_cosine(np.load(BONSAI / name / "expected_logits.npy"), ours)


@pytest.mark.parametrize("name", MODELS)
def test_the_logits_are_those_of_transformers(folders, name, tmp_path):
    assert agreement(folders[name], name, tmp_path) >= 0.997


def test_the_limit_catches_gains_that_have_their_one_already(hybrid, tmp_path):
    def edit(tensors):
        tensors["model.layers.3.post_attention_layernorm.weight"] += 1

    wrong = copy_model(hybrid, tmp_path / "m", edit=edit)
    assert agreement(wrong, "qwen35/unrotated", tmp_path) < 0.997


@pytest.mark.parametrize("name", MODELS)
def test_the_weights_are_those_of_the_gguf_file(folders, name, tmp_path):
    ours, theirs = weights(folders[name], tmp_path), weights(BONSAI / name / "Q2_0.gguf", tmp_path)
    assert ours.keys() == theirs.keys()
    for key, record in ours.items():
        assert record["group"] == theirs[key]["group"]
        tolerance = 0 if record["group"] else 1e-6  # the gains and A went through 1 + w and log
        np.testing.assert_allclose(trit_values(record), trit_values(theirs[key]), tolerance)


def test_the_layout_with_an_image_encoder_gives_its_language_model(hybrid, tmp_path):
    def edit(tensors):
        for name in [name for name in tensors if name.startswith("model.")]:
            tensors[name.replace("model.", "model.language_model.")] = tensors.pop(name)
        tensors["model.visual.blocks.0.attn.proj.weight"] = np.arange(4, dtype=np.float32)
        tensors["mtp.layers.0.mlp.up_proj.weight"] = np.arange(4, dtype=np.float32)

    folder = copy_model(hybrid, tmp_path / "m", edit=edit)
    text = json.loads((hybrid / "config.json").read_text()) | {"tie_word_embeddings": True}
    config = {"architectures": ["Qwen3_5ForConditionalGeneration"], "model_type": "qwen3_5"}
    config |= {"text_config": text, "vision_config": {"depth": 1}, "tie_word_embeddings": False}
    (folder / "config.json").write_text(json.dumps(config))
    notices = convert(folder, tmp_path / "model.trit")
    assert "left out 2 tensors, such as model.visual." in notices and "ties" not in notices
    assert trit_config((tmp_path / "model.trit").read_bytes())["hidden_size"] == 256
    assert weights(folder, tmp_path) == weights(hybrid, tmp_path)

    config |= {"model_type": "qwen3_5_moe", "text_config": text | {"num_experts": 8}}
    (folder / "config.json").write_text(json.dumps(config))
    assert "mixture of experts" in refused(folder, tmp_path)


def bfloat16(values):
    return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


@pytest.mark.parametrize(
    "run, group", [(64, 64), (128, 128), (256, 128), (256 * 256, 128), (192, 64)]
)
@pytest.mark.parametrize("store", [np.float16, np.float32, bfloat16])
def test_the_group_is_found_from_the_values(folders, run, group, store, tmp_path):
    scales = 2.0 ** -(np.arange(256 * 256).reshape(256, 256) // run % 7)
    values = store(np.random.default_rng(0).integers(-1, 2, scales.shape) * scales)
    folder = copy_model(folders["llama"], tmp_path / "m", edit=lambda t: t.update({UP: values}))
    record = weights(folder, tmp_path)[UP]
    assert record["group"] == group
    assert np.array_equal(trit_values(record), widen(values))


def test_rows_that_are_no_whole_groups_keep_their_scales(folders, tmp_path):
    def edit(tensors):
        for name in [name for name in tensors if ".mlp." in name]:
            tensors[name] = tensors[name][:, :150] if "down" in name else tensors[name][:150]

    folder = copy_model(folders["llama"], tmp_path / "m", {"intermediate_size": 150}, edit)
    records, tensors = weights(folder, tmp_path), read_safetensors(folder / "model.safetensors")
    assert records["model.layers.0.mlp.down_proj.weight"]["group"] == 64
    assert all(np.array_equal(trit_values(records[name]), tensors[name]) for name in tensors)
    message = refused(folder, tmp_path, "--to", "gguf")
    assert "down_proj.weight is 256x150, and Q2_0 needs a multiple of 64" in message


def test_a_scale_that_f16_cannot_hold_is_rounded_and_announced(folders, tmp_path):
    def edit(tensors):
        tensors[UP] = tensors[UP].astype(np.float32) * np.float32(1 + 2**-13)

    assert "rounded" not in convert(folders["llama"], tmp_path / "a")
    notices = convert(copy_model(folders["llama"], tmp_path / "m", edit=edit), tmp_path / "b")
    assert f"rounded to F16, by at most 0.0122 % ({UP})" in notices
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_copy_of_a_ternary_embedding_is_dropped(folders, tmp_path):
    def edit(tensors):
        tensors["lm_head.weight"] = tensors["model.embed_tokens.weight"]

    folder = copy_model(folders["qwen3"], tmp_path / "m", edit=edit)
    assert converted(folder, tmp_path) == converted(folders["qwen3"], tmp_path)


def test_a_bitnet_that_declares_no_quantisation_takes_float_activations(tmp_path):
    def edit(tensors):
        for name in [name for name in tensors if name.endswith("_proj.weight")]:
            tensors[name] = unpack(tensors[name]) * widen(tensors.pop(f"{name}_scale"))

    source = DATA / "shapes/bitnet-odd"
    folder = copy_model(source, tmp_path / "m", {"quantization_config": None}, edit)
    assert weights(folder, tmp_path)[UP]["group"] == 64
    results = [logits(model, tmp_path).view(np.float32) for model in (folder, source)]
    assert 0.999 < least_cosine(*results) < 1


def test_groups_of_64_go_through_gguf(hybrid, tmp_path):
    def edit(tensors):
        for name in ("in_proj_qkv", "out_proj"):
            tensors[f"model.layers.0.linear_attn.{name}.weight"][::3, 192:256] *= 2

    folder = copy_model(hybrid, tmp_path / "m", edit=edit)
    convert(folder, tmp_path / "out.gguf")
    assert weights(tmp_path / "out.gguf", tmp_path) == weights(folder, tmp_path)


def poked(values, value):
    values[-1, -1] = value
    return values


BAD_TENSORS = [
    (UP, lambda t: poked(t[UP], 7), "row 383, column 255 is 7"),
    (UP, lambda t: poked(t[UP], np.nan), "an infinity or a NaN"),
    (UP, lambda t: t[UP] * np.float16([1, 2] * 4).repeat(32), "each 64 columns or more"),
    (UP, lambda t: np.random.default_rng(0).random(t[UP].shape, np.float32), "would ruin it"),
    (UP, lambda t: t[UP].astype(np.float32) * 1e8, "scale above 65504"),
    (UP + "_scale", lambda t: np.ones(1, np.float32), "no quantization_config"),
    (FILTER, lambda t: t[FILTER].swapaxes(1, 2), "not [channels, 1, taps]"),
    (FILTER, lambda t: t[FILTER][..., 1:], "the config calls for [4, 1280]"),
    ("model.layers.0.linear_attn.A_log", lambda t: np.full(6, 99, np.float32), "an infinity"),
]


@pytest.mark.parametrize("name, make, phrase", BAD_TENSORS, ids=[row[2] for row in BAD_TENSORS])
def test_a_tensor_is_refused_by_name(hybrid, name, make, phrase, tmp_path):
    folder = copy_model(hybrid, tmp_path / "m", edit=lambda t: t.update({name: make(t)}))
    assert phrase in refused(folder, tmp_path)


@pytest.mark.parametrize(
    "config, phrase",
    [
        ({"quantization": {"group_size": 128, "bits": 2}}, "MLX model, which is not read"),
        ({"model_type": "prism_hadamard_qwen35"}, "-gguf in place of -mlx-2bit"),
        ({"hadamard_config": "h.json"}, "sets hadamard_config"),
        ({"quantization_config": {"quant_method": "bitnet"}}, "not supported in a qwen35 model"),
    ],
)
def test_a_config_is_refused_by_name(hybrid, config, phrase, tmp_path):
    assert phrase in refused(copy_model(hybrid, tmp_path / "m", config), tmp_path)


def test_mlxs_files_are_refused_under_an_ordinary_config(hybrid, tmp_path):
    folder = copy_model(hybrid, tmp_path / "m")
    path = folder / "model.safetensors"
    write_safetensors(path, read_safetensors(path), {"format": "mlx"})
    assert "MLX model" in refused(folder, tmp_path)
    (folder / "hadamard.json").write_text("{}")
    assert "has a hadamard.json" in refused(folder, tmp_path)


YARN = {"rope_type": "yarn", "factor": 4}
LLAMA3 = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}


@pytest.mark.parametrize(
    "rope, phrase",
    [
        (YARN | {"beta_fast": 16}, "YaRN with a ramp"),
        (YARN | {"attention_factor": 1}, "an attention factor of its own"),
        (LLAMA3 | {"original_max_position_embeddings": 64}, "q and k norms with llama3"),
    ],
)
def test_what_gguf_cannot_say_is_refused(folders, rope, phrase, tmp_path):
    folder = copy_model(folders["qwen3"], tmp_path / "m", {"rope_parameters": rope})
    assert phrase in refused(folder, tmp_path, "--to", "gguf")
