"""Pydantic classes as schemas and tools, and the shapes of message that the server takes."""

import os
import pickle
import subprocess
import sys
from types import MappingProxyType
from typing import Literal

import pydantic
import pytest
from support.program import DATA
from support.server import Server, user


class Score(pydantic.BaseModel):
    stars: int = pydantic.Field(ge=1, le=5)


class Verdict(pydantic.BaseModel):
    mood: Literal["glad", "sad"]
    score: Score


class weather(pydantic.BaseModel):
    """The weather in a city."""

    city: str


class Message(pydantic.BaseModel):
    """As OpenAI's client returns one."""

    role: str = "assistant"
    content: str | None = None
    refusal: str | None = None
    annotations: list[dict] = [{"type": "url_citation"}]
    tool_calls: list[dict] | None = None


def test_a_class_is_a_schema_and_the_reply_an_instance(model):
    reply = model.chat("Well?", json_schema=Verdict, seed=1)
    assert isinstance(reply.parsed, Verdict)
    as_dict = model.chat("Well?", json_schema=Verdict.model_json_schema(), seed=1)
    assert as_dict.parsed == reply.parsed.model_dump()
    own = {"messages": "Well?", "response_format": Score}
    common, other = model.batch(["Well?", own], json_schema=Verdict, seed=1)
    assert common.parsed == reply.parsed and isinstance(other.parsed, Score)
    with pytest.raises(pydantic.ValidationError):
        _ = model.chat("Well?", json_schema=Verdict, max_tokens=2).parsed


def test_a_requests_own_format_is_not_parsed_as_the_common_class(model):
    own = {"type": "json_schema", "json_schema": {"schema": {"const": 7}}}
    (reply,) = model.batch([{"messages": "Well?", "response_format": own}], json_schema=Verdict)
    assert reply.parsed == 7


def test_a_reply_to_any_mapping_can_be_pickled(model):
    reply = model.chat("Well?", json_schema=MappingProxyType({"const": 7}))
    assert pickle.loads(pickle.dumps(reply)).parsed == 7


def test_what_only_the_class_can_check_is_named(tritium, model):
    class Tags(pydantic.BaseModel):
        tags: set[str]

    assert model.chat("Well?", json_schema=Tags, max_tokens=1).unenforced == ["uniqueItems"]
    with pytest.raises(tritium.Error, match="uniqueItems"):
        model.chat("Well?", json_schema=Tags, lenient_schema=False)


def test_a_class_is_a_tool_or_its_parameters(tritium):
    spelled = {"type": "function", "function": {"name": "weather", "parameters": weather}}
    with tritium.Model(DATA / "tools/caller.gguf", threads=1) as caller:
        prompt = caller.detokenize(caller.tokenize_chat("Weather?", tools=[weather]))
        assert '"name": "weather", "description": "The weather in a city."' in prompt
        for tool in weather, spelled:
            for reply in (
                caller.chat("Weather?", tools=[tool]),
                *caller.batch(["Weather?"], tools=[tool]),
            ):
                assert weather.model_validate_json(reply.tool_calls[0].arguments).city == "Paris"


def test_the_package_does_not_import_pydantic(site):
    code = "import sys, tritium; assert 'pydantic' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": site}, check=True)


CALL = {"id": "1", "type": "function", "function": {"name": "f", "arguments": '{"a": 1}'}}
PARTS = [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}]
CONVERSATIONS = [
    [{"role": "developer", "content": PARTS}, user(PARTS) | {"name": "Ann"}],
    [user("A"), {"role": "system", "content": "B"}, user("C"), {"role": "system", "content": "D"}],
    [user("A"), Message(refusal="No."), user("B") | {"cache_control": {"type": "ephemeral"}}],
    [user("A"), {"role": "assistant", "reasoning": "Hm."}, user("B")],
    [user("A"), Message(tool_calls=[CALL]), {"role": "tool", "tool_call_id": "1", "content": None}],
    [user("A"), Message(tool_calls=[CALL]), {"role": "tool", "name": "f", "content": PARTS}],
]


@pytest.mark.parametrize("name", ["tiny/packed", "bonsai/qwen35/own-head/PTQ1_0.gguf"])
def test_messages_make_the_servers_prompt(tritium, name):
    with tritium.Model(DATA / name, threads=1) as model, Server(model.path) as server:
        for messages in CONVERSATIONS:
            sent = [m.model_dump() if isinstance(m, Message) else m for m in messages]
            served = server.post("/tokenize", messages=sent).json()
            assert model.tokenize_chat(messages) == served["tokens"]


def test_a_field_that_the_model_would_not_see_is_refused(tritium, model):
    with pytest.raises(tritium.ArgumentError, match="never reads `images`"):
        model.chat([user("A") | {"images": ["a.png"]}])
