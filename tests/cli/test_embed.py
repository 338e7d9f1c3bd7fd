"""`tritium embed`, and the conversion of embedding models."""

import json

import numpy as np
import pytest
from support.embedder import EXPECTED, FOLDER, IDS, LINES, TEXTS, as_gguf, copy_with, embed_lines
from support.program import refusal, run, run_json
from support.safetensors_file import read_raw, write_raw

# Of the distance between unit vectors. One flipped int8 code in so narrow a model counts for much.
LIMIT = 0.03


def distances(model, *flags):
    rows = [run_json("embed", model, "-t", 1, "-p", text, *flags) for text in TEXTS]
    assert [row["tokens"] for row in rows] == [len(ids) for ids in IDS]
    return np.linalg.norm([row["embeddings"][0] for row in rows] - EXPECTED, axis=1)


def test_vectors_are_those_of_transformers(embedder):
    assert distances(embedder).max() < LIMIT
    closest = distances(embedder, "--numerics", "reference", "--kv", "f32")
    assert closest.max() < LIMIT and np.median(closest) < 1e-6


def test_the_limit_tells_texts_apart():
    apart = np.linalg.norm(EXPECTED[:, None] - EXPECTED, axis=2)
    assert apart[np.triu_indices(len(TEXTS), 1)].min() > 10 * LIMIT


def test_the_limit_catches_two_norms_that_changed_places(tmp_path):
    weights = copy_with(tmp_path / "faulty") / "model.safetensors"
    metadata, tensors = read_raw(weights)
    gate, up = (f"layers.1.mlp.{name}_proj.norm.weight" for name in ["gate", "up"])
    write_raw(weights, metadata, tensors | {gate: tensors[up], up: tensors[gate]})
    assert distances(weights.parent).min() > LIMIT


def test_the_oracle_agrees(embedder):
    run("verify", embedder, "--exact", "-t", 1)


@pytest.mark.parametrize("flags", [["-b", 1], ["-b", 7], ["-t", 3], ["--kernel", "scalar"]])
def test_a_vector_is_the_same_bits_in_any_batch(embedder, flags):
    alone = np.vstack([embed_lines(embedder, [line], "-t", 1) for line in LINES])
    order = np.random.default_rng(0).integers(len(LINES), size=40)
    together = embed_lines(embedder, [LINES[i] for i in order], "-t", 1, *flags)
    assert together.tobytes() == alone[order].tobytes()


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_lines_as_editors_save_them(embedder, tmp_path, end):
    file = tmp_path / "lines.txt"
    file.write_bytes(f"\ufeffone{end}{end}two".encode())
    printed = run("embed", embedder, "-f", file).stdout.decode().splitlines()
    vectors = np.loadtxt(printed, np.float32)
    assert np.array_equal(vectors, embed_lines(embedder, ["one", "", "two"]))
    assert run_json("embed", embedder) == {"dimensions": 64, "tokens": 0, "embeddings": []}


def test_a_special_name_stays_text(embedder):
    assert run_json("embed", embedder, "-p", "<|endoftext|>")["tokens"] > 3


def test_dimensions_are_normalised_again(embedder):
    first = embed_lines(embedder, LINES)[:, :8]
    unit = first / np.linalg.norm(first, axis=1, keepdims=True)
    assert np.allclose(embed_lines(embedder, LINES, "--dimensions", 8), unit, rtol=0, atol=1e-6)
    assert "have only 64" in refusal("embed", embedder, "--dimensions", 65)


def test_a_long_line_is_named_or_truncated(embedder):
    text = b"~~~\n~~~~\n"  # a token each, and one to end the text
    result = run("embed", embedder, "-c", 4, input=text, status=1)
    assert b"line 2: 5 tokens do not fit a context of 4" in result.stderr and not result.stdout
    result = run("embed", embedder, "-c", 4, "--truncate", input=text)
    whole, cut = result.stdout.splitlines()
    assert whole == cut and b"Line 2 was truncated" in result.stderr


@pytest.mark.parametrize("command", [["run", "-p", "a"], ["chat"], ["perplexity", "-p", "a b"]])
def test_an_embedding_model_predicts_no_text(embedder, command):
    assert "is an embedding model" in refusal(command[0], embedder, *command[1:])


def test_a_generating_model_does_not_embed(tiny):
    assert "use an embedding model" in refusal("embed", tiny, "-p", "a")


def test_a_folder_converts_in_silence_and_without_a_screen(tmp_path):
    output = tmp_path / "out.trit"
    assert b"eos" not in run("convert", FOLDER, "-o", output).stderr.lower()
    assert b"screen." not in output.read_bytes()
    assert b"no head" in run("inspect", output).stdout


def test_other_spellings_of_the_folder(embedder, tmp_path):
    folder = copy_with(
        tmp_path / "other", architectures=["Qwen3ForCausalLM"], tie_word_embeddings=False
    )
    metadata, tensors = read_raw(folder / "model.safetensors")
    write_raw(folder / "model.safetensors", metadata, {f"model.{n}": t for n, t in tensors.items()})
    (folder / "modules.json").unlink()
    (folder / "1_Pooling/config.json").unlink()
    assert np.array_equal(embed_lines(folder, LINES), embed_lines(embedder, LINES))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("1_Pooling/config.json", {"pooling_mode_mean_tokens": True}, "mean_tokens"),
        ("1_Pooling/config.json", {"pooling_mode": "cls"}, "cls"),
        ("modules.json", [{"type": "sentence_transformers.models.Dense"}], "Dense"),
    ],
)
def test_other_steps_after_the_model_are_refused(hub, tmp_path, file, content, cause):
    files = {p.relative_to(FOLDER).as_posix(): p.read_bytes() for p in FOLDER.rglob("*.*")}
    hub.publish("lab/embedder", files | {file: json.dumps(content).encode()})
    assert cause in refusal("pull", "lab/embedder")


def test_the_end_token_needs_a_tokenizer(tmp_path):
    folder = copy_with(tmp_path / "bare")
    (folder / "tokenizer.json").unlink()
    assert "<|endoftext|>" in refusal("convert", folder, "-o", tmp_path / "out.trit")


def test_a_repository_with_only_the_gguf(hub, tmp_path):
    file = tmp_path / "bitnet-embeddings-0.6b-bf16-i2_s.gguf"
    as_gguf().write(file)
    hub.publish("lab/embedder", {file.name: file.read_bytes()})
    assert distances("lab/embedder").max() < LIMIT


def test_the_pooling_of_a_gguf(tmp_path):
    gguf, file, output = as_gguf(), tmp_path / "model.gguf", tmp_path / "out.trit"
    gguf.keys["qwen3.pooling_type"] = 1
    gguf.write(file)
    assert b"using the last token" in run("convert", file, "-o", output).stderr
    assert distances(output).max() < LIMIT
    gguf.keys["qwen3.pooling_type"] = 2
    gguf.write(file)
    assert "pooling_type is 2" in refusal("convert", file, "-o", tmp_path / "refused.trit")
