"""/v1/completions and the tokenizer's routes, held to what the command line gives."""

import numpy as np
import pytest
from support.program import run, run_json
from support.server import BOS, COMPLETIONS, CONTEXT, END_OF_TURN, streamed_text

PROMPT = "ROMEO:\nWhat"


@pytest.mark.parametrize(
    ("fields", "flags"),
    [
        ({"temperature": 0}, "--temp 0"),
        ({"temperature": 0.9}, "--temp 0.9"),
        ({"temperature": 1, "top_k": 3}, "--top-k 3"),
        ({"temperature": 1, "top_k": -1, "top_p": 0.6}, "--top-k 0 --top-p 0.6"),
        ({"temperature": 1, "min_p": 0.3}, "--min-p 0.3"),
        ({"frequency_penalty": 0.4}, "--temp 0 --frequency-penalty 0.4"),
        ({"presence_penalty": -1.5}, "--temp 0 --presence-penalty=-1.5"),
        ({"repeat_penalty": 1.5}, "--temp 0 --repeat-penalty 1.5"),
    ],
)
def test_a_reply_equals_that_of_run(server, tiny, fields, flags):
    expected = run_json("run", tiny, "-p", PROMPT, "-n", 32, "-s", 5, "-t", 1, *flags.split())
    reply = server.complete(PROMPT, max_tokens=32, seed=5, **fields)
    assert reply["choices"] == [
        {"index": 0, "text": expected["text"], "logprobs": None, "finish_reason": "length"}
    ]
    assert reply["object"] == "text_completion"
    usage = reply["usage"]
    assert (usage["prompt_tokens"], usage["completion_tokens"], usage["total_tokens"]) == (
        4,
        32,
        36,
    )


@pytest.mark.parametrize(
    ("fields", "count"),
    [({}, 16), ({"max_tokens": 0}, 0), ({"max_tokens": 3}, 3), ({"max_completion_tokens": 5}, 5)],
)
def test_token_limits(server, fields, count):
    assert server.complete(PROMPT, **fields)["usage"]["completion_tokens"] == count


def test_a_reply_ends_with_the_context(server):
    reply = server.complete([5] * (CONTEXT - 2), max_tokens=100)
    assert reply["usage"]["completion_tokens"] == 2
    assert reply["choices"][0]["finish_reason"] == "length"


def test_a_drawn_seed_is_reported_and_repeats_the_reply(server):
    first, second = (server.complete(PROMPT, temperature=1) for _ in range(2))
    assert first["seed"] != second["seed"]
    assert server.complete(PROMPT, temperature=1, seed=first["seed"])["choices"] == first["choices"]


def test_each_choice_of_a_batch_is_what_it_would_be_alone(server):
    prompts = [PROMPT, [BOS, 676, 1198], "The king"]
    reply = server.complete(prompts, n=4, temperature=1, seed=10, max_tokens=6)
    alone = [
        server.text(prompt, temperature=1, seed=10 + i, max_tokens=6)
        for prompt in prompts
        for i in range(4)
    ]
    assert [(c["index"], c["text"]) for c in reply["choices"]] == list(enumerate(alone))
    assert len(set(alone)) > 6
    assert (reply["usage"]["prompt_tokens"], reply["usage"]["completion_tokens"]) == (10, 72)


def test_logit_bias_forces_and_bans(server):
    (word,) = server.tokenize(" king")
    assert server.text(PROMPT, max_tokens=3, logit_bias={word: 100}) == " king" * 3
    (usual,) = server.tokenize(server.text(PROMPT, max_tokens=1))
    assert server.tokenize(server.text(PROMPT, max_tokens=1, logit_bias={usual: -100})) != [usual]


def test_ignore_eos(server):
    fields = {"logit_bias": {END_OF_TURN: 100}, "max_tokens": 4}
    assert server.complete(PROMPT, **fields)["usage"]["completion_tokens"] == 1
    assert server.complete(PROMPT, ignore_eos=True, **fields)["usage"]["completion_tokens"] == 4


def test_scores_are_the_log_softmax_of_our_logits(server, tiny, tmp_path):
    choice = server.complete(PROMPT, echo=True, logprobs=3, max_tokens=8)["choices"][0]
    ids = [BOS, *server.tokenize(choice["text"])]
    run("logits", tiny, "--ids", " ".join(map(str, ids)), "-o", tmp_path / "logits.npy", "-t", 1)
    logits = np.load(tmp_path / "logits.npy").astype(float)[:-1]
    expected = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    scores = choice["logprobs"]
    assert scores["token_logprobs"][1:] == pytest.approx(expected[range(11), ids[1:]], abs=1e-5)
    for top, row, token in zip(scores["top_logprobs"][1:], expected, ids[1:], strict=True):
        listed = {*np.argsort(-row)[:3], token}
        assert sorted(top.values()) == pytest.approx(sorted(row[list(listed)]), abs=1e-5)


def test_offsets_count_characters_and_parts_of_characters_have_names(server):
    scores = server.complete("é to\U0001f600 be", echo=True, logprobs=0, max_tokens=0)
    scores = scores["choices"][0]["logprobs"]
    offsets = dict(zip(scores["tokens"], scores["text_offset"], strict=True))
    assert (offsets["bytes:\\xc3"], offsets[" to"], offsets[" be"]) == (0, 1, 5)


def test_without_echo_only_the_reply_is_scored(server):
    echoed = server.complete(PROMPT, echo=True, logprobs=2)["choices"][0]["logprobs"]
    plain = server.complete(PROMPT, logprobs=2)["choices"][0]["logprobs"]
    assert plain == {key: values[4:] for key, values in echoed.items()}


def test_a_stream_adds_up_to_the_whole_reply(server):
    fields = {"prompt": PROMPT, "n": 2, "temperature": 1, "seed": 3, "echo": True, "logprobs": 1}
    whole = server.complete(**fields)
    *chunks, last = server.stream(COMPLETIONS, stream_options={"include_usage": True}, **fields)
    for choice in whole["choices"]:
        assert streamed_text(chunks, choice["index"]) == choice["text"]
        parts = [c for chunk in chunks for c in chunk["choices"] if c["index"] == choice["index"]]
        assert [c["finish_reason"] for c in parts] == [None] * (len(parts) - 1) + ["length"]
        for key, values in choice["logprobs"].items():
            assert [v for c in parts if c["logprobs"] for v in c["logprobs"][key]] == values
    assert last["choices"] == []
    assert last["usage"]["total_tokens"] == whole["usage"]["total_tokens"]
    assert {chunk["id"] for chunk in chunks} == {last["id"]}


def test_special_tokens_in_a_prompt_are_text_unless_asked_for(server):
    def tokens(**fields):
        reply = server.complete("<|eot_id|>", max_tokens=0, echo=True, logprobs=0, **fields)
        return reply["choices"][0]["logprobs"]["tokens"]

    assert "".join(tokens()[1:]) == "<|eot_id|>"
    assert len(tokens()) > 4
    assert tokens(parse_special=True) == ["<|begin_of_text|>", "<|eot_id|>"]
    assert tokens(parse_special=True, add_special_tokens=False) == ["<|eot_id|>"]


def test_tokenize_and_detokenize(server, tiny):
    text = 'Việt "nam"\\\n\t\x00\U0001f600<|eot_id|>'
    expected = run_json("tokenize", tiny, "--special", input=text.encode())["ids"]
    assert server.post("/tokenize", prompt=text).json() == {
        "count": len(expected),
        "tokens": expected,
    }
    assert server.tokenize(text) == expected[1:]
    assert END_OF_TURN not in server.tokenize(text, parse_special=False)
    assert server.post("/detokenize", tokens=expected[1:]).json()["content"] == text
