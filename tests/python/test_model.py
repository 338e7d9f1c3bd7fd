"""The package gives what the command gives, and raises where the command fails."""

import json
import pickle

import numpy as np
import pytest
from support.program import DATA, run, run_json

PROMPT = "ROMEO:\nWhat"
GREEDY = dict(temperature=0, max_tokens=16)
FOLDER = DATA / "tiny/packed"


def test_generate_matches_the_command(model, tiny):
    flags = "-n 24 --temp 0.8 --top-k 30 --top-p 0.9 --min-p 0.01 --repeat-penalty 1.2 --seed 5"
    expected = run_json("run", tiny, "-p", PROMPT, "-t", 1, *flags.split())
    options = dict(temperature=0.8, top_k=30, top_p=0.9, min_p=0.01, repeat_penalty=1.2, seed=5)
    reply = model.generate(PROMPT, max_tokens=24, **options)
    assert (reply, reply.tokens) == (expected["text"], expected["ids"])
    assert (reply.finish_reason, reply.prompt_tokens) == ("length", len(expected["prompt_ids"]))
    assert model.generate(expected["prompt_ids"], max_tokens=24, **options) == reply
    assert pickle.loads(pickle.dumps(reply)).tokens == reply.tokens


def test_a_fresh_seed_is_reported(model):
    first, second = (model.generate(PROMPT, max_tokens=8) for _ in range(2))
    assert first.seed != second.seed
    assert model.generate(PROMPT, max_tokens=8, seed=first.seed) == first


def test_streams_add_up_and_may_be_interleaved_or_dropped(model):
    prompts = PROMPT, "First Citizen:"
    pairs = list(zip(*(model.stream(prompt, **GREEDY) for prompt in prompts), strict=True))
    assert len(pairs) == 16
    next(model.stream(PROMPT))
    for prompt, parts in zip(prompts, zip(*pairs, strict=True), strict=True):
        assert "".join(parts) == model.generate(prompt, **GREEDY)


def test_chat_matches_the_command_and_keeps_its_context(model, tiny):
    expected = run_json("run", tiny, "--chat", "-p", "Hail", "-t", 1, "-n", 16, "--temp", 0)
    assert model.tokenize_chat("Hail") == expected["prompt_ids"]
    reply = model.chat("Hail", **GREEDY)
    assert reply == expected["text"] == "".join(model.stream_chat("Hail", **GREEDY))
    turns = zip(["user", "assistant", "user"], ["Hail", reply, "More"], strict=True)
    second = model.chat([{"role": role, "content": text} for role, text in turns], **GREEDY)
    assert second.cached_tokens >= reply.prompt_tokens - 1


def test_stops_and_biases(model):
    whole = model.generate(PROMPT, **GREEDY)
    cut = model.generate(PROMPT, stop=["never", " man"], **GREEDY)
    assert (cut, cut.finish_reason) == (whole[: whole.index(" man")], "stop")
    assert model.generate(PROMPT, stop=" man", **GREEDY) == cut
    assert model.generate(PROMPT, logit_bias={7: 100}, **GREEDY).tokens == [7] * 16


def test_a_lenient_schema_names_what_is_not_enforced(tritium, model):
    schema = {"items": {"type": "null"}, "maxItems": 2, "contains": {}}
    with pytest.raises(tritium.Error, match="`contains`"):
        model.generate(PROMPT, json_schema=schema)
    reply = model.generate(PROMPT, json_schema=schema, lenient_schema=True)
    assert reply.unenforced == ["contains"] and set(json.loads(reply)) <= {None}
    assert model.generate(PROMPT, json_schema={"const": 1}, lenient_schema=True).unenforced == []


def test_json_schema(model):
    reply = model.generate(PROMPT, json_schema={"enum": ["aye", "nay"]}, seed=1)
    assert json.loads(reply) in ("aye", "nay")


def test_tokenize(model):
    text = "naïve\0 <|eot_id|> 🙂"
    assert model.detokenize(model.tokenize(text)) == text
    assert model.tokenize(text) == [2043, *model.tokenize(text.encode(), bos=False)]
    assert 2047 not in model.tokenize(text) and 2047 in model.tokenize(text, special=True)
    assert model.detokenize([2047], special=True) == "<|eot_id|>"
    assert model.tokenize("", bos=False) == [] and model.detokenize([]) == ""


@pytest.mark.parametrize("kv", ["f16", "q8"])
def test_logits_are_the_commands_bits(tritium, tiny, tmp_path, kv):
    text = "To be, or not to be, that is the question"
    run("logits", tiny, "-p", text, "-t", 1, "--kv", kv, "-o", tmp_path / "logits.npy")
    logits = tritium.Model(tiny, threads=1, batch=5, kv=kv).logits(text)
    assert logits.dtype == np.float32
    assert np.array_equal(logits, np.load(tmp_path / "logits.npy"))


def test_logprobs(model):
    reply = model.generate(PROMPT, top_logprobs=3, **GREEDY)
    logits = model.logits(PROMPT)[-1].astype(np.float64)
    expected = logits - np.log(np.exp(logits).sum())
    assert list(reply.top_logprobs[0]) == list(np.argsort(-logits)[:3])
    assert reply.logprobs[0] == pytest.approx(expected.max(), abs=1e-5)
    assert model.generate(PROMPT, **GREEDY).logprobs is None


def test_a_folder_goes_through_the_commands_cache(tritium, model, private_cache):
    converted = tritium.Model(FOLDER, threads=1)
    assert private_cache in converted.path.parents
    assert converted.generate(PROMPT, **GREEDY) == model.generate(PROMPT, **GREEDY)


def test_convert(tritium, tiny, tmp_path):
    tritium.convert(FOLDER, tmp_path / "same.trit")
    assert (tmp_path / "same.trit").read_bytes() == tiny.read_bytes()
    tritium.convert(FOLDER, tmp_path / "bare.trit", screen=False)
    with pytest.raises(tritium.UnsupportedError, match="no screen"):
        tritium.Model(tmp_path / "bare.trit", head="screen")
    with pytest.raises(tritium.FileError, match="absent"):
        tritium.convert(tmp_path / "absent", tmp_path / "none.trit")


def test_bad_models(tritium, tiny, tmp_path):
    (tmp_path / "cut.trit").write_bytes(tiny.read_bytes()[:5000])
    for name in "cut.trit", "absent.trit":
        with pytest.raises(tritium.FileError, match=name):
            tritium.Model(tmp_path / name)
    with pytest.raises(tritium.Error, match="mmx"):
        tritium.Model(tiny, kernel="mmx")
    with pytest.raises(ValueError, match="threads"):
        tritium.Model(tiny, threads=-1)


@pytest.mark.parametrize(
    ("call", "error", "phrase"),
    [
        (lambda m: m.generate("a", temperature=-1), ValueError, "temperature"),
        (lambda m: m.generate("a", max_tokens=-1), ValueError, "max_tokens"),
        (lambda m: m.generate("a", temprature=1), TypeError, "temprature"),
        (lambda m: m.generate("a", stop="a\0b"), ValueError, "NUL"),
        (lambda m: m.generate([]), ValueError, "empty"),
        (lambda m: m.generate([2048]), ValueError, "2048"),
        (lambda m: m.logits([1 << 32]), ValueError, "token id"),
        (lambda m: m.detokenize([2048]), ValueError, "2048"),
        (lambda m: m.tokenize(None), TypeError, "str or bytes"),
        (lambda m: m.chat([{"role": "user"}]), ValueError, "content"),
    ],
)
def test_bad_arguments_leave_the_model_usable(model, call, error, phrase):
    with pytest.raises(error, match=phrase):
        call(model)
    assert len(model.generate(PROMPT, max_tokens=2).tokens) == 2


def test_a_prompt_longer_than_the_context(tritium, model):
    for call in model.generate, model.stream, model.logits:
        with pytest.raises(tritium.ContextFullError, match="513"):
            call([0] * 513)


def test_a_closed_model_raises_even_inside_a_stream(model):
    stream = model.stream(PROMPT, **GREEDY)
    next(stream)
    model.close()
    for call in lambda: list(stream), lambda: model.tokenize("a"), lambda: model.generate([1]):
        with pytest.raises(ValueError, match="closed"):
            call()


def test_falcon3s_undeclared_end_of_turn_stops_a_reply(tritium, tiny, model, tmp_path):
    original = (FOLDER / "tokenizer.json").read_text()
    (tmp_path / "tokenizer.json").write_text(original.replace("<|end_header_id|>", ">>UNUSED_1<<"))
    options = {"max_tokens": 3, "logit_bias": {2046: 100}}
    assert model.generate("Hi", **options).tokens == [2046] * 3
    with tritium.Model(tiny, threads=1, tokenizer=tmp_path / "tokenizer.json") as renamed:
        reply = renamed.generate("Hi", **options)
    assert (reply.tokens, reply.finish_reason) == ([2046], "stop")


def test_a_name_that_ends_in_gguf_gets_gguf(tritium, tiny, tmp_path):
    tritium.convert(tiny, tmp_path / "model.gguf", threads=1)
    assert (tmp_path / "model.gguf").read_bytes()[:4] == b"GGUF"
    tritium.convert(tiny, tmp_path / "model.gguf", format="trit", screen=False, threads=1)
    assert (tmp_path / "model.gguf").read_bytes()[:4] == b"TRIT"


def test_a_source_that_is_no_file_is_sought_on_the_hub(tritium, tmp_path):
    with pytest.raises(tritium.FileError, match="HF_HUB_OFFLINE"):
        tritium.convert("example/model", tmp_path / "model.trit")


def test_no_part_of_a_prompt_is_dropped_or_misread(tritium, model):
    message = {"role": "assistant", "content": "Ay"}
    assert model.tokenize_chat([message | {"tool_calls": None}]) == model.tokenize_chat([message])
    with pytest.raises(tritium.ArgumentError, match="tool_calls"):
        model.chat([message | {"tool_calls": [{"id": "call"}]}])
    with pytest.raises(TypeError, match="not bytearray"):
        model.generate(bytearray(b"Hi"))
    with pytest.raises(TypeError, match="a token id must be an int, not dict"):
        model.generate([message])
