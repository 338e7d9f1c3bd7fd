"""The routes that embed, on a server that also has a model for chat."""

import base64
import json
import select

import numpy as np
import pytest
from support.embedder import IDS, LINES, TEXTS, copy_with, embed_lines
from support.server import CHAT, Server, user, wait_until

ROUTE = "/v1/embeddings"


@pytest.fixture(scope="module")
def both(tiny, embedder):
    with Server(tiny, embedder, "--stop", "x") as running:
        yield running


@pytest.fixture(scope="module")
def expected(embedder):
    return embed_lines(embedder, LINES)


def vectors(server, input, **fields):
    data = server.post(ROUTE, model="embedder", input=input, **fields).json()["data"]
    assert [(item["object"], item["index"]) for item in data] == [
        ("embedding", i) for i in range(len(data))
    ]
    return [item["embedding"] for item in data]


def test_every_form_of_input(both, expected):
    assert np.array_equal(np.float32(vectors(both, LINES)), expected)
    assert np.array_equal(np.float32(vectors(both, LINES[0])), expected[:1])
    assert np.array_equal(np.float32(vectors(both, IDS[0][:-1])), expected[:1])
    assert np.array_equal(np.float32(vectors(both, IDS[:4])), expected[:4])
    response = both.post(ROUTE, model="embedder", input=TEXTS, user="me")
    tokens = sum(map(len, IDS))
    assert response.json()["usage"] == {"prompt_tokens": tokens, "total_tokens": tokens}
    assert "Tritium-Ignored-Fields" not in response.headers


@pytest.mark.parametrize("dimensions", [1, 2, 3, 64])
def test_base64(both, dimensions):
    (numbers,) = vectors(both, "a row", dimensions=dimensions, encoding_format="float")
    (text,) = vectors(both, "a row", dimensions=dimensions, encoding_format="base64")
    assert len(numbers) == dimensions
    assert text == base64.b64encode(np.array(numbers, "<f4").tobytes()).decode()


@pytest.mark.parametrize(
    ("fields", "param", "cause"),
    [
        ({"input": None}, "input", "one text or more"),
        ({"input": []}, "input", "one text or more"),
        ({"input": ["a", {}]}, "input", "must be a string"),
        ({"input": [[999]]}, "input", "not a token id"),
        ({"input": ["a", "~" * 512]}, "input", "item 1 of `input`: 513 tokens"),
        ({"dimensions": 65}, "dimensions", "have only 64"),
        ({"encoding_format": "int8"}, "encoding_format", "base64"),
        ({"model": "tiny"}, "model", "use an embedding model"),
    ],
)
def test_refusals(both, fields, param, cause):
    error = both.post(ROUTE, **{"model": "embedder", "input": "a"} | fields).error()
    assert error["param"] == param and cause in error["message"]


def test_only_the_other_model_chats(both):
    error = both.post(CHAT, model="embedder", messages=[user("Hi")]).error()
    assert "embedder: this is an embedding model" in error["message"]
    assert both.chat(user("Hi"), model="tiny")["usage"]["completion_tokens"] > 0
    assert "refused" not in both.log()


def test_ollama(both, expected):
    many = both.post("/api/embed", model="embedder:latest", input=LINES, keep_alive="5m").json()
    assert np.array_equal(np.float32(many["embeddings"]), expected)
    one = both.post("/api/embeddings", model="embedder", prompt=LINES[0]).json()
    assert one == {"embedding": many["embeddings"][0]}
    assert both.post("/api/embed", model="embedder", input="").json()["embeddings"] == []
    assert both.post("/api/embeddings", model="embedder").json() == {"embedding": []}
    assert both.post("/api/embeddings", model="embedder", input="a").status == 400
    assert both.post("/api/show", model="embedder").json()["capabilities"] == ["embedding"]
    assert "embedding" not in both.post("/api/show", model="tiny").json()["capabilities"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", ["/api/generate", "/api/chat"])
def test_ollama_may_load_an_embedding_model_but_not_prompt_it(both, path, stream):
    loaded = both.post(path, model="embedder", stream=stream)
    assert loaded.status == 200, loaded.body
    reply = json.loads(loaded.body)
    assert (reply["model"], reply["done"], reply["done_reason"]) == ("embedder", True, "load")
    text = {"prompt": "Hi"} if path == "/api/generate" else {"messages": [user("Hi")]}
    refused = both.post(path, model="embedder", stream=stream, **text)
    assert refused.status == 400 and b"this is an embedding model" in refused.body


def test_ollama_truncates_unless_told_not_to(both):
    whole, cut = (both.post("/api/embed", model="embedder", input="~" * n) for n in [511, 600])
    assert cut.json() == whole.json() and cut.json()["prompt_eval_count"] == 512
    assert "Tritium-Truncated" in cut.headers and "Tritium-Truncated" not in whole.headers
    refused = both.post("/api/embed", model="embedder", input="~" * 600, truncate=False)
    assert refused.status == 400 and "601 tokens" in json.loads(refused.body)["error"]


def test_a_reply_that_could_never_fit_is_refused_at_once(serve, embedder):
    server = serve(embedder, "--reply-bytes", 1 << 20)
    assert server.post(ROUTE, input=[""] * 10_000).error()["code"] == "reply_too_large"


def test_a_huge_text_holds_nobody_up_and_ends_with_its_client(serve, tiny, expected, tmp_path):
    server = serve(tiny, copy_with(tmp_path / "embedder", max_position_embeddings=1 << 20))
    with server.begin({"model": "embedder", "input": "~ " * 400_000}, ROUTE) as huge:
        wait_until(lambda: server.metrics()["embedding_steps_total"] > 0)
        assert np.array_equal(np.float32(vectors(server, LINES)), expected)
        assert server.chat(user("Hi"), model="tiny")["usage"]["completion_tokens"] > 0
        assert not select.select([huge], [], [], 0)[0]
    server.await_metrics(requests_cancelled_total=1)
