"""Faults that users of other servers have reported. Response formats are in test_structured.py."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.program import DATA
from support.server import (
    CHAT,
    COMPLETIONS,
    CONTEXT,
    END_OF_TURN,
    ENDLESS_PROMPT,
    ENDLESS_REPLY,
    streamed_text,
    user,
)

PROMPT = "ROMEO:\nWhat"


def test_a_greedy_request_has_one_text_on_eight_slots_and_from_the_cache(serve, tiny):
    server = serve(tiny)

    def ask(_):
        return server.complete("The king hath sent " * 8, max_tokens=40, logprobs=1)

    alone = ask(0)
    with ThreadPoolExecutor(8) as pool:
        replies = [*pool.map(ask, range(8)), ask(0)]
    assert all(reply["choices"] == alone["choices"] for reply in replies)
    assert replies[-1]["usage"]["prompt_tokens_details"]["cached_tokens"] > 30


def test_a_chat_with_a_gguf_has_one_bos_and_ends(serve):
    server = serve(DATA / "tiny/i2_s.gguf")
    reply = server.chat(user("Hello"), logit_bias={END_OF_TURN: 100})
    choice = reply["choices"][0]
    assert (choice["finish_reason"], choice["message"]["content"]) == ("stop", "")
    turns = server.tokenize("User: Hello<|eot_id|>Assistant: ")
    assert reply["usage"]["prompt_tokens"] == 1 + len(turns)


@pytest.mark.parametrize(
    ("limit", "pieces"), [(4, ["\U0001f600"]), (3, ["\ufffd"])], ids=["whole", "cut by the limit"]
)
def test_a_character_split_between_tokens_is_streamed_as_valid_utf8(server, limit, pieces):
    # The penalty takes each byte out of the running once it is used, so they come in order.
    parts = server.tokenize("\U0001f600")
    assert len(parts) == 4
    bias = {token: 100 - 20 * i for i, token in enumerate(parts)}
    fields = {"logit_bias": bias, "repeat_penalty": 100, "max_tokens": limit}
    chunks = server.stream(COMPLETIONS, prompt=PROMPT, **fields)
    assert [c["choices"][0]["text"] for c in chunks if c["choices"][0]["text"]] == pieces
    assert server.text(PROMPT, **fields) == pieces[0]


def test_no_part_of_a_stop_string_that_spans_tokens_is_sent(server):
    tokens = server.complete(PROMPT, logprobs=0)["choices"][0]["logprobs"]["tokens"]
    text = "".join(tokens)
    start = len("".join(tokens[:4])) - 1  # inside one token, and into the second after it
    stop = text[start : len("".join(tokens[:5])) + 1]
    assert len(tokens[3]) > 1 and text.index(stop) == start

    chunks = server.stream(COMPLETIONS, prompt=PROMPT, stop=["never", stop])
    assert streamed_text(chunks) == server.text(PROMPT, stop=stop) == text[:start]
    assert chunks[-1]["choices"][0]["finish_reason"] == "stop"
    assert streamed_text(server.stream(COMPLETIONS, prompt=PROMPT, stop=text[-3:] + "\a")) == text


def test_a_prompt_longer_than_the_context_is_an_error_that_names_both_sizes(server):
    error = server.post(COMPLETIONS, prompt=[5] * 777, stream=True).error()
    assert "777" in error["message"] and str(CONTEXT) in error["message"]
    assert server.post(CHAT, messages=[user("a " * 777)]).error()["code"] == error["code"]
    assert error["code"] == "context_length_exceeded"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("work", [ENDLESS_PROMPT, ENDLESS_REPLY], ids=["prompt", "reply"])
def test_work_for_a_client_that_has_left_is_cancelled(serve, roomy, work, stream):
    server = serve(roomy, "--parallel", 1)
    with server.begin(work | {"stream": stream}):
        server.await_metrics(slots_busy=1)
        with server.begin(ENDLESS_REPLY | {"stream": stream}):
            server.await_metrics(requests_queued=1)
        server.await_metrics(requests_cancelled_total=1, requests_queued=0, slots_busy=1)
    server.await_metrics(requests_cancelled_total=2, slots_busy=0)
    assert server.text(PROMPT)


@pytest.mark.parametrize("limit", [0, 1])
def test_every_token_of_a_prompt_is_scored_even_when_it_is_cached(server, limit):
    prompts = [[5, 6, 7, 8], [9], [5, 6, 7, 8]]
    server.complete(prompts)
    choices = server.complete(prompts, echo=True, logprobs=1, max_tokens=limit)["choices"]
    for prompt, choice in zip(prompts, choices, strict=True):
        scores = choice["logprobs"]
        assert {len(values) for values in scores.values()} == {len(prompt) + limit}
        assert scores["token_logprobs"][0] is scores["top_logprobs"][0] is None
        assert all(logprob < 0 for logprob in scores["token_logprobs"][1:])


def test_system_messages_are_joined_only_for_a_template_that_needs_it(serve, server):
    def scored(model, *messages):
        reply = model.chat(*messages, max_tokens=2, logprobs=True)
        return reply["usage"]["prompt_tokens"], reply["choices"]

    first, second = (
        {"role": "system", "content": "Rhyme."},
        {"role": "developer", "content": "Sing."},
    )
    joined, ask = {"role": "system", "content": "Rhyme.\nSing."}, user("Speak.")
    bonsai = serve(DATA / "bonsai/qwen35/Q2_0.gguf")
    expected = scored(bonsai, joined, ask)
    assert scored(bonsai, first, second, ask) == scored(bonsai, first, ask, second) == expected
    assert scored(server, first, second, ask) != scored(server, joined, ask)
    assert "No user query" in bonsai.post(CHAT, messages=[first, second]).error()["message"]
