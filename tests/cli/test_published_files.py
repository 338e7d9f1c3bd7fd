"""What the files of published checkpoints hold, and the stand-ins' do not."""

import hashlib
import importlib
import json

import pytest
from support.checkpoints import SHAPES, copy_model
from support.gguf_file import Gguf
from support.hub import folder_files
from support.interchange import convert, logits
from support.program import DATA, run, run_json, shared
from support.text_driver import TINY
from tokenizers import Tokenizer
from tokenizers import pre_tokenizers as stages

NO_LIMIT = int(1e30)  # as transformers writes it
GGUF = DATA / "tiny/i2_s.gguf"


@pytest.mark.parametrize(
    "name, key",
    [("tokenizer_config.json", "model_max_length"), ("generation_config.json", "max_length")],
)
def test_a_length_beyond_64_bits_changes_nothing(tmp_path, tiny, name, key):
    path = copy_model(TINY, tmp_path / "model") / name
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: NO_LIMIT}))
    convert(path.parent, tmp_path / "model.trit")
    assert (tmp_path / "model.trit").read_bytes() == tiny.read_bytes()


def test_2b4ts_own_json_files(tmp_path, monkeypatch):
    """Rebuilt to the byte. Only the config's sizes change, to fit small weights."""
    monkeypatch.syspath_prepend(DATA.parent / "reference")
    writer = importlib.import_module("random_2b4t")
    writer.write_config(tmp_path, writer.CONFIG)
    writer.common.write_json(tmp_path / "generation_config.json", writer.GENERATION)
    writer.write_tokenizer(tmp_path, shared("fixtures/llama3/tokenizer.json.gz"))
    hashes = {f.stem: hashlib.sha256(f.read_bytes()).hexdigest()[:16] for f in tmp_path.iterdir()}
    assert hashes == {
        "config": "2b43e80788972e6d",
        "generation_config": "af34a37cd006fd23",
        "special_tokens_map": "462d91939dbc3717",
        "tokenizer": "e134af98b985517b",
        "tokenizer_config": "d27b698683435b0b",
    }

    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    sizes |= {"num_attention_heads": 2, "num_key_value_heads": 1}
    writer.write_model(tmp_path, writer.CONFIG | sizes)
    convert(tmp_path, tmp_path / "model.trit", "--no-screen")
    reply = run_json("run", tmp_path / "model.trit", "--chat", "-p", "How are you?", "-n", 1)
    assert reply["prompt_ids"] == [128000, 1502, 25, 2650, 527, 499, 30, 128009, 72803, 25, 220]


def test_a_gguf_with_bos_before_each_special_name(tmp_path):
    """bitnet.cpp wrote Llama3-8B-1.58's so from November 2024 to July 2026."""
    file = Gguf.read(GGUF)
    names = file.keys["tokenizer.ggml.tokens"]
    names[-5:] = ["<|begin_of_text|>" + name for name in names[-5:]]
    notices = convert(file.write(tmp_path / "model.gguf"), tmp_path / "model.trit")
    assert "before the name of each added token" in notices
    assert "before the name" not in convert(GGUF, tmp_path / "expected.trit")
    assert (tmp_path / "model.trit").read_bytes() == (tmp_path / "expected.trit").read_bytes()


@pytest.mark.parametrize("activation", ["relu2", "silu"])
def test_a_gguf_whose_eos_is_the_end_of_a_turn_stops_at_the_end_of_a_text(tmp_path, activation):
    """Converters take their one stop token from tokenizer_config.json."""
    file = Gguf.read(GGUF)
    file.keys |= {"tokenizer.ggml.eos_token_id": 2047, "bitnet-b1.58.hidden_activation": activation}
    notices = convert(file.write(tmp_path / "model.gguf"), tmp_path / "model.trit")
    assert "<|end_of_text|> (2044)" in notices
    convert(tmp_path / "model.trit", tmp_path / "out.gguf")
    keys = Gguf.read(tmp_path / "out.gguf").keys
    assert [keys[f"tokenizer.ggml.{name}_token_id"] for name in ("eos", "eot")] == [2047, 2044]


def test_bonsai_also_stops_at_the_end_of_a_text(tmp_path):
    convert(DATA / "bonsai/qwen35/unrotated/Q2_0.gguf", tmp_path / "model.trit")
    convert(tmp_path / "model.trit", tmp_path / "out.gguf")
    keys = Gguf.read(tmp_path / "out.gguf").keys
    stops = [keys[f"tokenizer.ggml.{name}_token_id"] for name in ("eos", "eot")]
    assert [keys["tokenizer.ggml.tokens"][i] for i in stops] == ["<|im_end|>", "<|endoftext|>"]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_repeated_key_in_a_config_has_its_last_value(tmp_path, hub, mark):
    """Llama3-8B-1.58's has quantization_config twice."""
    path = copy_model(SHAPES / "llama3", tmp_path / "model") / "config.json"
    first = '{"quantization_config": {"quant_method": "bitnet", "linear_class": "autobitlinear"},'
    path.write_text(mark + path.read_text().replace("{", first, 1))
    assert "repeats a key" in convert(path.parent, tmp_path / "model.trit")
    assert "repeats a key" not in convert(SHAPES / "llama3", tmp_path / "expected.trit")
    run("inspect", tmp_path / "model.trit")
    assert (logits(tmp_path / "model.trit", tmp_path) == logits(SHAPES / "llama3", tmp_path)).all()
    hub.publish("owner/model", folder_files(path.parent))
    run("pull", "owner/model")


def test_falcon3s_stages_are_written_to_gguf_and_read_back(tmp_path):
    """The vocabulary was trained with other stages, so a wrong cut changes the ids."""
    path = copy_model(TINY, tmp_path / "model") / "tokenizer.json"
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.model.ignore_merges = False
    tokenizer.pre_tokenizer = stages.Sequence(
        [
            stages.Punctuation("contiguous"),
            stages.ByteLevel(add_prefix_space=False),
            stages.Digits(individual_digits=True),
        ]
    )
    tokenizer.save(str(path))
    convert(path.parent, tmp_path / "model.gguf")
    assert Gguf.read(tmp_path / "model.gguf").keys["tokenizer.ggml.pre"] == "falcon3"
    convert(tmp_path / "model.gguf", tmp_path / "model.trit")
    text = "KING:\nI'll go, 'tis 1234.\n\n    (für)"
    ids = run("tokenize", tmp_path / "model.trit", "-p", text).stdout.split()
    assert list(map(int, ids)) == tokenizer.encode(text).ids
