"""Tools, with a model whose template knows them and with one whose template does not."""

import json
from pathlib import Path

import pytest
from support.server import CHAT, user

CALLER = Path(__file__).parents[1] / "data/tools/caller.gguf"
ASK = user("What is the weather?")
TAGS = {"city": "Paris", "days": 3, "metric": True, "sky": "clear", "near": ["Paris"]}


def function(name, properties=None, **more):
    properties = properties or {}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "parameters": parameters, **more}}


def naming(name):
    return {"type": "function", "function": {"name": name}}


def allowing(mode, *names):
    tools = [naming(name) for name in names]
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": tools}}


FORECAST = function(
    "forecast",
    {
        "city": {"type": "string"},
        "days": {"type": "integer"},
        "metric": {"type": "boolean"},
        "sky": {"enum": ["clear", "overcast"]},
        "near": {"type": "array", "items": {"type": "string"}},
    },
)
TOOLS = [function("time"), FORECAST]
SKY = {"type": "json_object", "schema": {"properties": {"sky": {}}, "required": ["sky"]}}


@pytest.fixture
def caller(serve):
    return serve(CALLER)


def reply(server, *messages, **fields):
    return server.chat(*messages, **{"tools": TOOLS, "max_tokens": 300} | fields)["choices"][0]


def calls_of(choice):
    functions = [call["function"] for call in choice["message"].get("tool_calls", [])]
    return [(f["name"], json.loads(f["arguments"])) for f in functions]


def result_of(call, content="Sunny"):
    return {"role": "tool", "tool_call_id": call["id"], "content": content}


def round_trip(choice):
    return [ASK, choice["message"], *map(result_of, choice["message"]["tool_calls"])]


@pytest.mark.parametrize("effort", [None, "none"])
@pytest.mark.parametrize("temperature", [0, 1])
def test_a_call_is_made_and_its_result_answered(caller, effort, temperature):
    fields = {"reasoning_effort": effort, "temperature": temperature}
    first = reply(caller, ASK, **fields)
    assert (first["finish_reason"], first["message"]["content"]) == ("tool_calls", None)
    assert calls_of(first) == [("forecast", TAGS)]
    second = reply(caller, *round_trip(first), **fields)
    assert (second["finish_reason"], second["message"]["content"]) == ("stop", "It is sunny.")


@pytest.mark.parametrize(
    ("choice", "calls"),
    [
        ("none", []),
        ("required", [("forecast", TAGS)]),
        (naming("time"), [("time", {})]),
        (allowing("auto", "time"), [("time", {})]),
        (allowing("auto"), []),
    ],
)
def test_the_choice_limits_the_calls(caller, choice, calls):
    assert calls_of(reply(caller, ASK, tool_choice=choice)) == calls


@pytest.mark.parametrize("choice", ["required", allowing("required", "forecast")])
def test_a_call_can_be_forced_on_a_model_that_would_answer(caller, choice):
    messages = round_trip(reply(caller, ASK))
    assert calls_of(reply(caller, *messages, tool_choice=choice)) == [("forecast", TAGS)]


def test_parallel_calls_are_streamed_by_index_unless_they_are_turned_off(caller):
    fields = {"tools": [FORECAST], "max_tokens": 400, "ignore_eos": True}
    whole = reply(caller, ASK, **fields)
    calls = whole["message"]["tool_calls"]
    assert whole["finish_reason"] == "length" and len({c["id"] for c in calls}) > 2
    streamed = {}
    for chunk in caller.stream(CHAT, messages=[ASK], **fields):
        for delta in chunk["choices"][0]["delta"].get("tool_calls", []):
            streamed.setdefault(delta["index"], []).append(delta["function"]["arguments"])
    assert ["".join(s) for s in streamed.values()] == [c["function"]["arguments"] for c in calls]
    assert len(streamed[1]) > 5 and json.loads("".join(streamed[1])) == TAGS

    single = reply(caller, ASK, parallel_tool_calls=False, **fields)
    assert (single["finish_reason"], calls_of(single)) == ("tool_calls", [("forecast", TAGS)])


def test_a_schema_binds_the_answer_that_has_no_call(caller):
    first = reply(caller, ASK, response_format=SKY)
    assert calls_of(first) == [("forecast", TAGS)]
    second = reply(caller, *round_trip(first), response_format=SKY)
    assert json.loads(second["message"]["content"]) == {"sky": "Paris"}


def test_stop_strings_bind_words_but_not_calls(caller):
    first = reply(caller, ASK, stop=["Paris", " sunny"])
    assert calls_of(first) == [("forecast", TAGS)]
    assert reply(caller, *round_trip(first), stop=" sunny")["message"]["content"] == "It is"


def test_a_call_that_was_cut_short_can_be_sent_back(caller):
    first = reply(caller, ASK, max_tokens=60)
    assert first["finish_reason"] == "length"
    assert first["message"]["tool_calls"][0]["function"]["arguments"].startswith('{"city"')
    assert reply(caller, *round_trip(first))["message"]["content"] == "It is sunny."


def test_what_cannot_be_enforced_is_named_unless_the_function_is_strict(caller):
    properties = {"list": {"type": "array", "contains": {"const": 1}}}
    response = caller.post(CHAT, messages=[ASK], tools=[function("f", properties)])
    assert response.headers["Tritium-Unenforced"] == "contains"
    tools = [function("f", properties, strict=True)]
    error = caller.post(CHAT, messages=[ASK], tools=tools).error()
    assert error["param"] == "tools" and "parameters of f" in error["message"]


def test_a_template_without_tools_gets_words_or_a_call_in_our_form(serve):
    server = serve(CALLER, "--template", "chatml")
    opening = {"role": "assistant", "content": "Let me see\n\n"}  # its cue to call, if it can
    first = reply(server, ASK, opening, continue_final_message=True)
    assert calls_of(first) == [("forecast", TAGS)]


def test_a_model_that_knows_no_tools_may_answer_in_words(serve, roomy):
    choice = reply(serve(roomy), ASK, max_tokens=8)
    assert choice["message"]["content"] and "tool_calls" not in choice["message"]


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"tool_choice": allowing("auto", "other")}, "tool_choice"),
        ({"tool_choice": allowing("any", "time")}, "tool_choice"),
        ({"tool_choice": allowing("required")}, "tool_choice"),
        ({"parallel_tool_calls": "no"}, "parallel_tool_calls"),
        ({"tools": [{"type": "web_search"}]}, "tools"),
        ({"tools": [function("f", {"a": {"type": "text"}})]}, "tools"),
        ({"messages": [ASK, result_of({"id": "unknown"})]}, "messages"),
    ],
)
def test_refusals(caller, fields, param):
    assert (
        caller.post(CHAT, **{"messages": [ASK], "tools": TOOLS} | fields).error()["param"] == param
    )


def test_at_the_token_limit_ollama_gets_a_whole_call_but_no_part_of_one(caller):
    def ask(limit):
        options = {"num_predict": limit, "temperature": 0}
        fields = {"messages": [ASK], "tools": TOOLS, "stream": False, "options": options}
        return caller.post("/api/chat", **fields).json()

    full = ask(300)
    whole, part = ask(full["eval_count"] - 1), ask(full["eval_count"] // 2)
    assert whole["done_reason"] == part["done_reason"] == "length"
    assert [call["function"] for call in whole["message"]["tool_calls"]] == [
        call["function"] for call in full["message"]["tool_calls"]
    ]
    assert "tool_calls" not in part["message"]
