"""Batching, the cache of prefixes, and the queue. Nothing is timed: a request that must still be
running is one that would run for hours."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from support.server import (
    COMPLETIONS,
    ENDLESS_PROMPT,
    ENDLESS_REPLY,
    Response,
    user,
    wait_until,
)


def cached(reply):
    return reply["usage"]["prompt_tokens_details"]["cached_tokens"]


def test_replies_are_the_same_alone_and_in_a_batch(serve, tiny):
    requests = [
        {
            "prompt": "The king hath sent " * (1 + i % 7) + str(i % 3),
            "temperature": i % 3 / 2,
            "seed": i,
            "max_tokens": 5 + i,
            "logprobs": 2 if i % 2 else None,
            "echo": i % 4 == 1,
        }
        for i in range(20)
    ]
    alone = serve(tiny, "--parallel", 1, "--draft", 0)
    crowded = serve(tiny, "--parallel", 5, "--batch", 24, "-t", 2)
    with ThreadPoolExecutor(len(requests)) as pool:
        together = list(pool.map(lambda r: crowded.complete(**r)["choices"], requests))
    assert together == [alone.complete(**r)["choices"] for r in requests]


def test_conversations_share_each_pass(serve, roomy):
    server = serve(roomy, "--draft", 0)
    connections = [server.begin(ENDLESS_REPLY | {"prompt": str(i)}) for i in range(8)]
    server.await_metrics(slots_busy=8)
    before = server.metrics()

    def each_pass_yields_eight_tokens():
        now = server.metrics()
        tokens, steps = (now[k] - before[k] for k in ("completion_tokens_total", "steps_total"))
        return steps > 50 and round(tokens / steps) == 8

    wait_until(each_pass_yields_eight_tokens)
    for connection in connections:
        connection.close()


def test_a_long_prompt_does_not_stall_the_others(server, serve, roomy):
    busy = serve(roomy, "--batch", 16)
    with busy.begin(ENDLESS_PROMPT):
        busy.await_metrics(slots_busy=1)
        assert busy.text("ROMEO:") == server.text("ROMEO:")
        assert busy.metrics()["slots_busy"] == 1


def test_a_request_with_many_choices_does_not_keep_others_out(serve, tiny):
    server = serve(tiny, "--parallel", 1)
    with server.begin({"prompt": "a", "n": 256, "max_tokens": 200, "ignore_eos": True}):
        server.await_metrics(slots_busy=1)
        assert server.text("ROMEO:")
        assert server.metrics()["reply_seconds_count"] == 1


def test_a_client_that_does_not_read_holds_no_slot(serve, tiny):
    server = serve(tiny, "--alias", "x" * 100_000)  # in every chunk: more than sockets can buffer
    with server.begin({"prompt": "a", "max_tokens": 300, "ignore_eos": True, "stream": True}):
        server.await_metrics(completion_tokens_total=300, slots_busy=0)


def test_a_continued_text_is_not_read_again(serve, tiny):
    server = serve(tiny)
    prompt = server.tokenize("The king hath sent " * 10)
    first = server.complete(prompt, max_tokens=8)
    history = prompt + server.tokenize(first["choices"][0]["text"])
    second = server.complete([*history, 5, 6, 7])
    assert (cached(first), cached(second)) == (0, len(history) - 1)  # its last token was never read


def test_a_second_turn_processes_only_its_new_tokens(serve, tiny):
    server = serve(tiny)
    history = [user("What news from the court? " * 5)]
    history.append(server.chat(*history, max_tokens=8)["choices"][0]["message"])
    wait_until(lambda: server.metrics()["anticipated_tokens_total"])
    server.text("Another client, between the turns")
    second = server.chat(*history, user("And then?"))
    new_tokens = server.tokenize(" And then?<|eot_id|>Assistant: ")
    assert second["usage"]["prompt_tokens"] - cached(second) <= len(new_tokens)
    assert second["choices"] == serve(tiny).chat(*history, user("And then?"))["choices"]


def test_a_shared_beginning_is_copied_and_evicts_nothing(serve, tiny):
    server = serve(tiny, "--parallel", 2)
    shared = list(range(100, 200))
    first, second = shared + [1] * 20, shared + [2] * 20
    assert [cached(server.complete(p)) for p in (first, second, first, second)] == [
        0,
        100,
        119,
        119,
    ]


def test_choices_read_their_prompt_once(serve, tiny):
    server = serve(tiny)
    server.complete(list(range(100)), n=4)
    assert server.metrics()["cached_tokens_total"] == 3 * 99


def test_the_queue_is_bounded(serve, roomy):
    server = serve(roomy, "--parallel", 1, "--queue", 1)
    running = server.begin(ENDLESS_REPLY)
    server.await_metrics(slots_busy=1)
    with running, server.begin({"prompt": "ROMEO:", "seed": 1}) as waiting:
        server.await_metrics(requests_queued=1)
        for stream in (False, True):
            refused = server.post(COMPLETIONS, prompt="a", stream=stream)
            assert refused.error(503)["code"] == "queue_full"
            assert refused.headers["Retry-After"] == "1"
        running.close()
        assert Response.read(waiting).json()["usage"]["completion_tokens"] == 16


def begin_at_once(server, body):
    """The server stands still meanwhile, so that it cannot find a slow test idle."""
    server.process.send_signal(signal.SIGSTOP)
    os.waitpid(server.process.pid, os.WUNTRACED)
    try:
        return server.begin(body)
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_waiting_is_not_idleness(serve, roomy):
    server = serve(roomy, "--parallel", 1, "--timeout", 2)
    with begin_at_once(server, ENDLESS_REPLY | {"stream": True}) as running:
        assert running.recv(1)  # a stream's status comes once it runs
        waiting = begin_at_once(server, {"prompt": "ROMEO:", "seed": 1})
        time.sleep(2.5)
    with waiting:
        assert Response.read(waiting).json()["usage"]["completion_tokens"] == 16
