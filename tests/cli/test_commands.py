"""Usage and help, and the commands that only read a model."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.checkpoints import read_safetensors, trit_records, unpack
from support.program import DATA, PROGRAM, ROOT, refusal, run, run_json, shared

PACKED = DATA / "tiny/packed"
EXPECTED = json.loads((PACKED / "expected.json").read_text())
DOWN = "model.layers.2.mlp.down_proj.weight"


@pytest.fixture(scope="module")
def helps():
    """The --help of each command in this build."""
    names = re.findall(r"^  (\w+)  +[^(\n]+$", run("--help").stdout.decode(), re.M)
    return {name: run(name, "--help").stdout.decode() for name in names}


def damaged(tiny, tmp_path, change):
    data = bytearray(tiny.read_bytes())
    change(data, trit_records(bytes(data)))
    (tmp_path / "damaged.trit").write_bytes(data)
    return tmp_path / "damaged.trit"


# ---- Usage


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("", "Usage"),
        ("rnu", "did you mean 'run'"),
        ("-m m", "`tritium run -m ...`"),
        ("run", "MODEL is missing"),
        ("inspect m n", "one argument too many"),
        ("run m -p Two words", "needs quotes"),
        ("run m -p a --kernel sse9", "sse9"),
        ("serve m --template absent", "llama3"),
        ("run m --tmp 0", "did you mean --temp"),
        ("run m -temp 0", "-temp"),
        ("run m -n", "needs a value"),
        ("run m -n -3", "whole number"),
        ("run m -n 4294967296", "whole number"),
        ("run m -t 0", "from 1"),
        ("run m --temp nan", "takes a number"),
        ("run m --top-p 1.5", "from 0 to 1"),
        ("run m --kv f8", "q8|f16|f32"),
        ("run m --json=yes", "takes no value"),
        ("run m -p a -f b", "not both"),
        ("run m --ids '1 x'", "token ids"),
        ("run m --ids 1 --chat", "cannot go with --chat"),
        ("convert m", "--output FILE is missing"),
        ("convert m -o x.trit --type tq2_0", "--to gguf"),
        ("verify m -p a", "--exact"),
        ("bench m -t 1,,2", "whole number"),
        ("bench m -n 0 --clients 2", "-n 0"),
    ],
)
def test_wrong_usage_has_status_2_and_a_hint(line, phrase):
    assert phrase in refusal(*shlex.split(line), status=2)


def test_every_example_in_the_help_and_the_manual_parses(helps):
    assert {"run", "pull", "bench", "verify"} <= set(helps)
    examples = re.findall(r"^  (?:.* \| )?tritium (.*)", "".join(helps.values()), re.M)
    examples += re.findall(r"^tritium ([a-z].*)", (ROOT / "docs/cli.md").read_text(), re.M)
    for example in examples:
        words = shlex.split(example.split(" | ")[0], comments=True)
        if words[0] in helps:  # options are checked in order, as far as --help
            assert run(*words, "--help").stdout.decode() == helps[words[0]]


def test_the_manual_page_and_the_docs_name_every_option(helps):
    manual = run("help", "--man").stdout.decode().replace("\\-", "-")
    docs = (ROOT / "docs/cli.md").read_text()
    for name, text in helps.items():
        assert f".SS tritium {name}" in manual
        for option in re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.M):
            assert option in manual
            assert option in docs or name in ("batch", "chat", "serve"), f"{name} {option}"


def test_help_lists_only_the_flags_that_apply(helps, tiny):
    assert "--draft-model" in helps["run"] and "--draft-model" not in helps["bench"]
    for name in ("embed", "logits", "perplexity", "verify"):
        assert "--kv" in helps[name] and not re.search("--(draft|head)", helps[name])
    run("verify", tiny, "-t", 1, "--head", "full", "--draft", 0)  # as released


def test_the_version_is_the_headers():
    version = run("--version").stdout.decode().split()[1]
    assert f'TRITIUM_VERSION "{version}"' in (ROOT / "include/tritium.h").read_text()


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["pe"], ["perplexity"]),
        (["run", "bit"], ["bitnet"]),
        (["run", "--top"], ["--top-k", "--top-p"]),
        (["run", "--kv", ""], ["q8", "f16", "f32"]),
        (["run", "--kernel", "sc"], ["scalar"]),
    ],
)
def test_bash_completes(words, offered):
    script = """source <("$1" completion bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _tritium "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    output = subprocess.check_output(["bash", "-c", script, "bash", PROGRAM, *words], text=True)
    assert output.split() == offered


# ---- Files that are no model


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (lambda data: data[: len(data) // 2], "cut off"),
        (lambda _: b"", "empty"),
        (lambda _: b"<!DOCTYPE html><title>404</title>", "a web page"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_a_file_that_is_no_model_is_described(tiny, tmp_path, private_cache, content, phrase):
    for name, source in (("model.trit", tiny), ("model.gguf", DATA / "tiny/i2_s.gguf")):
        (tmp_path / name).write_bytes(content(source.read_bytes()))
        assert phrase in refusal("run", tmp_path / name, "-p", "a")
        assert phrase in refusal("inspect", tmp_path / name)
    assert list((private_cache / "models").iterdir()) == []


# ---- kernels, inspect, verify


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="needs /proc/cpuinfo")
def test_the_set_for_zen_is_the_default_on_amd_alone():
    listing = run_json("kernels")
    runs = {"name": "avx512zen", "available": True} in listing["kernels"]
    amd = "AuthenticAMD" in Path("/proc/cpuinfo").read_text()
    assert (listing["default"] == "avx512zen") == (runs and amd)


def test_the_listed_kernels_run_or_are_refused(tiny):
    listing = run_json("kernels")
    assert {"name": listing["default"], "available": True} in listing["kernels"]
    for kernel in listing["kernels"]:
        command = ("run", tiny, "-p", "a", "-n", 1, "-t", 1, "--kernel", kernel["name"])
        if kernel["available"]:
            assert run_json(*command)["kernel"] == kernel["name"]
        else:
            assert kernel["name"] in refusal(*command)


def test_inspect_counts_what_the_source_holds(tiny):
    tensors = read_safetensors(PACKED / "model.safetensors")
    trits = {name: unpack(t) for name, t in tensors.items() if t.dtype == np.uint8}
    everything = np.concatenate([t.ravel() for t in trits.values()])
    report = run_json("inspect", tiny)
    assert report["config"] == json.loads((PACKED / "config.json").read_text())
    assert report["ternary_weights"] == everything.size
    assert report["zero_share"] == pytest.approx(np.mean(everything == 0))
    assert report["bytes_per_token_full_head"] == everything.size // 4 + 2048 * 256 * 2
    down = next(tensor for tensor in report["tensors"] if tensor["name"] == DOWN)
    assert down["shape"] == [256, 768]
    assert down["zero_share"] == pytest.approx(np.mean(trits[DOWN] == 0))
    assert f"{100 * report['zero_share']:.1f} % zeros" in run("inspect", tiny).stdout.decode()


def test_loose_tensors_can_be_inspected_and_verified():
    path = shared("fixtures/example-v1.trit")
    assert run_json("inspect", path)["tensors"][0]["zero_share"] == pytest.approx(1 / 3)
    assert run_json("verify", path)["ok"]


def test_verify_lists_what_passed(tiny):
    checks = ["header", "P1", "P2", "P3", "checksums", "model", "transposes", "screen"]
    assert run_json("verify", tiny, "-t", 1)["passed"] == checks
    assert run_json("verify", tiny, "-t", 1, "--exact")["passed"] == [*checks, "exact"]


def test_verify_names_the_damage(tiny, tmp_path):
    def both_signs(data, records):
        beat = records[DOWN]["start"] + (3 * 12 + 1) * 16
        data[beat] |= 4
        data[beat + 8] |= 4

    def flip(data, records):
        data[records["model.embed_tokens.weight"]["start"] + 1000] ^= 1

    message = refusal("verify", damaged(tiny, tmp_path, both_signs))
    assert re.search(rf"{DOWN}.*row 3, column 66", message)
    message = refusal("verify", damaged(tiny, tmp_path, flip))
    assert "model.embed_tokens.weight" in message
    assert "checksum" in message


# ---- tokenize, logits, perplexity


def test_tokenize_takes_a_model_or_a_tokenizer(tiny):
    for source in (tiny, PACKED / "tokenizer.json"):
        assert run_json("tokenize", source, "-p", EXPECTED["text"])["ids"] == EXPECTED["text_ids"]
    assert run("tokenize", tiny, "-p", "ROMEO:\nWhat", "--no-bos").stdout == b"864 267 474\n"


def test_tokenize_keeps_every_byte(tiny):
    content = b"\xff\xfe" + bytes(range(256))
    ids = run("tokenize", tiny, input=content).stdout.decode()
    assert run("tokenize", tiny, "--ids", ids).stdout == content


def test_logits_never_replace_the_model_or_leave_a_part(tiny, tmp_path):
    assert "the model itself" in refusal("logits", tiny, "-p", "a", "-o", tiny)
    assert "512" in refusal("logits", tiny, "--ids", "5 " * 513, "-o", tmp_path / "out.npy")
    assert list(tmp_path.iterdir()) == []


def test_logits_never_replace_a_source_or_the_prompt(tmp_path):
    source, prompt = tmp_path / "m.gguf", tmp_path / "prompt.txt"
    source.write_bytes((DATA / "tiny/i2_s.gguf").read_bytes())
    prompt.write_text("a")
    assert "the model itself" in refusal("logits", source, "-f", prompt, "-o", source)
    assert "the prompt itself" in refusal("logits", source, "-f", prompt, "-o", prompt)


def test_a_dash_is_not_taken_for_the_name_of_an_output(tiny, tmp_path):
    for command in (("logits", tiny, "-p", "a"), ("convert", tiny), ("synth", "--shape", "small")):
        assert "standard output" in refusal(*command, "-o", "-", status=2, cwd=tmp_path)


def test_the_long_names_of_llama_cpp_are_understood(tiny):
    flags = ("run", tiny, "--ids", "1 2 3", "--ignore-eos", "--batch-size", 2)
    assert len(run_json(*flags, "--n-predict", 4)["ids"]) == 4
    assert len(run_json(*flags, "--ctx-size=5")["ids"]) == 2


def test_perplexity_scores_each_token_once_in_windows_that_begin_with_bos(tiny, tmp_path):
    bos, *targets = EXPECTED["text_ids"][:41]
    losses = []
    for first in range(0, 40, 15):
        window = [bos, *targets[first : first + 15]]
        run("logits", tiny, "-t", 1, "--ids", str(window)[1:-1], "-o", tmp_path / "out.npy")
        logits = np.load(tmp_path / "out.npy").astype(float)[:-1]
        losses += list(np.log(np.exp(logits).sum(1)) - logits[range(len(logits)), window[1:]])
    ids = str([bos, *targets])[1:-1]
    result = run_json("perplexity", tiny, "-t", 1, "-c", 16, "-b", 7, "--ids", ids)
    assert (result["tokens"], result["windows"]) == (40, 3)
    assert result["perplexity"] == pytest.approx(np.exp(np.mean(losses)), rel=1e-8)
    assert "too short" in refusal("perplexity", tiny, "-p", "")
