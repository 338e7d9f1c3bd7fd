"""Who gets a model next, and what a signal handler may do to it in the middle of a call."""

import signal
import sys
import threading

import pytest


def test_a_waiting_thread_goes_before_the_next_pass(tritium, model, monkeypatch):
    """With switching off, `waiter` keeps the GIL from its start until it waits for the model."""
    library, order, waiters = tritium._c.library, [], []
    step, tokenize = library.tritium_step, library.tritium_tokenize

    def noted_tokenize(*arguments):
        order.append("waiter")
        return tokenize(*arguments)

    def awaited_step(*arguments):
        order.append("pass")
        status = step(*arguments)
        waiters.append(threading.Thread(target=model.tokenize, args=["a"]))
        waiters[-1].start()
        return status

    monkeypatch.setattr(library, "tritium_step", awaited_step)
    monkeypatch.setattr(library, "tritium_tokenize", noted_tokenize)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        model.generate([0], max_tokens=100, ignore_eos=True, draft=0)
    finally:
        sys.setswitchinterval(interval)
        for waiter in waiters:
            waiter.join()
    assert order == ["pass", "waiter"] * 100


@pytest.fixture
def on_signal(tritium, monkeypatch):
    """Sets a handler, which runs as the first pass returns."""
    step = tritium._c.library.tritium_step

    def signalled_step(*arguments):
        monkeypatch.setattr(tritium._c.library, "tritium_step", step)
        status = step(*arguments)
        signal.raise_signal(signal.SIGUSR1)
        return status

    monkeypatch.setattr(tritium._c.library, "tritium_step", signalled_step)
    previous = signal.getsignal(signal.SIGUSR1)
    yield lambda action: signal.signal(signal.SIGUSR1, lambda *_: action())
    signal.signal(signal.SIGUSR1, previous)


def test_closing_in_a_handler_waits_for_the_call_it_interrupts(
    tritium, tiny, on_signal, monkeypatch
):
    library, events = tritium._c.library, []
    for name in "generation_describe", "generation_destroy", "engine_destroy", "model_close":
        function = getattr(library, f"tritium_{name}")

        def noted(*arguments, name=name, function=function):
            events.append(name)
            return function(*arguments)

        monkeypatch.setattr(library, f"tritium_{name}", noted)
    model = tritium.Model(tiny, threads=1)
    on_signal(model.close)
    with pytest.raises(tritium.ArgumentError, match="closed"):
        model.generate([0], max_tokens=2, ignore_eos=True)
    assert events == ["generation_describe", "generation_destroy", "engine_destroy", "model_close"]


def test_a_handler_may_use_the_model(model, on_signal):
    replies = []

    def reply():
        replies.append(model.generate("ROMEO:", max_tokens=4, temperature=0))

    on_signal(reply)
    reply()
    assert len(replies) == 2 and replies[0] == replies[1]
