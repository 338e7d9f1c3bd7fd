"""One client against the others. Everything is counted, and nothing is timed."""

import contextlib
import fcntl
import os
import signal
import socket
import termios
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.program import DATA, run
from support.server import (
    CHAT,
    COMPLETIONS,
    ENDLESS_REPLY,
    Response,
    encode_request,
    streamed_text,
    user,
    wait_until,
)

SHORT = {"prompt": "ROMEO:", "max_tokens": 10, "ignore_eos": True}


def holding_a_string(most):
    text = {"type": "string", "maxLength": most}
    return {"type": "object", "properties": {"s": text}, "required": ["s"]}


MANY_OBJECTS = {
    "type": "array",
    "minItems": 100_000,
    "items": {"anyOf": [holding_a_string(2000 + i) for i in range(1000)]},
}


def passes_for_a_short_request(server, heavy, slots):
    with server.begin(heavy):
        server.await_metrics(slots_busy=slots)
        before = server.metrics()["request_steps_total"]
        text = server.complete(**SHORT)["choices"][0]["text"]
        passes = server.metrics()["request_steps_total"] - before
    server.await_metrics(slots_busy=0)
    return text, passes


@pytest.mark.parametrize(
    "heavy",
    [
        ENDLESS_REPLY | {"n": 8},
        {"prompt": "a", "n": 8, "max_tokens": -1, "guided_json": MANY_OBJECTS},
        {"prompt": [[i] * 60_000 for i in range(8)], "max_tokens": 0, "echo": True, "logprobs": 0},
    ],
    ids=["choices", "schema", "scoring"],
)
def test_a_request_that_could_hold_every_slot_gives_one_up(serve, roomy, heavy):
    server = serve(roomy, "--draft", 0)
    text, plain = passes_for_a_short_request(server, ENDLESS_REPLY, 1)
    same, passes = passes_for_a_short_request(server, heavy, 8)
    assert same == text
    assert 10 <= passes <= 3 * plain
    assert server.metrics()["replies_preempted_total"] == 1


@contextlib.contextmanager
def stopped(server):
    server.process.send_signal(signal.SIGSTOP)
    os.waitpid(server.process.pid, os.WUNTRACED)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def unsent_bytes(connection):
    return int.from_bytes(fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4)), "little")


def test_large_prompts_whose_senders_have_left_are_not_parsed(serve, tiny):
    server = serve(tiny)
    request = encode_request(COMPLETIONS, {"prompt": "word " * 760_000})
    connections = [server.connect() for _ in range(8)]
    for connection in connections:
        connection.sendall(request[:-1])
    wait_until(lambda: not any(map(unsent_bytes, connections)))
    with stopped(server):
        for connection in connections:
            connection.sendall(request[-1:])
            connection.close()
    server.await_metrics(**{'responses_total{code="499"}': 8})
    assert server.metrics()["parsed_bytes_total"] < len(request)


@pytest.fixture(scope="module")
def long_token(server):
    return max(
        range(2000, 2043),
        key=lambda t: len(server.post("/detokenize", tokens=[t]).json()["content"]),
    )


def test_a_reply_that_could_never_fit_its_budget_is_refused(serve, tiny, long_token):
    server = serve(tiny, "--reply-bytes", 1000)
    echo = {"prompt": [long_token] * 500, "echo": True, "max_tokens": 0}
    assert server.post(COMPLETIONS, **echo).json()
    assert server.post(COMPLETIONS, n=256, **echo).error()["code"] == "reply_too_large"
    error = server.post("/detokenize", tokens=[long_token] * 100_000).error()
    assert "--reply-bytes" in error["message"]


def test_the_arguments_of_calls_count_against_the_budget(serve, tiny, long_token):
    function = {"name": "f", "parameters": holding_a_string(10_000)}
    fields = {"tools": [{"type": "function", "function": function}], "tool_choice": "required"}
    fields |= {"n": 256, "max_tokens": 400, "temperature": 0, "logit_bias": {long_token: 100}}
    server = serve(tiny, "--reply-bytes", 1000)
    assert server.post(CHAT, messages=[user("Hi")], **fields).error()["code"] == "reply_too_large"
    assert server.metrics()["completion_tokens_total"] < 70_000  # not all 256 were written first


def test_unread_replies_share_a_budget_that_small_ones_do_not_need(serve, tiny, long_token):
    large = {"tokens": [long_token] * 680_000}
    size = len(serve(tiny).post("/detokenize", **large).body)
    server = serve(tiny, "--reply-bytes", size)
    with socket.socket() as unread:
        unread.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        unread.connect(("127.0.0.1", server.port))
        unread.sendall(encode_request("/detokenize", large))
        assert unread.recv(12) == b"HTTP/1.1 200"
        assert server.post("/detokenize", **large).error(503)["code"] == "replies_unread"
        assert server.text("ROMEO:")
    wait_until(lambda: server.post("/detokenize", **large).status == 200)


def test_a_stream_that_is_never_read_ends_at_the_budget(serve, roomy):
    # The name is in every chunk, so the socket is soon full.
    server = serve(roomy, "--reply-bytes", 100_000, "--alias", "x" * 10_000)
    with server.begin(ENDLESS_REPLY | {"stream": True, "logprobs": 20, "max_tokens": 40_000}) as c:
        assert c.recv(1, socket.MSG_PEEK)
        server.await_metrics(slots_busy=0)
        assert server.metrics()["completion_tokens_total"] < 10_000
        assert b"100000 bytes" in Response.read(c).body[-500:]


def test_a_burst_of_500_requests_is_served(serve, roomy):
    server = serve(roomy, "--parallel", 1)
    with contextlib.ExitStack() as stack:
        with server.begin(ENDLESS_REPLY):
            server.await_metrics(slots_busy=1)
            body = {"prompt": "ROMEO:", "max_tokens": 1, "temperature": 0}
            burst = [stack.enter_context(server.begin(body)) for _ in range(500)]
            server.await_metrics(requests_queued=500)
        texts = [Response.read(connection).json()["choices"][0]["text"] for connection in burst]
    assert texts == [server.text("ROMEO:", max_tokens=1)] * 500


# ---- A reply does not depend on how it was scheduled ----


@pytest.fixture(scope="module", params=["tiny", "bonsai"])
def model(request, tiny, tmp_path_factory):
    if request.param == "tiny":
        return tiny
    path = tmp_path_factory.mktemp("bonsai") / "bonsai.trit"
    run("convert", DATA / "bonsai/qwen35/Q2_0.gguf", "-o", path)
    return path


def chat_request(i):
    messages = [user("The king hath sent " * (1 + i % 4) + str(i % 3))]
    sampling = {"temperature": i % 3 / 2, "seed": i, "ignore_eos": True, "logprobs": True}
    return {"messages": messages, "max_tokens": 6 + i, "n": 1 + i % 2 * 2} | sampling


def choices_text(server, request):
    body = server.request("POST", CHAT, request).body
    return body[body.index(b'"choices"') : body.index(b'"usage"')]


def test_a_reply_is_the_same_alone_under_load_and_from_the_cache(serve, model):
    requests = [chat_request(i) for i in range(8)]
    alone = serve(model, "--parallel", 1, "--draft", 0)
    expected = [choices_text(alone, r) for r in requests]
    crowded = serve(model, "--parallel", 3, "--batch", 24)
    with ThreadPoolExecutor(len(requests)) as pool:
        assert list(pool.map(lambda r: choices_text(crowded, r), requests)) == expected
    for request, text in zip(requests[:2], expected, strict=False):
        choices_text(crowded, request)
        cached = crowded.metrics()["cached_tokens_total"]
        assert choices_text(crowded, request) == text
        assert crowded.metrics()["cached_tokens_total"] > cached


def test_a_preempted_stream_goes_on_as_if_nothing_had_happened(serve, model):
    request = {"prompt": "ROMEO:", "n": 2, "seed": 3, "temperature": 1, "ignore_eos": True}
    request |= {"max_tokens": 200}
    server = serve(model, "--parallel", 2)
    expected = [choice["text"] for choice in server.complete(**request)["choices"]]

    def interrupt_a_stream():
        with ThreadPoolExecutor(1) as pool:
            streaming = pool.submit(server.stream, COMPLETIONS, **request)
            wait_until(lambda: streaming.done() or server.metrics()["slots_busy"] == 2)
            server.text("a", max_tokens=1)
        assert [streamed_text(streaming.result(), i) for i in range(2)] == expected
        return server.metrics()["replies_preempted_total"]

    wait_until(interrupt_a_stream)  # the stream may be over before the other request comes


def test_replies_take_turns_within_the_caches_budget(serve, model):
    request = {"prompt": "ROMEO:", "n": 4, "seed": 3, "temperature": 1, "ignore_eos": True}
    request |= {"max_tokens": 140}  # into a second page
    expected = serve(model).complete(**request)["choices"]
    budget = 1 << 15
    while True:
        server = serve(model, "--cache-bytes", budget)
        response = server.post(COMPLETIONS, **request)
        if response.status == 200:
            break
        assert f"budget of {budget} bytes" in response.error(503)["message"]
        budget *= 2
    assert response.json()["choices"] == expected
    assert server.metrics()["replies_preempted_total"]
    # What finished replies left in the cache makes way.
    for i in range(8):
        assert server.complete([i] * 140, max_tokens=1)["usage"]["completion_tokens"] == 1
