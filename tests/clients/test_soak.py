"""Ten thousand mixed requests from clients that ask, leave, dawdle and send rubbish."""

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

from support.server import (
    CHAT,
    COMPLETIONS,
    CONTEXT,
    Response,
    Server,
    encode_request,
    parse_events,
    user,
    wait_until,
)

ROUNDS, EACH_ROUND, CLIENTS, SLOTS = 10, 1000, 12, 4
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


def invent(seed):
    chance = random.Random(seed)
    path = chance.choice([COMPLETIONS, CHAT])
    text = " ".join(chance.choices(WORDS, k=chance.randint(1, 5)))
    body = {"prompt": text} if path == COMPLETIONS else {"messages": [user(text)]}
    body |= {"seed": seed, "temperature": chance.choice([0, 1]), "stream": chance.random() < 0.5}
    return path, body | {"max_tokens": chance.randint(1, 8)} | chance.choice(EXTRAS[path])


def essence(response, body):
    """Every choice's parts in order, without the ids that differ from reply to reply."""
    assert response.status == 200, response.body
    response.body = re.sub(rb"call_[0-9a-f]{16}", b"", response.body)
    objects = parse_events(response.body) if body["stream"] else [response.json()]
    return sorted((c for o in objects for c in o["choices"]), key=lambda c: c["index"])


# ---- Kinds of client. Each gets a connection, a request and the reply that it had alone. ----


def patient(connection, path, body, expected, chance):
    connection.sendall(encode_request(path, body))
    assert essence(Response.read(connection), body) == expected


def slow(connection, path, body, expected, chance):
    request = encode_request(path, body)
    for start in range(0, len(request), 40):
        connection.sendall(request[start : start + 40])
        time.sleep(0.01)
    time.sleep(0.05)
    assert essence(Response.read(connection), body) == expected


def leaving(connection, path, body, expected, chance):
    request = encode_request(path, body | {"max_tokens": 200})
    connection.sendall(request[: chance.choice([chance.randrange(len(request)), None, None])])
    time.sleep(chance.random() / 100)
    if chance.random() < 0.5:  # with a reset
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def malformed(connection, path, body, expected, chance):
    """Is refused, and then served on the same connection."""
    whole = json.dumps(body).encode()
    spoiled = [
        whole[: chance.randrange(len(whole))],
        chance.randbytes(200),
        body | {chance.choice(list(body)): {"not": "this"}},
        body | {"response_format": FLAG | {"json_schema": {"schema": {"type": "bogus"}}}},
        b"[" * 100_000,
    ]
    connection.sendall(encode_request(path, chance.choice(spoiled)))
    assert Response.read(connection).error(400)["message"]
    if chance.random() < 0.2:
        patient(connection, path, body, expected, chance)


def oversized(connection, path, body, expected, chance):
    connection.sendall(encode_request(path, b" " * 300_000))
    assert Response.read(connection).error(413)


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


def test_no_wrong_reply_and_no_growth(tiny):
    requests = [invent(seed) for seed in range(200)]
    with Server(tiny, "--parallel", 1, "--draft", 0) as alone:
        cases = [(p, b, essence(alone.request("POST", p, b), b)) for p, b in requests]

    def visit(number):
        chance = random.Random(number)
        (kind,) = chance.choices(list(KINDS), list(KINDS.values()))
        with server.connect() as connection:
            kind(connection, *chance.choice(cases), chance)
        return kind.__name__

    kinds, memory = collections.Counter(), []
    with (
        Server(tiny, "--parallel", SLOTS, "--max-body", 200_000) as server,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        at_rest = holdings(server.process)[1:]
        # A slot keeps the memory of its longest text. Otherwise that would be a matter of how late
        # a client's leaving is noticed, in any round.
        server.complete([[token] * (CONTEXT - 1) for token in range(SLOTS)], max_tokens=1)
        for first in range(0, ROUNDS * EACH_ROUND, EACH_ROUND):
            kinds.update(pool.map(visit, range(first, first + EACH_ROUND)))
            server.await_metrics(slots_busy=0, requests_queued=0)
            wait_until(lambda: holdings(server.process)[1:] == at_rest)
            memory.append(holdings(server.process)[0])
        cancelled = server.metrics()["requests_cancelled_total"]

    print(f"{dict(kinds)}; {cancelled:.0f} cancelled; KiB after each round: {memory}")
    assert cancelled > 100
    # The allocator's pools fill in the first rounds. A leak of 300 bytes a request would show.
    assert min(memory[-3:]) < max(memory[1:4]) + 1024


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
