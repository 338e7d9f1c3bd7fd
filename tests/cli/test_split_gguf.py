"""A GGUF model in several files."""

import pytest
from support.gguf_file import Gguf
from support.interchange import converted, refused
from support.program import DATA, refusal, run_json

WHOLE = DATA / "bonsai/qwen3/Q2_0_g128.gguf"
SECOND = "model-00002-of-00003.gguf"


@pytest.fixture
def parts(tmp_path):
    (tmp_path / "parts").mkdir()
    return Gguf.read(WHOLE).split(tmp_path / "parts", 3)


def edit_keys(path, keys):
    file = Gguf.read(path)
    file.keys |= keys
    file.write(path)


def test_any_part_or_their_folder_gives_the_whole(parts, tmp_path):
    folder = parts[0].parent
    (folder / "mmproj-model.gguf").write_bytes(b"GGUF")
    (folder / "config.json").write_text("{}")
    whole = converted(WHOLE, tmp_path)
    assert all(converted(source, tmp_path) == whole for source in [*parts, folder])


def test_the_first_part_may_hold_only_keys(tmp_path):
    paths = Gguf.read(WHOLE).split(tmp_path, 2)
    first, second = map(Gguf.read, paths)
    Gguf(first.keys, {}).write(paths[0])
    Gguf(second.keys, first.tensors | second.tensors).write(paths[1])
    assert converted(paths[0], tmp_path) == converted(WHOLE, tmp_path)


def test_a_merged_file_is_whole_whatever_its_name(tmp_path):
    file = Gguf.read(WHOLE)
    file.keys |= {"split.no": 0, "split.count": 0}
    assert converted(file.write(tmp_path / SECOND), tmp_path) == converted(WHOLE, tmp_path)


@pytest.mark.parametrize("source", ["model-00003-of-00003.gguf", "."])
def test_the_cache_notices_a_change_in_any_part(source, tmp_path):
    (tmp_path / "parts").mkdir()
    parts = Gguf.read(DATA / "tiny/i2_s.gguf").split(tmp_path / "parts", 3)
    command = ("run", parts[0].parent / source, "-p", "ROMEO:", "-n", 1, "-t", 1)
    with_bos = run_json(*command)["prompt_ids"]
    edit_keys(parts[0], {"tokenizer.ggml.add_bos_token": False})
    assert run_json(*command)["prompt_ids"] == with_bos[1:]


def test_a_missing_part_is_named(parts, tmp_path):
    parts[0].unlink()
    for source in (parts[2], parts[2].parent):
        assert f"the part {parts[0].name}: it is missing" in refused(source, tmp_path)


@pytest.mark.parametrize(
    "keys, phrase",
    [
        ({"split.no": 2}, "it calls itself part 3 of 3"),
        ({"split.count": 4}, "it calls itself part 2 of 4"),
        ({"split.tensors.count": 7}, "its split.tensors.count differs"),
        ({"general.name": "another"}, "its general.name differs"),
    ],
)
def test_a_foreign_part_is_named(parts, keys, phrase, tmp_path):
    edit_keys(parts[1], keys)
    assert f"the part {SECOND}: {phrase}" in refused(parts[0], tmp_path)


def test_parts_that_overlap_or_lack_a_tensor_are_refused(parts, tmp_path):
    second = Gguf.read(parts[1])
    second.tensors.popitem()
    second.write(parts[1])
    assert "the parts hold 45 tensors, but" in refused(parts[0], tmp_path)
    second.tensors |= Gguf.read(parts[0]).tensors
    second.write(parts[1])
    assert "blk.0.attn_k.weight appears twice, in parts 1 and 2" in refused(parts[0], tmp_path)


@pytest.mark.parametrize(
    "damage, phrase",
    [
        (lambda data: data[:-100], "part 2 is cut off"),
        (lambda data: data[:100], f"the part {SECOND}: the file is cut off"),
        (lambda data: b"<!DOCTYPE html>", f"the part {SECOND}: it is a web page"),
    ],
)
def test_a_damaged_part_is_named(parts, damage, phrase, tmp_path):
    parts[1].write_bytes(damage(parts[1].read_bytes()))
    assert phrase in refused(parts[0], tmp_path)


def test_a_renamed_part_says_which_names_it_needs(parts, tmp_path):
    assert "NAME-00001-of-00003.gguf" in refused(parts[0].rename(tmp_path / "a.gguf"), tmp_path)


def test_a_folder_of_several_models_is_refused(tmp_path):
    assert "such as PQ2_0.gguf and Q2_0.gguf; name one" in refused(WHOLE.parent, tmp_path)


def test_no_part_is_overwritten(parts):
    before = parts[1].read_bytes()
    for source in (parts[0], parts[0].parent):
        assert "would damage the source" in refusal("convert", source, "-o", parts[1])
    assert parts[1].read_bytes() == before
