"""Ten thousand requests, to every API, from clients that ask, leave, stall and send garbage."""

import collections
import contextlib
import json
import os
import random
import re
import resource
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.program import DATA
from support.server import (
    CHAT,
    COMPLETIONS,
    Response,
    Server,
    encode_request,
    parse_events,
    user,
    wait_until,
)

ROUNDS, CLIENTS, SLOTS = 10, 12, 4
PAGE, STATE = 1 << 18, 2 << 20  # bytes, about, in the tiny models
WORDS = ["the", "king", "hath", "sent", "my", "lord,", "good", "morrow", "Việt", "\n"]
TOOL = {"type": "function", "function": {"name": "f", "parameters": {"enum": [{"a": 1}, {}]}}}
FLAG = {"type": "json_schema", "json_schema": {"name": "s", "schema": {"type": "boolean"}}}
EXTRAS = {
    COMPLETIONS: [{}, {"echo": True, "logprobs": 2}, {"n": 2}, {"stop": ["e", " the"]}],
    CHAT: [
        {},
        {"logprobs": True, "top_logprobs": 2},
        {"response_format": FLAG},
        {"logit_bias": {5: 9}, "presence_penalty": 1},
        {"tools": [TOOL], "tool_choice": "required"},
    ],
}
RESPONSES, MESSAGES = "/v1/responses", "/v1/messages"
# What differs from one reply to the next, or with what is in the cache.
VARYING = re.compile(rb'"(\w*id|created|\w+_at|\w+_duration|cache\w+|input_tokens)":[^,}]*')


# ---- Requests. Each function gives a path and a body. ----


def sentence(chance):
    return " ".join(chance.choices(WORDS, k=chance.randint(1, 5)))


def sampling(chance):
    return {"seed": chance.randrange(1000), "temperature": chance.choice([0, 1])}


def openai(chance):
    path, text = chance.choice([COMPLETIONS, CHAT]), sentence(chance)
    body = {"prompt": text} if path == COMPLETIONS else {"messages": [user(text)]}
    body |= sampling(chance) | {"stream": chance.random() < 0.5}
    return path, body | {"max_tokens": chance.randint(1, 8)} | chance.choice(EXTRAS[path])


def other_api(chance, tool=None):
    text, limit = sentence(chance), 60 if tool else chance.randint(1, 8)
    options = {"options": sampling(chance) | {"num_predict": limit}}
    requests = {
        RESPONSES: {"input": text, "max_output_tokens": limit} | sampling(chance),
        MESSAGES: {"messages": [user(text)], "max_tokens": limit} | sampling(chance),
        "/api/chat": {"messages": [user(text)]} | options,
    }
    if tool:
        requests[RESPONSES]["tools"] = [{"type": "function"} | tool]
        requests[MESSAGES]["tools"] = [{"name": tool["name"], "input_schema": tool["parameters"]}]
        requests["/api/chat"]["tools"] = [{"function": tool}]
    else:
        requests["/api/generate"] = {"prompt": text} | options
    path, body = chance.choice(list(requests.items()))
    return path, body | {"stream": chance.random() < 0.5}


def tool_call(chance):
    path, body = other_api(chance, TOOL["function"])
    return path, body | {"model": "caller"}


def embedding(chance):
    texts = [sentence(chance) for _ in range(chance.randint(1, 3))]
    return chance.choice(["/v1/embeddings", "/api/embed"]), {"model": "embedder", "input": texts}


def without_the_engine(chance):
    chat = {"messages": [user(sentence(chance))]}
    return chance.choice(
        [
            ("/tokenize", chat),
            (f"{MESSAGES}/count_tokens", chat),
            ("/api/show", {"model": "caller"}),
            ("/markdown", f"# {sentence(chance)}\n- *{sentence(chance)}*".encode()),
            ("/chat.js", None),
        ]
    )


def branch(chance):
    """Shares over a page of its prompt with others, so a recurrent model resumes from snapshots."""
    prompt = [chance.choice([5, 6])] * 130 + [chance.randrange(10, 90)] * chance.randint(1, 20)
    body = {"prompt": prompt, "max_tokens": chance.randint(1, 4), "n": chance.randint(1, 2)}
    return COMPLETIONS, body | sampling(chance) | {"stream": chance.random() < 0.5}


def crowd(chance):
    """Its choices each begin a second page, which together is over the budget."""
    body = {"prompt": [7] * 127, "n": SLOTS, "max_tokens": 4, "ignore_eos": True}
    return COMPLETIONS, body | sampling(chance) | {"stream": chance.random() < 0.5}


def encode(path, body):
    if body is None:
        return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    return encode_request(path, body)


def essence(response, path, body):
    """What must be the same each time. The chunks of several choices may come in any order."""
    assert response.status == 200, response.body
    if path not in EXTRAS:
        return VARYING.sub(b"", response.body)
    response.body = re.sub(rb"call_[0-9a-f]{16}", b"", response.body)
    objects = parse_events(response.body) if body["stream"] else [response.json()]
    return sorted((c for o in objects for c in o["choices"]), key=lambda c: c["index"])


# ---- Kinds of client. Each gets a connection, a request and the reply that it had alone. ----


def patient(connection, path, body, expected, chance):
    connection.sendall(encode(path, body))
    assert essence(Response.read(connection), path, body) == expected


def slow(connection, path, body, expected, chance):
    request = encode(path, body)
    for start in range(0, len(request), 40):
        connection.sendall(request[start : start + 40])
        time.sleep(0.01)
    time.sleep(0.05)
    assert essence(Response.read(connection), path, body) == expected


def leaving(connection, path, body, expected, chance):
    request = encode(path, body | {"max_tokens": 200} if path in (*EXTRAS, MESSAGES) else body)
    connection.sendall(request[: chance.choice([chance.randrange(len(request)), None, None])])
    time.sleep(chance.random() / 100)
    if chance.random() < 0.5:  # with a reset
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def malformed(connection, path, body, expected, chance):
    """Is refused, and then served on the same connection."""
    if not isinstance(body, dict):
        return
    whole = json.dumps(body).encode()
    spoiled = [
        whole[: chance.randrange(len(whole))],
        chance.randbytes(200),
        body | {chance.choice(list(body)): [{"not": "this"}]},
        b"[" * 100_000,
    ]
    if path in EXTRAS:
        bogus = FLAG | {"json_schema": {"schema": {"type": "bogus"}}}
        spoiled.append(body | {"response_format": bogus})
    connection.sendall(encode_request(path, chance.choice(spoiled)))
    response = Response.read(connection)
    assert response.status == 400, response.body
    assert json.loads(response.body)["error"]
    if chance.random() < 0.2:
        patient(connection, path, body, expected, chance)


def oversized(connection, path, body, expected, chance):
    connection.sendall(encode_request(path if body else CHAT, b" " * 300_000))
    assert Response.read(connection).status == 413


def garbled(connection, path, body, expected, chance):
    connection.sendall(
        chance.choice([b"POST / HTTP/9\r\n\r\n", chance.randbytes(80) + b"\r\n\r\n"])
    )
    connection.shutdown(socket.SHUT_WR)
    with contextlib.suppress(ConnectionError):
        assert not connection.recv(64).startswith(b"HTTP/1.1 2")


KINDS = {patient: 45, slow: 10, leaving: 20, malformed: 18, oversized: 2, garbled: 5}


def holdings(process):
    """Resident memory in KiB, and the counts of descriptors and threads."""
    folder = Path(f"/proc/{process.pid}")
    memory = int(re.search(r"RssAnon:\s*(\d+)", (folder / "status").read_text())[1])
    return memory, len(os.listdir(folder / "fd")), len(os.listdir(folder / "task"))


def soak(models, mix, budget, visits):
    """`mix` gives each kind of request its number of cases. Returns how the metrics grew."""
    chance = random.Random(0)
    requests = [invent(chance) for invent, count in mix.items() for _ in range(count)]
    cases = []
    with Server(*models, "--parallel", 1, "--draft", 0) as alone, alone.connect() as connection:
        for path, body in requests:
            connection.sendall(encode(path, body))
            cases.append((path, body, essence(Response.read(connection), path, body)))

    def visit(number):
        chance = random.Random(number)
        (kind,) = chance.choices(list(KINDS), list(KINDS.values()))
        with server.connect() as connection:
            kind(connection, *chance.choice(cases), chance)
        return kind.__name__

    kinds, memory, each_round = collections.Counter(), [], visits // ROUNDS
    flags = "--parallel", SLOTS, "--max-body", 200_000, "--cache-bytes", budget
    with Server(*models, *flags) as server, ThreadPoolExecutor(CLIENTS) as pool:
        _, descriptors, threads = holdings(server.process)
        # Several models are loaded only on their first use, and then keep their files open.
        at_rest = descriptors + (len(models) if len(models) > 1 else 0), threads
        # Fills the budget, which otherwise might happen in any round.
        server.complete([[token] * 200 for token in range(SLOTS)], max_tokens=1)
        before = server.metrics()
        for first in range(0, visits, each_round):
            kinds.update(pool.map(visit, range(first, first + each_round)))
            server.await_metrics(slots_busy=0, requests_queued=0)
            wait_until(lambda: holdings(server.process)[1:] == at_rest)
            memory.append(holdings(server.process)[0])
        metrics = {name: n - before.get(name, 0) for name, n in server.metrics().items()}

    counters = {name: value for name, value in metrics.items() if name.endswith("_total")}
    print(f"{dict(kinds)}; {counters}; KiB after each round: {memory}")
    assert metrics["requests_cancelled_total"] > visits / 200
    assert metrics["replies_preempted_total"] > 5
    # The allocator's pools fill in the first rounds. How full the caches are varies.
    assert min(memory[-3:]) < max(memory[1:4]) + budget / 1024
    return metrics


def test_every_route_of_three_models(tiny, embedder):
    """A leak of 400 bytes a request would show."""
    mix = {openai: 110, other_api: 60, tool_call: 10, embedding: 10, without_the_engine: 20}
    mix |= {crowd: 2}
    metrics = soak([tiny, embedder, DATA / "tools/caller.gguf"], mix, 5 * PAGE, 9400)
    assert metrics["embedding_steps_total"]


def test_a_recurrent_model_with_room_for_few_snapshots():
    """A leak of one page or state would show: in time, no request would fit the budget."""
    models = [DATA / "bonsai/qwen35/Q2_0.gguf"]
    metrics = soak(
        models, {branch: 8, openai: 12, other_api: 8, crowd: 2}, 4 * STATE + 4 * PAGE, 600
    )
    assert metrics["cached_tokens_total"] > 10 * 130


def test_the_largest_bodies_take_turns_and_leave_nothing_behind(serve, tiny):
    server = serve(tiny)
    # Parsed, this is some 330 MB: there is room for one at a time.
    body = b'{"prompt": "a", "metadata": [%s{}]}' % (b"{}," * 1_390_000)
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (512 << 20, 512 << 20))
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: server.request("POST", COMPLETIONS, body).json(), range(4)))
    assert holdings(server.process)[0] < 64 << 10

    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (128 << 20, 128 << 20))
    assert server.request("POST", COMPLETIONS, body).error(503)["code"] == "out_of_memory"
    assert server.text("ROMEO:")
