"""Random models laid out like the published Bonsai files, against what transformers computed.

The reference has float activations and ours are int8, so the default mode is close, not equal.
"""

import itertools
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from support.distances import least_cosine, mean_kl
from support.gguf_file import Gguf
from support.program import DATA, refusal, run, run_json

LEAST_COSINE, MOST_KL = 0.997, 0.007
MOST_REFERENCE_KL = 1e-5
CLEAR_MARGIN = 0.5

BONSAI = DATA / "bonsai"
FILES = [str(path.relative_to(BONSAI)) for path in sorted(BONSAI.rglob("*.gguf"))]
FOLDERS = sorted({str(Path(file).parent) for file in FILES})


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bonsai")
    models = {file: folder / f"{index}.trit" for index, file in enumerate(FILES)}
    for file, model in models.items():
        run("convert", BONSAI / file, "-o", model, "-t", 1)
    return models | {str(Path(file).parent): model for file, model in models.items()}


def expected_of(folder):
    return json.loads((BONSAI / folder / "expected.json").read_text())


def logits_of(model, ids, tmp_path, *flags):
    output = tmp_path / "logits.npy"
    run("logits", model, "--ids", " ".join(map(str, ids)), "-o", output, "-t", 2, *flags)
    return np.load(output)


def distances(model, folder, tmp_path, *flags):
    """The least cosine and the larger mean KL, over the chat and the end of the long text."""
    expected, cosines, divergences = expected_of(folder), [], []
    for ids, name in (("ids", "expected_logits"), ("long_ids", "expected_long_logits")):
        theirs = np.load(BONSAI / folder / f"{name}.npy")
        ours = logits_of(model, expected[ids], tmp_path, *flags)[-len(theirs) :]
        cosines.append(least_cosine(theirs, ours))
        divergences.append(mean_kl(theirs, ours))
    return min(cosines), max(divergences)


@pytest.mark.parametrize("folder", FOLDERS)
def test_agrees_with_transformers(converted, tmp_path, folder):
    cosine, kl = distances(converted[folder], folder, tmp_path)
    assert cosine >= LEAST_COSINE
    assert kl <= MOST_KL

    expected = expected_of(folder)
    logits = logits_of(converted[folder], expected["ids"] + expected["greedy_ids"][:-1], tmp_path)
    choices = logits[len(expected["ids"]) - 1 :].argmax(axis=1)
    clear = np.array(expected["margins"]) >= CLEAR_MARGIN
    assert clear.any()
    assert choices[clear].tolist() == np.array(expected["greedy_ids"])[clear].tolist()


@pytest.mark.parametrize("folder", FOLDERS)
def test_reference_numerics_come_far_closer(converted, tmp_path, folder):
    flags = ("--numerics", "reference", "--kv", "f32")
    assert distances(converted[folder], folder, tmp_path, *flags)[1] <= MOST_REFERENCE_KL


@pytest.mark.parametrize("file", FILES)
def test_every_packing_gives_the_same_bits(converted, tmp_path, file):
    folder = str(Path(file).parent)
    ids = expected_of(folder)["ids"]
    ours = logits_of(converted[file], ids, tmp_path)
    assert ours.tobytes() == logits_of(converted[folder], ids, tmp_path, "--batch", 7).tobytes()


MISREADINGS = [
    ("qwen35/Q2_0.gguf", "qwen35.rope.freq_base", 2e7),
    ("qwen35/Q2_0.gguf", "qwen35.rope.dimension_count", 256),
    ("qwen35/Q2_0.gguf", "prism.hadamard.block_size", 128),
    ("qwen35/Q2_0.gguf", "prism.hadamard.gdn_v_grouped", False),
    ("qwen3/Q2_0.gguf", "qwen3.rope.scaling.original_context_length", 256),
]


@pytest.mark.parametrize(("file", "key", "value"), MISREADINGS)
def test_the_limits_catch_a_misread_key(tmp_path, file, key, value):
    wrong = Gguf.read(BONSAI / file)
    assert key in wrong.keys
    wrong.keys[key] = value
    cosine, kl = distances(wrong.write(tmp_path / "wrong.gguf"), Path(file).parent, tmp_path)
    assert cosine < LEAST_COSINE or kl > MOST_KL


@pytest.mark.parametrize("folder", FOLDERS)
def test_verify_holds_the_runtime_against_the_oracle(converted, folder):
    assert b"equal the oracle's" in run("verify", converted[folder], "--exact").stdout


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (("--numerics", "intmlp"), "intmlp"),
        (("--head", "screen"), "needs no screen"),
    ],
)
def test_what_cannot_run_these_models_says_so(converted, flags, phrase):
    assert phrase in refusal("run", converted["qwen35"], "-p", "a", *flags)


def test_inspect_counts_the_layers_of_each_kind(converted):
    model = run_json("inspect", converted["qwen35"])
    assert model["kv_bytes_per_token"] == 1 * 2 * 256 * 2 * 2
    assert model["kv_bytes_per_token_q8"] == 1 * 2 * (256 * 2 + (8 + 1) * 4)
    assert model["state_bytes"] == 4 * 6 * 128 * 128 * 4


@pytest.mark.parametrize("think", ["on", "off"])
def test_a_later_turn_reads_only_the_last_reply_and_the_question(converted, think):
    """The published template drops the reasoning, or its empty block, from earlier turns."""
    questions = "".join(f"{'What did the king say to the queen? ' * 12}{turn}\n" for turn in "123")
    flags = ("--think", think, "--think-budget", 4, "-n", 12, "--temp", 0, "-t", 1)
    notes = run("chat", converted["qwen35"], *flags, input=questions.encode()).stderr.decode()
    turns = [tuple(map(int, turn)) for turn in re.findall(r"prompt (\d+) tokens, (\d+) new", notes)]
    assert len(turns) == 3
    for (before, _), (length, new) in itertools.pairwise(turns):
        assert length - new >= before - 8


# ---- The published models, whose outputs are from other runtimes' tests ----


def published(variable, tmp_path_factory):
    """The variable names the model's GGUF or .trit file."""
    if not os.environ.get(variable):
        pytest.skip(f"needs the real weights: set {variable} to their GGUF or .trit file")
    source = Path(os.environ[variable])
    if source.suffix == ".trit":
        return source
    model = tmp_path_factory.mktemp("real") / "model.trit"
    run("convert", source, "-o", model)
    return model


def greedy_after(model, ids, count):
    text = " ".join(map(str, ids))
    return run_json("run", model, "--ids", text, "-n", count, "--temp", 0, "--presence-penalty", 0)


def first_probabilities(model, ids, tmp_path):
    logits = logits_of(model, ids, tmp_path)[-1].astype(np.float64)
    return np.exp(logits - np.logaddexp.reduce(logits))


def test_the_real_bonsai_2_2b(tmp_path_factory):
    model = published("TRITIUM_BONSAI_2_2B", tmp_path_factory)
    question = ("--chat", "-p", "What is the capital of France?", "--think", "off")
    reply = run_json("run", model, *question, "--temp", 0, "--presence-penalty", 0)
    assert reply["text"] == "The capital of France is **Paris**."


def test_the_real_bonsai_2_9b(tmp_path_factory, tmp_path):
    model = published("TRITIUM_BONSAI_2_9B", tmp_path_factory)
    prompt = [760, 6511, 314, 9338, 369]
    assert greedy_after(model, prompt, 8)["ids"] == [11751, 13, 198, *prompt]
    likeliest = np.sort(first_probabilities(model, prompt, tmp_path))[:-5:-1]
    assert likeliest == pytest.approx([0.5883, 0.0650, 0.0458, 0.0270], abs=0.03)


def test_the_real_bonsai_2_27b(tmp_path_factory, tmp_path):
    model = published("TRITIUM_BONSAI_2_27B", tmp_path_factory)
    prompt = run_json("tokenize", model, "-p", "The capital of Japan is")["ids"]
    assert greedy_after(model, prompt, 9)["ids"] == [
        25358,
        13,
        198,
        760,
        6511,
        314,
        9338,
        369,
        11751,
    ]
    logprobs = np.log(first_probabilities(model, prompt, tmp_path)[[25358, 198, 25]])
    assert logprobs == pytest.approx([-0.414, -3.071, -3.760], abs=0.1)


@pytest.mark.parametrize(
    ("size", "ending"),
    [("1_7B", [279, 3639, 4180]), ("4B", [279, 3639, 4180]), ("8B", [9856, 374, 19846])],
)
def test_the_real_1_bit_bonsai(tmp_path_factory, size, ending):
    model = published(f"TRITIUM_BONSAI_1BIT_{size}", tmp_path_factory)
    prompt = [785, 6722, 315, 9625, 374, 12095, 13, 576, 6722, 315, 6323, 374]
    assert greedy_after(model, prompt, 8)["ids"] == [26194, 13, 576, 6722, 315, *ending]
