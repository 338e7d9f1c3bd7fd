"""Client libraries with their default settings, given only the base URL and a dummy key.

The model calls a tool once when it is offered some, and then answers. The grammar supplies the
function and its arguments.
"""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Literal

import pydantic
import pytest
from support.program import DATA, run
from support.server import Server, user

NAME, KEY = "local", "unused"
QUESTION = "What is the weather in York?"
ASK = [user(QUESTION)]

# Nothing may leave this machine: no tracing, telemetry or price lists.
os.environ |= {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
}


class Place(pydantic.BaseModel):
    """A town, and whether it is dry."""

    town: Literal["York", "Bath"]
    dry: bool


SCHEMA = Place.model_json_schema()
FUNCTION = {"name": "Place", "description": "Looks a place up.", "parameters": SCHEMA}
TOOL = {"type": "function", "function": FUNCTION}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    model = tmp_path_factory.mktemp("tools") / "tools.trit"
    run("convert", DATA / "tools", "-o", model)
    with Server(model, "--seed", 1) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        patch.setenv("OPENAI_API_KEY", KEY)
        yield server.url


@pytest.fixture
def weather():
    """A tool, which remembers its calls."""

    def get_weather(town: Literal["York", "Bath"]) -> str:
        """Gives the weather in a town."""
        get_weather.calls.append(town)
        return "Rain."

    get_weather.calls = []
    return get_weather


def result_of(call_id):
    return {"role": "tool", "tool_call_id": call_id, "content": "Rain."}


def test_openai_chat(url):
    import openai

    chat = openai.OpenAI(_strict_response_validation=True).chat.completions
    assert chat.create(model=NAME, messages=ASK).choices[0].message.content
    with chat.stream(
        model=NAME, messages=ASK, tools=[openai.pydantic_function_tool(Place)]
    ) as stream:
        streamed = stream.get_final_completion().choices[0].message
    assert isinstance(streamed.tool_calls[0].function.parsed_arguments, Place)

    first = chat.create(model=NAME, messages=ASK, tools=[TOOL]).choices[0]
    assert first.finish_reason == "tool_calls"
    (call,) = first.message.tool_calls
    Place.model_validate_json(call.function.arguments)
    second = chat.create(
        model=NAME, messages=[*ASK, first.message, result_of(call.id)], tools=[TOOL]
    )
    assert second.choices[0].message.content
    assert chat.parse(model=NAME, messages=ASK, response_format=Place).choices[0].message.parsed


def test_openai_responses(url):
    import openai

    responses = openai.OpenAI(_strict_response_validation=True).responses
    tools = [{"type": "function", "strict": False, **FUNCTION}]
    with responses.stream(model=NAME, input=QUESTION) as stream:
        assert (
            stream.get_final_response().output_text
            == responses.create(model=NAME, input=QUESTION).output_text
            != ""
        )
    with responses.stream(model=NAME, input=QUESTION, tools=tools) as stream:
        assert stream.get_final_response().output[-1].name == "Place"

    first = responses.create(model=NAME, input=QUESTION, tools=tools)
    call = first.output[-1]
    Place.model_validate_json(call.arguments)
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Rain."}
    assert responses.create(
        model=NAME, input=[*ASK, *first.output, result], tools=tools
    ).output_text
    assert isinstance(
        responses.parse(model=NAME, input=QUESTION, text_format=Place).output_parsed, Place
    )
    with pytest.raises(openai.BadRequestError, match="stores no responses"):
        responses.create(model=NAME, input=QUESTION, previous_response_id=first.id)


def test_langchain(url):
    from langchain_core.messages import HumanMessage, ToolMessage
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(base_url=f"{url}/v1")
    assert model.invoke(QUESTION).content
    helped = model.bind_tools([Place])
    first = helped.invoke(QUESTION)
    (call,) = first.tool_calls
    Place(**call["args"])
    assert helped.invoke(
        [HumanMessage(QUESTION), first, ToolMessage("Rain.", tool_call_id=call["id"])]
    ).content
    assert isinstance(model.with_structured_output(Place).invoke(QUESTION), Place)


def test_pydantic_ai(url, weather):
    from pydantic_ai import Agent

    assert Agent(f"openai:{NAME}", instructions="Be brief.").run_sync(QUESTION).output
    assert Agent(f"openai:{NAME}", tools=[weather]).run_sync(QUESTION).output
    assert len(weather.calls) == 1
    assert isinstance(Agent(f"openai:{NAME}", output_type=Place).run_sync(QUESTION).output, Place)


def test_openai_agents(url, weather):
    from agents import Agent, Runner, function_tool

    # One event loop, because the library keeps its connections between runs.
    with asyncio.Runner() as loop:

        def answer(**settings):
            agent = Agent(name="guide", instructions="Be brief.", **settings)
            return loop.run(Runner.run(agent, QUESTION)).final_output

        assert answer()
        assert answer(tools=[function_tool(weather)])
        assert len(weather.calls) == 1
        assert isinstance(answer(output_type=Place), Place)


def test_instructor(url):
    import instructor
    import openai

    chat = instructor.from_openai(openai.OpenAI()).chat.completions
    assert chat.create(model=NAME, messages=[*ASK], response_model=None).choices[0].message.content
    assert isinstance(chat.create(model=NAME, messages=[*ASK], response_model=Place), Place)


def test_litellm(url):
    import litellm

    def ask(messages, **settings):
        reply = litellm.completion(f"openai/{NAME}", messages, api_base=f"{url}/v1", **settings)
        return reply.choices[0].message

    assert ask(ASK).content
    first = ask(ASK, tools=[TOOL])
    (call,) = first.tool_calls
    assert ask([*ASK, first, result_of(call.id)], tools=[TOOL]).content
    Place.model_validate_json(ask(ASK, response_format=Place).content)


def test_llm(url, tmp_path):
    entry = {"model_id": NAME, "model_name": NAME, "api_base": f"{url}/v1"}
    entry |= {"supports_tools": True, "supports_schema": True}
    (tmp_path / "extra-openai-models.yaml").write_text(json.dumps([entry]))

    def llm(*flags):
        command = [Path(sys.executable).with_name("llm"), "-m", NAME, QUESTION, *flags]
        environment = os.environ | {"LLM_USER_PATH": str(tmp_path)}
        done = subprocess.run(command, env=environment, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    assert llm().stdout.strip()
    helped = llm(
        "--functions", "def weather(dry: bool) -> str:\n    return 'Rain.'", "--tools-debug"
    )
    assert "Rain." in helped.stderr
    assert helped.stdout.strip()
    Place.model_validate_json(llm("--schema", json.dumps(SCHEMA)).stdout)


def test_anthropic(url):
    import anthropic

    messages = anthropic.Anthropic(
        base_url=url, api_key=KEY, _strict_response_validation=True
    ).messages
    ask = {"model": NAME, "max_tokens": 500}
    tools = [{"name": "Place", "input_schema": SCHEMA}]
    reply = messages.create(messages=ASK, **ask)
    assert reply.content[0].text
    prompt_tokens = reply.usage.input_tokens + reply.usage.cache_read_input_tokens
    assert messages.count_tokens(model=NAME, messages=ASK).input_tokens == prompt_tokens

    with messages.stream(messages=ASK, tools=tools, **ask) as stream:
        first = stream.get_final_message()
    assert first.stop_reason == "tool_use"
    Place(**first.content[-1].input)
    result = {"type": "tool_result", "tool_use_id": first.content[-1].id, "content": "Rain."}
    history = [*ASK, {"role": "assistant", "content": first.content}, user([result])]
    assert messages.create(messages=history, tools=tools, **ask).stop_reason == "end_turn"
    assert isinstance(messages.parse(messages=ASK, output_format=Place, **ask).parsed_output, Place)


def test_ollama(url, weather):
    import ollama

    client = ollama.Client(host=url)
    (listed,) = client.list().models
    assert "tools" in client.show(listed.model).capabilities
    assert [model.model for model in client.ps().models] == [listed.model]
    text = "".join(part.message.content for part in client.chat(NAME, ASK, stream=True))
    assert text == client.generate(NAME, QUESTION).response != ""

    first = client.chat(NAME, ASK, tools=[weather]).message
    (call,) = first.tool_calls
    result = {
        "role": "tool",
        "tool_name": call.function.name,
        "content": weather(**call.function.arguments),
    }
    assert client.chat(NAME, [*ASK, first, result], tools=[weather]).message.content
    Place.model_validate_json(client.chat(NAME, ASK, format=SCHEMA).message.content)
