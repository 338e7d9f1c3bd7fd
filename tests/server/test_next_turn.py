"""What the server prefills while idle must not cost a chat the cache that it already has."""

import contextlib
import time

from support.server import CHAT, ENDLESS_REPLY, Response, user, wait_until


@contextlib.contextmanager
def busy_spell(server):
    """Takes one slot, so that no next turn is prefilled until the end."""
    with server.begin(ENDLESS_REPLY | {"prompt": [5] * 300}):
        server.await_metrics(slots_busy=1)
        yield
    wait_until(lambda: server.metrics()["anticipated_tokens_total"])
    time.sleep(0.5)  # leaves time to do harm; a sound server passes however long it is


def take_turn(server, history, text, **fields):
    """Returns the number of prompt tokens that had to be prefilled."""
    history.append(user(text))
    reply = server.chat(*history, max_tokens=8, **fields)
    history.append(reply["choices"][0]["message"])
    return (
        reply["usage"]["prompt_tokens"] - reply["usage"]["prompt_tokens_details"]["cached_tokens"]
    )


def assert_prefills_only_the_new_message(server, history):
    new_tokens = server.tokenize(" And then?<|eot_id|>Assistant: ")
    assert take_turn(server, history, "And then?") <= len(new_tokens)


def test_earlier_turns_do_not_displace_the_last(serve, roomy):
    server, history = serve(roomy, "--parallel", 2), []
    with busy_spell(server):
        for act in range(5):
            take_turn(server, history, f"What news from the court in act {act}?")
    assert_prefills_only_the_new_message(server, history)


def test_a_chat_that_lost_its_slot_does_not_displace_a_later_one(serve, roomy):
    server, history = serve(roomy, "--parallel", 1), [user("What news from the court?")]
    with contextlib.ExitStack() as stack:
        with busy_spell(server):
            for waiting, messages in enumerate([[user("Who goes there?")], history], 1):
                body = {"messages": messages, "max_tokens": 8, "temperature": 0}
                connection = stack.enter_context(server.begin(body, CHAT))
                server.await_metrics(requests_queued=waiting)
        history.append(Response.read(connection).json()["choices"][0]["message"])
    assert_prefills_only_the_new_message(server, history)


def test_a_reply_that_was_asked_for_again_does_not_displace_the_second(serve, roomy):
    server = serve(roomy, "--parallel", 2)
    with busy_spell(server):
        for seed in (1, 2):
            history = []
            take_turn(server, history, "What news from the court?", temperature=2, seed=seed)
    assert_prefills_only_the_new_message(server, history)
