"""Response formats and forced tool calls. The tiny model has never seen JSON, so whatever fits a
schema here was forced to."""

import json

import pytest
from support.program import refusal
from support.server import CHAT, COMPLETIONS, streamed_text, user

ASK = user("Who goes there?")
PERSON = {
    "type": "object",
    "properties": {"house": {"$ref": "#/$defs/house"}, "armed": {"type": "boolean"}},
    "required": ["house", "armed"],
    "additionalProperties": False,
    "$defs": {"house": {"enum": ["York", 'Lan"caster}']}},
}
TOOLS = [
    {"type": "function", "function": {"name": "admit", "parameters": PERSON}},
    {"type": "function", "function": {"name": "admit_all", "description": "Opens the gate"}},
]
SAMPLED = {"temperature": 2, "top_k": 0, "seed": 1, "n": 6, "max_tokens": 1000}


def fitting(schema):
    return {"type": "json_schema", "json_schema": {"name": "s", "strict": True, "schema": schema}}


def naming(tool):
    return {"type": "function", "function": {"name": tool}}


def is_person(text):
    return json.loads(text) in [
        {"house": house, "armed": armed}
        for house in PERSON["$defs"]["house"]["enum"]
        for armed in (True, False)
    ]


def test_json_schema_is_enforced(server):
    choices = server.chat(ASK, response_format=fitting(PERSON), **SAMPLED)["choices"]
    assert all(c["finish_reason"] == "stop" and is_person(c["message"]["content"]) for c in choices)
    chunks = server.stream(CHAT, messages=[ASK], response_format=fitting(PERSON), **SAMPLED)
    assert streamed_text(chunks, 5) == choices[5]["message"]["content"]
    assert is_person(server.text("ROMEO:", response_format=fitting(PERSON), max_tokens=300))


def test_json_object_is_enforced(server):
    bias = {server.tokenize('"')[0]: 20, server.tokenize("}")[0]: 15}  # or it would run for pages
    fields = SAMPLED | {"response_format": {"type": "json_object"}, "logit_bias": bias}
    for choice in server.chat(ASK, **fields | {"temperature": 1})["choices"]:
        assert choice["finish_reason"] == "stop"
        assert isinstance(json.loads(choice["message"]["content"]), dict)


def test_blanks_cannot_run_on(server):
    bias = {server.tokenize(blank)[0]: 100 for blank in " \n\t"}
    choice = server.chat(ASK, response_format=fitting(PERSON), logit_bias=bias, max_tokens=400)
    assert is_person(choice["choices"][0]["message"]["content"])


def test_a_document_that_is_cut_off_says_so(server):
    for fields in (
        {"response_format": fitting(PERSON)},
        {"tools": TOOLS[:1], "tool_choice": "required"},
    ):
        assert server.chat(ASK, max_tokens=3, **fields)["choices"][0]["finish_reason"] == "length"


@pytest.mark.parametrize("stream", [False, True])
def test_a_schema_that_cannot_be_enforced_is_refused(server, stream):
    schema = {"type": "array", "uniqueItems": True}
    error = server.post(
        CHAT, messages=[ASK], response_format=fitting(schema), stream=stream
    ).error()
    assert error["param"] == "response_format"
    assert "uniqueItems" in error["message"]


def test_a_default_schema(serve, tiny):
    server = serve(tiny, "--json-schema", json.dumps(PERSON))
    assert is_person(server.text("ROMEO:", max_tokens=300))
    assert "{" not in server.text("ROMEO:", response_format={"type": "text"})
    assert "`type`" in refusal("serve", tiny, "--port", 0, "-j", '{"type": "bogus"}', timeout=60)


def test_a_named_tool_is_called(serve, roomy):
    server = serve(roomy)
    choices = server.chat(ASK, tools=TOOLS, tool_choice=naming("admit"), **SAMPLED)["choices"]
    calls = [call for choice in choices for call in choice["message"]["tool_calls"]]
    assert {(c["finish_reason"], c["message"]["content"]) for c in choices} == {
        ("tool_calls", None)
    }
    assert {(call["type"], call["function"]["name"]) for call in calls} == {("function", "admit")}
    assert all(is_person(call["function"]["arguments"]) for call in calls)
    assert len({call["id"] for call in calls}) == len(choices)


def test_required_chooses_among_the_tools_and_streams_the_same_call(serve, roomy):
    server = serve(roomy)
    fields = SAMPLED | {"tools": TOOLS, "tool_choice": "required"}
    chunks = server.stream(CHAT, messages=[ASK], **fields)
    names = set()
    for choice in server.chat(ASK, **fields)["choices"]:
        function = choice["message"]["tool_calls"][0]["function"]
        name, arguments = function["name"], function["arguments"]
        assert is_person(arguments) if name == "admit" else json.loads(arguments) == {}
        names.add(name)

        parts = [c for chunk in chunks for c in chunk["choices"] if c["index"] == choice["index"]]
        deltas = [call for c in parts for call in c["delta"].get("tool_calls", [])]
        assert [d["function"].get("name") for d in deltas] == [name] + [None] * (len(deltas) - 1)
        assert "".join(d["function"]["arguments"] for d in deltas) == arguments
        assert parts[-1]["finish_reason"] == "tool_calls"
    assert names == {"admit", "admit_all"}


def test_tools_that_may_not_be_called_change_nothing(server):
    assert (
        server.chat(ASK, tools=TOOLS, tool_choice="none")["choices"] == server.chat(ASK)["choices"]
    )


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"tools": TOOLS, "tool_choice": naming("other")}, "tool_choice"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"tools": TOOLS, "tool_choice": 1}, "tool_choice"),
        ({"tools": TOOLS * 2, "tool_choice": "required"}, "tools"),
        ({"tools": [naming('a"b')], "tool_choice": "required"}, "tools"),
        ({"response_format": {"type": "json_schema"}}, "response_format"),
        ({"response_format": {"type": "json_object", "schema": 3}}, "response_format"),
    ],
)
def test_refusals(server, fields, param):
    assert server.post(CHAT, messages=[ASK], **fields).error()["param"] == param


def test_a_tool_nested_as_deeply_as_json_may_be(server):
    tool = b'{"type":"function","function":{"name":"f","parameters":%s}}'
    body = b'{"messages":[{"role":"user","content":""}],"tool_choice":"required","tools":[%s]}'
    nested = b'{"items":' * 2040 + b"{}" + b"}" * 2040
    assert server.request("POST", CHAT, body % (tool % nested)).error()["message"]


def test_completions_have_no_tools(server):
    assert server.post(COMPLETIONS, prompt="a", tools=TOOLS).error()["param"] == "tools"
