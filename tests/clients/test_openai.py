"""The `openai` package, which here checks every response against its own types."""

import asyncio
from typing import Literal

import openai
import pydantic
import pytest
from support.embedder import LINES, embed_lines
from support.server import user

ASK = {"model": "tiny", "messages": [user("Who goes there?")], "seed": 1}


class Weapon(pydantic.BaseModel):
    kind: Literal["sword", "bow"]
    count: int = pydantic.Field(ge=1, le=9)


class Visitor(pydantic.BaseModel):
    """Someone at the gate."""

    house: Literal["York", "Lancaster"]
    friend: bool | None
    weapons: list[Weapon] = pydantic.Field(min_length=1, max_length=2)


def connect(server, key="unused", kind=openai.OpenAI):
    return kind(
        base_url=f"{server.url}/v1", api_key=key, max_retries=0, _strict_response_validation=True
    )


@pytest.fixture
def client(server):
    with connect(server) as connected:
        yield connected


def test_models(client):
    assert list(client.models.list()) == [client.models.retrieve("tiny")]


def test_a_chat_whole_and_streamed(client):
    fields = ASK | {"max_completion_tokens": 20, "n": 2, "logprobs": True, "top_logprobs": 2}
    whole = client.chat.completions.create(**fields)
    *chunks, last = client.chat.completions.create(
        **fields, stream=True, stream_options={"include_usage": True}
    )
    assert (last.choices, last.usage.completion_tokens) == ([], 40)
    for choice in whole.choices:
        parts = [c for chunk in chunks for c in chunk.choices if c.index == choice.index]
        assert "".join(c.delta.content or "" for c in parts) == choice.message.content
        scores = [entry for c in parts if c.logprobs for entry in c.logprobs.content]
        assert scores == choice.logprobs.content


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_completion_whole_and_streamed(server, client):
    fields = {"model": "tiny", "prompt": "ROMEO:", "temperature": 0}
    assert client.completions.create(**fields, logprobs=1).choices[0].text == server.text("ROMEO:")
    # Its types have no null for a running stream's finish_reason, which OpenAI itself sends.
    lenient = openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused")
    chunks = lenient.completions.create(**fields, stream=True)
    assert "".join(chunk.choices[0].text for chunk in chunks) == server.text("ROMEO:")


def test_parse(client):
    fields = ASK | {"response_format": Visitor, "n": 4, "temperature": 1.5}
    parsed = [choice.message.parsed for choice in client.chat.completions.parse(**fields).choices]
    assert all(isinstance(visitor, Visitor) for visitor in parsed)
    with client.chat.completions.stream(**fields) as stream:
        assert [c.message.parsed for c in stream.get_final_completion().choices] == parsed
    with pytest.raises(openai.LengthFinishReasonError):
        client.chat.completions.parse(**fields, max_tokens=4)


def test_a_tool_is_called_and_its_result_sent_back(serve, roomy):
    client = connect(serve(roomy))
    fields = ASK | {"tools": [openai.pydantic_function_tool(Visitor)], "tool_choice": "required"}
    message = client.chat.completions.parse(**fields).choices[0].message
    (call,) = message.tool_calls
    assert isinstance(call.function.parsed_arguments, Visitor)
    with client.chat.completions.stream(**fields) as stream:
        (streamed,) = stream.get_final_completion().choices[0].message.tool_calls
    assert streamed.function.parsed_arguments == call.function.parsed_arguments

    result = {"role": "tool", "tool_call_id": call.id, "content": "Admitted"}
    fields |= {"messages": [*ASK["messages"], message, result], "tool_choice": "none"}
    assert client.chat.completions.create(**fields, max_tokens=8).choices[0].message.content


def test_concurrent_requests_from_the_async_client(server, client):
    requests = [ASK | {"seed": seed, "max_tokens": 16} for seed in range(12)]

    async def ask_all():
        async with connect(server, kind=openai.AsyncOpenAI) as many:
            return await asyncio.gather(*(many.chat.completions.create(**r) for r in requests))

    alone = [client.chat.completions.create(**request).choices for request in requests]
    assert [reply.choices for reply in asyncio.run(ask_all())] == alone


def test_errors_become_its_exceptions(serve, tiny):
    server = serve(tiny, "--api-key", "sesame")
    with pytest.raises(openai.AuthenticationError):
        connect(server).models.list()
    with pytest.raises(openai.NotFoundError):
        connect(server, "sesame").models.retrieve("other")
    with pytest.raises(openai.BadRequestError) as caught:
        connect(server, "sesame").chat.completions.create(**ASK, temperature=3, stream=True)
    assert (caught.value.param, caught.value.type) == ("temperature", "invalid_request_error")


def test_embeddings(serve, embedder):
    """The package asks for base64, and decodes it."""
    with openai.OpenAI(base_url=f"{serve(embedder).url}/v1", api_key="none") as client:
        result = client.embeddings.create(model="any", input=LINES)
    assert [item.embedding for item in result.data] == embed_lines(embedder, LINES).tolist()
