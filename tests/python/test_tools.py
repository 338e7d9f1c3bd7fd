"""Tools through the binding: the prompts that they make, and the calls that come back."""

import json
import re

import jsonschema
import pytest
from support.program import DATA

ASK = {"role": "user", "content": "Weather?"}
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]


@pytest.fixture
def caller(tritium):
    with tritium.Model(DATA / "tools/caller.gguf", threads=1) as model:
        yield model


def history(*cities):
    """A call for each city, and their results in the opposite order."""
    functions = [{"name": "weather", "arguments": json.dumps({"city": city})} for city in cities]
    calls = [{"id": city, "function": f} for city, f in zip(cities, functions, strict=True)]
    results = [{"role": "tool", "tool_call_id": city, "content": f"Dry {city}"} for city in cities]
    return [ASK, {"role": "assistant", "content": None, "tool_calls": calls}, *results[::-1]]


def prompt(model, messages, **keywords):
    return model.detokenize(model.tokenize_chat(messages, tools=TOOLS, **keywords), special=True)


def test_a_round_trip(caller):
    first = caller.chat([ASK], tools=TOOLS)
    assert (first, first.finish_reason) == ("", "tool_calls")
    assert first.tool_calls == [("call_0", "weather", '{"city":"Paris"}')]
    result = {"role": "tool", "tool_call_id": "call_0", "content": "Sunny"}
    second = caller.chat([ASK, first.message, result], tools=TOOLS)
    assert (second, second.tool_calls, second.finish_reason) == ("It is sunny.", [], "stop")
    assert caller.chat([ASK], tools=TOOLS, tool_choice="none") == "It is sunny."


def test_arguments_are_streamed(caller):
    seen = []
    assert not list(caller.stream_chat([ASK], tools=TOOLS, on_tool_call=seen.append))
    assert seen[0].arguments == "{" and seen[-1].arguments == '{"city":"Paris"}'
    assert '{"city":"Paris' in [call.arguments for call in seen]


def test_a_template_that_knows_tools_writes_them_with_results_in_order(caller):
    text = prompt(caller, history("Rome", "Oslo"))
    assert f"<tools>\n{json.dumps(TOOLS[0])}\n</tools>" in text
    assert "<function=weather>\n<parameter=city>\nOslo\n</parameter>\n</function>" in text
    assert "Dry Rome\n</tool_response>\n<tool_response>\nDry Oslo" in text
    assert "<tools>" not in prompt(caller, [ASK], tool_choice="none")


def test_hundreds_of_results_are_put_in_order(caller):
    cities = [f"c{i}" for i in range(300)]
    text = prompt(caller, [*history(*cities), ASK, *history("Rome", "Oslo")])
    assert re.findall(r"Dry (\w+)", text) == [*cities, "Rome", "Oslo"]


def test_any_other_template_gets_them_in_plain_turns(model):
    call = '{"name": "weather", "arguments": {"city": "Rome"}}'
    result = "<|eot_id|>User: Result of weather: Dry Rome<|eot_id|>"
    free = prompt(model, history("Rome"))
    assert "System: Answer in words, or" in free and '{"name":"weather","parameters":' in free
    assert f"Assistant: <tool_call>\n{call}\n</tool_call>{result}" in free
    forced = prompt(model, history("Rome"), tool_choice="required")
    assert "System: Call a function by" in forced and f"Assistant: {call}{result}" in forced


def test_qwen3s_template_has_json_in_tags(tritium):
    with tritium.Model(DATA / "bonsai/qwen3/Q2_0.gguf", threads=1) as model:
        tools = [{"type": "function", "function": {"name": "now"}}]
        reply = model.chat([ASK], tools=tools, tool_choice=tools[0], max_tokens=80)
        written = '<tool_call>\n{"name": "now", "arguments": {}}\n</tool_call>'
        assert written in model.detokenize(reply.tokens)
        assert written in prompt(model, [ASK, reply.message])
        assert reply.tool_calls == [("call_0", "now", "{}")]


@pytest.mark.parametrize("name", ["qwen35", "qwen3"])
def test_a_random_model_makes_valid_calls_with_drafts_or_without(tritium, name):
    properties = {
        "n": {"type": "integer", "minimum": -5, "maximum": 500},
        "word": {"type": ["string", "null"], "maxLength": 6},
        "code": {"type": "string", "pattern": '^[a<"\\n]{2,4}$'},
        "list": {"type": "array", "items": {"enum": ["a", 1]}, "maxItems": 2},
    }
    schema = {"type": "object", "properties": properties, "required": ["word", "code"]}
    tool = {"type": "function", "function": {"name": "f", "parameters": schema}}
    options = dict(tools=[tool], tool_choice=tool, think_budget=0, max_tokens=300, temperature=1)
    with tritium.Model(DATA / "bonsai" / name / "Q2_0.gguf", threads=1) as model:
        for seed in range(4):
            reply = model.chat([ASK], seed=seed, **options)
            assert reply.finish_reason == "tool_calls"
            jsonschema.validate(json.loads(reply.tool_calls[0].arguments), schema)
            assert model.chat([ASK], seed=seed, draft=0, **options).tokens == reply.tokens


def test_refusals(tritium, caller):
    with pytest.raises(tritium.ArgumentError, match=r"`tools\[0\]` must be"):
        caller.chat([ASK], tools=[{"name": "f"}])
    with pytest.raises(tritium.ArgumentError, match="no tool to call"):
        caller.chat([ASK], tool_choice="required")
    tool = {"type": "function", "function": {"name": "f", "parameters": {"type": "string"}}}
    with pytest.raises(tritium.ArgumentError, match=r"parameters of f: .* an object"):
        caller.chat([ASK], tools=[tool])
