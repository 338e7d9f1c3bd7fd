"""Bad requests and stated limits. Each gets an error in OpenAI's shape that names the cause."""

import contextlib
import time

import pytest
from support.server import (
    CHAT,
    COMPLETIONS,
    CONTEXT,
    VOCABULARY,
    Response,
    encode_request,
    user,
    wait_until,
)

BOTH = [
    ("temperature", "hot"),
    ("temperature", 2.5),
    ("top_p", -0.1),
    ("top_k", -2),
    ("max_tokens", -3),
    ("max_tokens", 1.5),
    ("max_completion_tokens", 1 << 40),
    ("n", 0),
    ("n", 257),
    ("seed", "1"),
    ("stream", "yes"),
    ("stream_options", {"include_usage": 1}),
    ("stop", [1]),
    ("stop", "a\0b"),
    ("stop", "x" * 1025),
    ("stop", ["x"] * 33),
    ("logit_bias", {VOCABULARY: 1}),
    ("logit_bias", {"-1": 1}),
    ("logit_bias", {5: 101}),
    ("logit_bias", [["a", 1]]),
    ("presence_penalty", 3),
    ("mirostat", 2),
    ("seed", 1 << 64),
    ("grammar", "root ::= x"),
    ("min_tokens", 3),
]
OF_COMPLETIONS = [
    ("prompt", None),
    ("prompt", []),
    ("prompt", [[]]),
    ("prompt", [VOCABULARY]),
    ("prompt", [1, "a"]),
    ("prompt", ["a"] * 257),
    ("logprobs", 21),
    ("best_of", 2),
    ("suffix", "end"),
]
OF_CHATS = [
    ("messages", []),
    ("messages", ["hello"]),
    ("messages", [{"role": "king", "content": "a"}]),
    ("messages", [user(None)]),
    ("messages", [user([{"type": "image_url", "image_url": {"url": "data:,"}}])]),
    ("messages", [{"role": "tool", "tool_call_id": "none", "content": "a"}]),
    ("messages", [user("")] * 4097),
    ("reasoning_effort", "high"),
    ("continue_final_message", "yes"),
    ("top_logprobs", 2),
    ("modalities", ["audio"]),
    ("echo", True),
    ("functions", [{"name": "f"}]),
]


@pytest.mark.parametrize(("field", "value"), BOTH + OF_COMPLETIONS, ids=lambda v: str(v)[:20])
def test_a_bad_field_of_a_completion(server, field, value):
    assert server.post(COMPLETIONS, **{"prompt": "a", field: value}).error()["param"] == field


@pytest.mark.parametrize(("field", "value"), BOTH + OF_CHATS, ids=lambda v: str(v)[:20])
def test_a_bad_field_of_a_chat(server, field, value):
    assert server.post(CHAT, **{"messages": [user("a")], field: value}).error()["param"] == field


@pytest.mark.parametrize("path", [COMPLETIONS, CHAT, "/tokenize", "/detokenize"])
def test_bodies_that_are_not_json_objects(server, path):
    bodies = [b"", b"[]", b"{", b'{"a":"\xff"}', b'{"a":1,"a":2}', b'{"a":' + b"[" * 100_000]
    for body in bodies:
        assert "body" in server.request("POST", path, body).error()["message"]


def test_token_limits_that_disagree(server):
    error = server.post(COMPLETIONS, prompt="a", max_tokens=1, max_completion_tokens=2).error()
    assert "disagree" in error["message"]


def test_a_full_context_can_be_scored_but_not_continued(server):
    assert server.complete([5] * CONTEXT, max_tokens=0)["usage"]["prompt_tokens"] == CONTEXT
    error = server.post(COMPLETIONS, prompt=[5] * CONTEXT, max_tokens=1).error()
    assert error["code"] == "context_length_exceeded"


def test_too_many_scores(server):
    error = server.post(COMPLETIONS, prompt="a", n=256, logprobs=20, max_tokens=500).error()
    assert "1048576" in error["message"]


def test_routes_and_methods(server):
    assert "/v1/moderations" in server.post("/v1/moderations", input="a").error(404)["message"]
    assert server.get("/v1/models/other").error(404)["code"] == "model_not_found"
    assert server.get("/../CMakeLists.txt").error(404)
    assert server.get("/%ff").error(404)
    response = server.get(CHAT)
    assert response.error(405) and response.headers["Allow"] == "POST"
    assert server.request("HEAD", "/health").status == 200


def test_the_size_of_a_body_and_of_headers(serve, tiny):
    server = serve(tiny, "--max-body", 1000)
    body = b'{"prompt": "a"}'
    assert server.request("POST", COMPLETIONS, body.ljust(1000)).json()
    assert server.request("POST", COMPLETIONS, iter([body[:5], body[5:]])).json()  # chunked
    for large in (body.ljust(1001), body.ljust(5 << 20), iter([body.ljust(600)] * 2)):
        assert "1000 bytes" in server.request("POST", COMPLETIONS, large).error(413)["message"]

    head = b"POST /tokenize HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n"
    for headers, status in [
        (b"Content-Length: 999999999999", 413),
        (b"Content-Length: 2000\r\nExpect: 100-continue", 413),
        (b"Filler: " + b"x" * 33_000, 431),
    ]:
        with server.connect() as connection:
            connection.sendall(head % headers)
            assert Response.read(connection).status == status
    assert server.get("/" + "x" * 33_000).status == 414


def test_the_rate_limit(serve, tiny):
    server = serve(tiny, "--rate-limit", 2)
    assert server.get("/v1/models").status == 200
    responses = (server.get("/v1/models") for _ in range(200))
    refused = next(response for response in responses if response.status != 200)
    assert refused.error(429)["type"] == "rate_limit_error"
    assert refused.headers["Retry-After"] == "1"
    assert server.get("/health").status == 200
    wait_until(lambda: server.get("/v1/models").status == 200)


def is_closed(connection):
    with contextlib.suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


def test_the_limit_on_connections(serve, tiny):
    server = serve(tiny, "--max-connections", 2)
    with server.connect() as first, server.connect(), server.connect() as third:
        assert is_closed(third)
        first.sendall(encode_request(COMPLETIONS, {"prompt": "a"}))
        assert Response.read(first).json()


def test_silent_and_trickling_clients_are_dropped(serve, tiny):
    server = serve(tiny, "--timeout", 1)
    request = encode_request(COMPLETIONS, b" " * 300)
    with server.connect() as silent, server.connect() as halfway, server.connect() as trickling:
        halfway.sendall(request[:-10])
        trickling.sendall(request[:-300])
        with pytest.raises(ConnectionError):
            for _ in range(299):
                trickling.sendall(b" ")
                time.sleep(0.1)
        assert is_closed(silent) and is_closed(halfway)
