"""Model.batch: many requests in one call."""

import json
import math

import pytest
from support.program import DATA

QUESTIONS = ["Who goes there?", "What news?", "Speak!"]
OPTIONS = dict(max_tokens=8, seed=4, temperature=0.9, repeat_penalty=1.3, repeat_window=5)


def test_replies_are_those_of_chat_and_generate(model):
    options = OPTIONS | dict(logit_bias={198: -math.inf, 11: 2}, stop=["the"], draft=0)
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Well?"}]
    body = {"custom_id": "own", "prompt": "ROMEO:", "seed": 9}
    replies = model.batch(iter([*QUESTIONS, turns, body]), **options)
    assert replies[:4] == [model.chat(messages, **options) for messages in [*QUESTIONS, turns]]
    assert replies[4] == model.generate("ROMEO:", **options | dict(seed=9))
    assert [reply.custom_id for reply in replies] == ["0", "1", "2", "3", "own"]
    assert replies[0].body["object"] == "chat.completion"
    assert model.batch([]) == []


def test_the_models_own_settings_apply(tritium, tiny, tmp_path):
    (tmp_path / "t.jinja").write_text("{{ messages[0].content }}\nJULIET:")
    settings = dict(template=tmp_path / "t.jinja", kv="q8", numerics="reference", context_length=16)
    with tritium.Model(tiny, threads=1, **settings) as model:
        (reply,) = model.batch(["Hi"], seed=1, top_logprobs=1, ignore_eos=True)
        alone = model.chat("Hi", seed=1, logprobs=True, ignore_eos=True)
    scores = [token["logprob"] for token in reply.body["choices"][0]["logprobs"]["content"]]
    assert reply == alone and scores == pytest.approx(alone.logprobs, abs=1e-6)


def test_a_bad_request_has_its_error_in_its_place(tritium, model):
    bad = ["word " * 600, [{"role": "user"}], {"prompt": {1}}, {"prompt": "a", "top_p": 5}, None]
    first, *errors, last = model.batch(["Hi", *bad, "Hi"], **OPTIONS)
    assert first == last == model.chat("Hi", **OPTIONS)
    assert list(map(type, errors)) == [tritium.ContextFullError] + [tritium.ArgumentError] * 4
    assert "top_p" in str(errors[3])


def test_a_call_goes_on_from_its_output(tritium, model, tmp_path):
    output = tmp_path / "out.jsonl"
    first = model.batch(QUESTIONS[:2], output=output, max_tokens=8)  # with fresh seeds
    more = model.batch(QUESTIONS, output=output, max_tokens=8)
    assert [reply.body for reply in more[:2]] == [reply.body for reply in first]
    assert len(more) == 3
    with pytest.raises(tritium.FileError, match="answers another request"):
        model.batch(QUESTIONS, output=output, max_tokens=9)


def test_a_file_of_requests(tritium, model, tmp_path):
    body = {"input": "Hi", "max_output_tokens": 16, "temperature": 0}
    line = {"custom_id": "a", "method": "POST", "url": "/v1/responses", "body": body}
    (tmp_path / "in.jsonl").write_text(f"{json.dumps(line)}\nnot JSON\n")
    reply, error = model.batch(tmp_path / "in.jsonl")
    assert reply == model.chat("Hi", max_tokens=16, temperature=0)
    assert "line 2" in str(error)
    with pytest.raises(tritium.ArgumentError, match="max_tokens"):
        model.batch(tmp_path / "in.jsonl", max_tokens=3)
    with pytest.raises(tritium.ArgumentError, match="from 1 to 256"):
        model.batch(tmp_path / "in.jsonl", parallel=0)


def test_tools(tritium):
    city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tools = [{"type": "function", "function": {"name": "weather", "parameters": city}}]
    ask = {"role": "user", "content": "Weather?"}
    with tritium.Model(DATA / "tools/caller.gguf", threads=1) as caller:
        (first,) = caller.batch([[ask]], tools=tools)
        ((id, name, arguments),) = first.tool_calls
        assert (name, arguments, first.finish_reason) == (
            "weather",
            '{"city":"Paris"}',
            "tool_calls",
        )
        result = {"role": "tool", "tool_call_id": id, "content": "Sunny"}
        assert caller.batch([[ask, first.message, result]], tools=tools) == ["It is sunny."]


def test_common_options_suit_each_kind_of_request(model):
    requests = [{"messages": "Hi", "max_completion_tokens": 2}, {"prompt": "Hi"}]
    chat, completion = model.batch(requests, max_tokens=3, top_logprobs=2, ignore_eos=True)
    assert chat.body["usage"]["completion_tokens"] == 2
    assert len(completion.body["choices"][0]["logprobs"]["top_logprobs"]) == 3


def test_a_response_has_its_calls_and_its_reasoning(tritium, thinker):
    def respond(path, **body):
        with tritium.Model(path, threads=1) as model:
            return model.batch([{"url": "/v1/responses", "body": {"input": "Hi", **body}}])[0]

    tool = {"type": "function", "name": "now"}
    called = respond(DATA / "tools/caller.gguf", tools=[tool], tool_choice=tool)
    assert ([call.name for call in called.tool_calls], called.finish_reason) == (
        ["now"],
        "tool_calls",
    )
    cut = respond(thinker, max_output_tokens=4, temperature=0)
    assert cut.reasoning and cut.finish_reason == "length"
