"""The runtime against what transformers computed, as tests/reference recorded it.

Reordering a float sum flips an int8 code now and then, so a faithful runtime is close, not equal.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from support.checkpoints import SHAPES, copy_model, version_1_file
from support.distances import least_cosine
from support.program import DATA, refusal, run, run_json

LEAST_COSINE = 0.9995
PERPLEXITY_TOLERANCE = 0.005
CLEAR_MARGIN = 0.15

MODES = ["reference", "folded", "intmlp"]
MODELS = {f"tiny-{form}": DATA / "tiny" / form for form in ("packed", "master", "divide")} | {
    folder.name: folder for folder in sorted(SHAPES.iterdir())
}
WITH_INTMLP = {"tiny-packed", "tiny-master", "tiny-divide", "bitnet-odd"}
RUNS = [(name, mode) for name in MODELS for mode in MODES[: 3 if name in WITH_INTMLP else 2]]


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    for name, source in MODELS.items():
        run("convert", source, "-o", folder / name, "-t", 1)
    return folder


def expected_of(folder):
    return json.loads((folder / "expected.json").read_text())


def logits_of(model, ids, tmp_path, *flags):
    output = tmp_path / "logits.npy"
    run("logits", model, "--ids", " ".join(map(str, ids)), "-o", output, "-t", 1, *flags)
    return np.load(output).astype(np.float64)


def worst_cosine(model, folder, tmp_path, *flags):
    theirs = np.load(folder / "expected_logits.npy").astype(np.float64)
    ours = logits_of(model, expected_of(folder)["text_ids"][: len(theirs)], tmp_path, *flags)
    return least_cosine(theirs, ours)


@pytest.mark.parametrize(("name", "mode"), RUNS)
def test_agrees_with_transformers(converted, tmp_path, name, mode):
    model, expected, flags = converted / name, expected_of(MODELS[name]), ("--numerics", mode)
    assert worst_cosine(model, MODELS[name], tmp_path, *flags) >= LEAST_COSINE

    scored = run_json("perplexity", model, "-p", expected["text"], "-t", 1, *flags)
    assert scored["perplexity"] == pytest.approx(expected["perplexity"], rel=PERPLEXITY_TOLERANCE)

    for case in expected["cases"]:
        logits = logits_of(model, case["prompt_ids"] + case["greedy_ids"][:-1], tmp_path, *flags)
        choices = logits[len(case["prompt_ids"]) - 1 :].argmax(axis=1)
        clear = np.array(case["margins"]) >= CLEAR_MARGIN
        assert clear.any()
        assert choices[clear].tolist() == np.array(case["greedy_ids"])[clear].tolist()


@pytest.mark.parametrize("name", MODELS)
def test_the_converted_tokenizer_gives_the_same_ids(converted, name):
    expected = expected_of(MODELS[name])
    ids = run_json("tokenize", converted / name, "-p", expected["text"])["ids"]
    assert ids == expected["text_ids"]


@pytest.mark.parametrize("name", sorted(MODELS.keys() - WITH_INTMLP))
def test_the_other_shapes_refuse_intmlp(converted, name):
    assert "intmlp" in refusal("run", converted / name, "-p", "a", "--numerics", "intmlp")


OWN_NORMS = json.loads((SHAPES / "bitnet-own-norms/config.json").read_text())["quantization_config"]
MISREADINGS = [
    ("tiny-packed", {"rope_theta": 1e6}),
    ("tiny-packed", {"hidden_act": "silu"}),
    ("tiny-packed", {"quantization_config": {"quant_method": "bitnet"}}),
    ("bitnet-odd", {"rope_theta": 1e6}),
    ("bitnet-own-norms", {"quantization_config": OWN_NORMS | {"rms_norm_eps": 1}}),
    ("1bitllm", {"hidden_act": "relu2"}),
    ("falcon3", {"rope_theta": 1e4}),
    ("falcon-e", {"hidden_act": "relu2"}),
    ("llama3", {"rope_scaling": None}),
    ("llama-wide", {"rope_scaling": None}),
]


@pytest.mark.parametrize(("name", "change"), MISREADINGS)
def test_the_limit_catches_a_misread_config(tmp_path, name, change):
    wrong = copy_model(MODELS[name], tmp_path / "wrong", change)
    assert worst_cosine(wrong, MODELS[name], tmp_path) < LEAST_COSINE


# Users keep such files, so these two are never written again.
@pytest.mark.parametrize("file", ["version-1.trit", "version-2.trit"])
def test_files_of_every_version_keep_running(tmp_path, file):
    model = DATA / "versions" / file
    run("verify", model)
    assert worst_cosine(model, SHAPES / "bitnet-odd", tmp_path) >= LEAST_COSINE


def test_version_2_carries_its_tokenizer_template_and_screen():
    model, expected = DATA / "versions/version-2.trit", expected_of(SHAPES / "bitnet-odd")
    assert run_json("tokenize", model, "-p", expected["text"])["ids"] == expected["text_ids"]
    arguments = ("--chat", "-p", "The sum", "-n", 16, "--temp", 0, "--ignore-eos", "-t", 1)
    old = run_json("run", model, *arguments, "--head", "screen")
    new = run_json("run", SHAPES / "bitnet-odd", *arguments, "--head", "full")
    assert (old["prompt_ids"], old["ids"]) == (new["prompt_ids"], new["ids"])


def test_version_1_takes_a_tokenizer_from_beside_it_or_from_the_flag(tmp_path):
    source = SHAPES / "bitnet-odd"
    lone = DATA / "versions/version-1.trit"
    assert lone.read_bytes() == version_1_file(source)
    case = expected_of(source)["cases"][0]
    arguments = ("-p", case["prompt"], "-n", 8, "--temp", 0, "--ignore-eos", "-t", 1)
    assert "tokenizer" in refusal("run", lone, *arguments)

    beside = copy_model(source, tmp_path / "beside") / "old.trit"
    beside.write_bytes(lone.read_bytes())
    run("convert", beside, "-o", tmp_path / "upgraded.trit")
    wanted = run_json("run", source, *arguments)
    assert wanted["prompt_ids"] == case["prompt_ids"]
    flagged = (lone, "--tokenizer", source / "tokenizer.json")
    for model in (flagged, (beside,), (tmp_path / "upgraded.trit",)):
        assert run_json("run", *model, *arguments)["ids"] == wanted["ids"]


@pytest.fixture(scope="module")
def real_2b4t(tmp_path_factory):
    """$TRITIUM_2B4T names microsoft/bitnet-b1.58-2B-4T, as a folder or a .trit file."""
    if not os.environ.get("TRITIUM_2B4T"):
        pytest.skip("needs the real 2B4T: set TRITIUM_2B4T to its folder or .trit file")
    source = Path(os.environ["TRITIUM_2B4T"])
    if source.suffix == ".trit":
        return source
    model = tmp_path_factory.mktemp("real") / "2b4t.trit"
    run("convert", source, "-o", model)
    return model


@pytest.mark.parametrize("mode", MODES)
def test_the_real_2b4t_gives_its_published_outputs(real_2b4t, mode):
    greedy = ("run", real_2b4t, "--temp", 0, "--numerics", mode)
    assert run_json(*greedy, "-p", "The capital of France is", "-n", 2)["text"] == " Paris."

    # From transformers' own test of this model.
    chat = run_json(*greedy, "--chat", "-p", "What is your favourite food?", "-n", 8)
    prompt = [128000, 1502, 25, 3639, 374, 701, 19214, 3691, 30, 128009, 72803, 25, 220]
    assert chat["prompt_ids"] == prompt
    assert chat["ids"] == [2170, 459, 15592, 11, 358, 1541, 956, 617]
