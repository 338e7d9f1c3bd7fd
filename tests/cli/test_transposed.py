"""The transposed copies of `down`, which let decoding skip columns."""

import numpy as np
import pytest
from support.checkpoints import SHAPES, copy_model, trit_records, trit_values, version_1_file
from support.program import DATA, refusal, run, run_json

PACKED = DATA / "tiny/packed"
COPY = "tritium.layers.{}.down_transposed"
DECODE = ("-t", 2, "-p", 0, "-n", 4, "--starts", 0, "--roofline", 0, "-r", 1, "--prompts", 1)


def converted(source, path, *flags):
    run("convert", source, "-o", path, *flags)
    return path


def copies(model):
    return [name for name in trit_records(model.read_bytes()) if name.endswith("_transposed")]


@pytest.mark.parametrize("source", [PACKED, DATA / "tiny/i2_s.gguf", SHAPES / "bitnet-odd"])
def test_each_layer_has_its_down_transposed(source, tmp_path):
    records = trit_records(converted(source, tmp_path / "m.trit").read_bytes())
    downs = [name for name in records if name.endswith("down_proj.weight")]
    assert downs
    for name in downs:
        copy = trit_values(records[COPY.format(name.split(".")[2])])
        assert np.array_equal(copy, np.sign(trit_values(records[name])).T)


@pytest.mark.parametrize("shape", ["llama3", "bitnet-own-norms"])
def test_a_model_that_cannot_skip_columns_gets_none(shape, tmp_path):
    assert not copies(converted(SHAPES / shape, tmp_path / "m.trit"))


def test_a_file_without_them_gives_the_same_text_and_converting_adds_them(tiny, tmp_path):
    lean = converted(PACKED, tmp_path / "lean.trit", "--no-screen")
    assert not copies(lean)
    report = run_json("bench", lean, *DECODE)
    assert report["up_skipped_share"] > report["down_skipped_share"] == 0
    reply = ("-p", "ROMEO:", "-n", 24, "--temp", 1, "--seed", 5)
    assert run("run", lean, *reply).stdout == run("run", tiny, *reply).stdout
    assert converted(lean, tmp_path / "full.trit").read_bytes() == tiny.read_bytes()


def with_false_copy(tmp_path, original):
    """Version 1, whose checksum is easy to make."""

    def add(tensors):
        tensors[COPY.format(1)] = tensors[f"model.layers.1.{original}.weight"]
        tensors[COPY.format(1) + "_scale"] = np.ones(1, np.float32)

    (tmp_path / "m.trit").write_bytes(version_1_file(copy_model(PACKED, tmp_path / "m", edit=add)))
    return tmp_path / "m.trit"


def test_verify_finds_a_copy_that_is_not_the_transpose(tmp_path):
    message = refusal("verify", with_false_copy(tmp_path, "mlp.up_proj"))
    assert f"{COPY.format(1)} is not the transpose of model.layers.1.mlp.down_proj" in message


def test_a_copy_of_another_shape_is_refused_at_open(tmp_path):
    message = refusal("run", with_false_copy(tmp_path, "mlp.down_proj"), "--ids", "1")
    assert f"{COPY.format(1)} does not fit" in message


def test_a_weight_of_both_signs_in_a_copy_is_refused_at_open(tiny, tmp_path):
    data = bytearray(tiny.read_bytes())
    start = trit_records(bytes(data))[COPY.format(2)]["start"]
    data[start] = data[start + 8] = 1
    (tmp_path / "m.trit").write_bytes(data)
    assert f"{COPY.format(2)}, row 0, column 0" in refusal("run", tmp_path / "m.trit", "--ids", "1")
