"""What the server begins to say reaches the client, and what it has said can be sent back."""

import subprocess

import pytest
from support.server import CHAT, PATIENCE, Response, parse_events, user

CALL = {"tools": [{"type": "function", "function": {"name": "admit"}}], "tool_choice": "required"}


def test_a_reply_that_is_still_being_sent_has_the_grace(serve, tiny):
    # The alias is in every chunk: more than sockets can buffer.
    server = serve(tiny, "--grace", 3600, "--alias", "x" * 100_000)
    with server.begin(
        {"prompt": "a", "max_tokens": 300, "ignore_eos": True, "stream": True}
    ) as slow:
        server.await_metrics(completion_tokens_total=300, slots_busy=0)
        server.process.terminate()
        with pytest.raises(subprocess.TimeoutExpired):
            server.process.wait(3)
        assert parse_events(Response.read(slow).body)[-1]["choices"][0]["finish_reason"] == "length"
    assert server.process.wait(PATIENCE) == 0


def test_a_call_that_was_cut_off_before_its_name_can_be_sent_back(server):
    message = server.chat(user("Who?"), max_tokens=1, **CALL)["choices"][0]["message"]
    assert server.chat(user("Who?"), message, user("Again"))["choices"]

    chunks = server.stream(CHAT, messages=[user("Who?")], max_tokens=1, **CALL)
    streamed = {}
    for chunk in chunks:
        streamed |= chunk["choices"][0]["delta"]
    assert streamed == message
