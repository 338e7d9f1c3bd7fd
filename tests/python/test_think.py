"""Chats with a model that reasons."""

import pytest
from support.program import run_json
from support.reasoning import NOT_THINKING, THINKING

OPTIONS = {"max_tokens": 40, "seed": 1, "ignore_eos": True}


@pytest.fixture
def thinking(tritium, thinker):
    with tritium.Model(thinker, threads=1) as model:
        yield model


@pytest.mark.parametrize("think", ["on", "off", "low"])
def test_a_chat_gives_what_the_command_does(thinking, thinker, think):
    flags = ["-p", "Speak.", "-n", 40, "--seed", 1, "--ignore-eos", "--think-budget", 6]
    expected = run_json("run", thinker, *flags, "--think", think)
    reply = thinking.chat("Speak.", think=think, think_budget=6, **OPTIONS)
    assert thinking.tokenize_chat("Speak.", think=think) == expected["prompt_ids"]
    assert (reply, reply.reasoning) == (expected["text"], expected["reasoning"])
    assert bool(reply.reasoning) == (think != "off")
    assert "".join(thinking.stream_chat("Speak.", think=think, think_budget=6, **OPTIONS)) == reply


def test_each_mode_has_its_sampling_and_an_option_wins(thinking):
    def tokens(**options):
        return thinking.chat("Speak.", **OPTIONS, **options).tokens

    assert tokens() == tokens(think=True, **THINKING) != tokens(**NOT_THINKING)
    assert tokens(think=False) == tokens(think=False, **NOT_THINKING)
    assert tokens(think=False) == tokens(chat_template_kwargs={"enable_thinking": False})
    assert tokens(think=False) != tokens(think=False, **THINKING)
    assert tokens() != tokens(presence_window=0)


def test_a_reply_may_end_while_thinking_but_a_completion_is_whole(thinking):
    reply = thinking.chat("Speak.", **OPTIONS)
    assert (reply, reply.still_thinking) == ("", True)
    whole = thinking.generate(thinking.tokenize_chat("Speak."), **OPTIONS)
    assert (whole.strip("\n"), whole.reasoning, whole.still_thinking) == (
        reply.reasoning,
        "",
        False,
    )


def test_a_reply_goes_back_into_the_chat(thinking):
    reply = thinking.chat("Speak.", think_budget=6, **OPTIONS)
    past = {"role": "assistant", "content": reply, "reasoning_content": reply.reasoning}
    assert f"<think>\n{reply.reasoning}\n</think>" in thinking.detokenize(
        thinking.tokenize_chat([past])
    )


def test_thinking_is_not_asked_in_vain(tritium, model):
    with pytest.raises(tritium.ArgumentError, match="enable_thinking"):
        model.chat("Speak.", think=True)
    with pytest.raises(tritium.UnsupportedError, match="does not reason"):
        model.chat("Speak.", think_budget=5)
    with pytest.raises(TypeError, match="think must be"):
        model.chat("Speak.", think=5)
    with pytest.raises(TypeError, match="no option 'think'"):
        model.generate("Speak.", think=True)
