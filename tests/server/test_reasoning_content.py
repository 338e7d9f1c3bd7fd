"""Chats with a model that reasons."""

import json

import pytest
from support.program import run_json
from support.reasoning import NOT_THINKING, THINKING
from support.server import CHAT, Server, streamed_text, user

SPEAK = user("Speak.")
OFF = {"chat_template_kwargs": {"enable_thinking": False}}


@pytest.fixture(scope="module")
def thinking(thinker):
    with Server(thinker, "--ignore-eos") as running:
        yield running


def message_of(reply):
    return reply["choices"][0]["message"]


def test_reasoning_is_a_field_of_its_own_streamed_or_not(thinking, thinker):
    flags = ["-p", "Speak.", "--think-budget", 6, "-n", 12, "--temp", 0, "--ignore-eos"]
    expected = run_json("run", thinker, *flags)
    reply = thinking.chat(SPEAK, think_budget=6)
    assert message_of(reply)["reasoning_content"] == expected["reasoning"] != ""
    assert message_of(reply)["content"] == expected["text"] != ""
    assert reply["usage"]["completion_tokens_details"] == {"reasoning_tokens": 6}

    chunks = thinking.stream(CHAT, messages=[SPEAK], think_budget=6, max_tokens=12)
    thoughts = [chunk["choices"][0]["delta"].get("reasoning_content", "") for chunk in chunks]
    assert "".join(thoughts) == expected["reasoning"]
    assert sum(map(bool, thoughts)) > 1
    assert streamed_text(chunks) == expected["text"]


def test_a_reply_that_ends_while_thinking_has_no_content(thinking):
    choice = thinking.chat(SPEAK)["choices"][0]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("", "length")
    assert choice["message"]["reasoning_content"]


def test_a_completion_is_not_split(thinking):
    assert thinking.text("Assistant: <think>\n")


def test_each_mode_has_its_sampling_and_a_field_wins(thinking):
    def said(**fields):
        return message_of(
            thinking.chat(SPEAK, seed=1, max_tokens=60, **{"temperature": None} | fields)
        )

    assert said() == said(**THINKING) != said(**NOT_THINKING)
    assert said(**OFF) == said(**OFF, **NOT_THINKING) != said(**OFF, **THINKING)
    assert said(**OFF) == said(reasoning_effort="none")
    assert "reasoning_content" not in said(**OFF)
    assert said() != said(presence_window=0)


def test_a_request_wins_over_the_servers_flags(serve, thinker, thinking):
    server = serve(thinker, "--ignore-eos", "--think", "off", "--think-budget", 3)
    assert message_of(server.chat(SPEAK)) == message_of(thinking.chat(SPEAK, **OFF))
    low = message_of(thinking.chat(SPEAK, reasoning_effort="low", think_budget=3))
    assert message_of(server.chat(SPEAK, chat_template_kwargs={"reasoning_effort": "low"})) == low
    reply = server.chat(SPEAK, chat_template_kwargs={"enable_thinking": True}, think_budget=5)
    assert reply["usage"]["completion_tokens_details"] == {"reasoning_tokens": 5}


def test_past_reasoning_reaches_the_template(serve, thinker):
    server = serve(thinker, "--ignore-eos", "--think-budget", 6)
    first = server.chat(SPEAK)
    past = message_of(first)
    with_it = server.chat(SPEAK, past, user("More."))["usage"]
    without = server.chat(SPEAK, past | {"reasoning_content": None}, user("More."))["usage"]
    assert with_it["prompt_tokens"] >= without["prompt_tokens"] + 6
    assert with_it["prompt_tokens_details"]["cached_tokens"] >= first["usage"]["prompt_tokens"]


def test_past_reasoning_may_have_vllms_name_and_no_content(thinking):
    def prompt_tokens(**past):
        reply = thinking.chat(SPEAK, {"role": "assistant"} | past, user("More."), max_tokens=0)
        return reply["usage"]["prompt_tokens"]

    expected = prompt_tokens(content="", reasoning_content="Let me see.")
    assert prompt_tokens(content="", reasoning="Let me see.") == expected
    assert prompt_tokens(content=None, reasoning="Let me see.") == expected
    assert prompt_tokens(content="") < expected


def test_a_forced_call_comes_after_the_reasoning(thinking):
    parameters = {
        "properties": {"a": {"const": 1}},
        "required": ["a"],
        "additionalProperties": False,
    }
    tools = [{"type": "function", "function": {"name": "f", "parameters": parameters}}]
    fields = {"tools": tools, "tool_choice": "required", "think_budget": 6, "max_tokens": 340}
    message = message_of(thinking.chat(SPEAK, **fields))
    assert message["reasoning_content"]
    assert json.loads(message["tool_calls"][0]["function"]["arguments"]) == {"a": 1}
    chunks = thinking.stream(CHAT, messages=[SPEAK], **fields)
    thoughts = (chunk["choices"][0]["delta"].get("reasoning_content", "") for chunk in chunks)
    assert "".join(thoughts) == message["reasoning_content"]


@pytest.mark.parametrize(
    ("field", "value", "phrase"),
    [
        ("chat_template_kwargs", {"enable_thinking": True}, "no enable_thinking"),
        ("chat_template_kwargs", {"enable_thinking": "false"}, "true or false"),
        ("reasoning_effort", "low", "no reasoning_effort"),
        ("reasoning_effort", 3, "must be a string"),
        ("think_budget", 5, "does not reason"),
    ],
)
def test_thinking_is_not_asked_in_vain(server, field, value, phrase):
    error = server.post(CHAT, messages=[SPEAK], **{field: value}).error()
    assert error["param"] == field
    assert phrase in error["message"]


def test_a_model_that_never_thinks_may_be_told_not_to(server):
    plain = server.chat(SPEAK)
    assert message_of(server.chat(SPEAK, reasoning_effort="none")) == message_of(plain)
    assert message_of(server.chat(SPEAK, **OFF)) == message_of(plain)
    assert "completion_tokens_details" not in plain["usage"]
