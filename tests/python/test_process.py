"""The package among threads, signals and forks."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.program import DATA, run
from support.server import PATIENCE, make_roomy_model


def python(site, *arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=site, capture_output=True, text=True, timeout=300)


def test_threads_share_a_model(model):
    def generate(seed):
        return model.generate("ROMEO:", max_tokens=12, seed=seed)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(generate, range(8))) == list(map(generate, range(8)))


def test_the_gil_is_released(tritium, tmp_path):
    """With switching off, another thread can run only where this one lets go of the GIL."""
    model = tritium.Model(make_roomy_model(tmp_path), threads=1)
    go, seen = threading.Lock(), []
    go.acquire()
    other = threading.Thread(target=lambda: seen.append(go.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        endless = model.stream([0], max_tokens=500_000, logit_bias={0: 100}, draft=0)
        deadline = time.monotonic() + PATIENCE
        go.release()
        while not seen:
            assert time.monotonic() < deadline
            next(endless)
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_ctrl_c_stops_a_prompt_after_one_pass(tritium, tiny, monkeypatch):
    model = tritium.Model(tiny, threads=1, batch=4)
    step, steps = tritium._c.library.tritium_step, []

    def interrupted_step(*arguments):
        steps.append(step(*arguments))
        signal.raise_signal(signal.SIGINT)

    prompt = list(range(40))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # CI may ignore it
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tritium._c.library, "tritium_step", interrupted_step)
        model.generate(prompt)
    signal.signal(signal.SIGINT, previous)
    assert steps == [0]
    assert model.generate(prompt, max_tokens=1).cached_tokens == 4


def test_ctrl_c_cancels_a_conversion(site, tmp_path):
    """The signal comes at the first report of progress, which waits until it has been seen. It is
    repeated, since Python sleeps through one that comes just before it waits for a lock."""
    script = """if True:
        import signal, sys, threading, time, tritium
        first = [KeyboardInterrupt]
        def interrupt_once(*_):
            if first:
                raise first.pop()
        signal.signal(signal.SIGINT, interrupt_once)
        sys.setswitchinterval(1000)  # so that it finds the main thread waiting
        Progress = tritium._c.Progress
        def interrupting(go_on):
            def report(*_):
                while go_on():
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                    time.sleep(0.01)
                return go_on()
            return Progress(report)
        tritium._c.Progress = interrupting
        tritium.convert(*sys.argv[1:])
    """
    result = python(site, "-c", script, DATA / "tiny/packed", tmp_path / "model.trit")
    assert result.stderr.endswith("KeyboardInterrupt\n")
    assert os.listdir(tmp_path) == []


def test_a_forked_child_is_told_to_open_its_own(site, tiny):
    script = """if True:
        import os, sys, tritium
        model = tritium.Model(sys.argv[1], threads=2)
        if os.fork():
            os.wait()
        print(len(model.generate("a", max_tokens=3).tokens))
    """
    result = python(site, "-c", script, tiny)
    assert "does not survive a fork" in result.stderr
    assert (result.returncode, result.stdout) == (0, "3\n")


def test_the_module_is_the_command(site, tritium):
    assert python(site, "-m", "tritium", "--version").stdout == run("--version").stdout.decode()
    assert tritium.__version__ in run("--version").stdout.decode()
    assert python(site, "-m", "tritium", "frobnicate").returncode == 2
