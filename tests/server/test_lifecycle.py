"""Starting, stopping, watching, and changing the model's file meanwhile."""

import fcntl
import json
import resource
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.damage import CHANGED, shrink
from support.program import refusal, run
from support.server import COMPLETIONS, ENDLESS_REPLY, PATIENCE, Response, parse_events, wait_until


def test_a_port_in_use(server, tiny):
    message = refusal("serve", tiny, "--port", server.port, timeout=PATIENCE)
    assert f"port {server.port}" in message and "in use" in message


def test_more_connections_than_open_files(tiny):
    def restrict():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    message = refusal("serve", tiny, "--port", 0, preexec_fn=restrict, timeout=PATIENCE)
    assert "--max-connections" in message


def test_a_restart_can_take_the_same_port(serve, tiny):
    first = serve(tiny)
    with first.begin({"prompt": "a"}) as kept_alive:
        Response.read(kept_alive)
        first.process.send_signal(signal.SIGINT)
        assert first.process.wait(PATIENCE) == 0
    assert serve(tiny, port=first.port).get("/health").json() == {"status": "ok"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_lets_running_replies_finish_and_turns_the_rest_away(
    serve, roomy, hangups, number
):
    server = serve(roomy, "--parallel", 2, "--grace", 3600)
    endless = server.begin(ENDLESS_REPLY)
    server.await_metrics(slots_busy=1)
    with endless, server.begin(ENDLESS_REPLY | {"max_tokens": 600, "stream": True}) as finite:
        assert finite.recv(1, socket.MSG_PEEK)  # a stream's status comes once it runs
        server.process.send_signal(number)
        wait_until(lambda: server.get("/health").status == 503)
        server.process.send_signal(signal.SIGHUP)  # a terminal that closes sends several
        assert server.post(COMPLETIONS, prompt="a").error(503)["code"] == "shutting_down"
        last = parse_events(Response.read(finite).body)[-1]
        assert last["choices"][0]["finish_reason"] == "length"
    assert server.process.wait(PATIENCE) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_under_nohup_a_hangup_stays_ignored(serve, tiny):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        server = serve(tiny)
    finally:
        signal.signal(signal.SIGHUP, before)
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(status.split("SigIgn:")[1].split()[0], 16) >> (signal.SIGHUP - 1) & 1


@pytest.mark.parametrize("grace", [0, 3600], ids=["grace runs out", "second signal"])
def test_replies_that_are_cut_short_end_with_an_error(serve, roomy, grace):
    server = serve(roomy, "--parallel", 2, "--grace", grace)
    plain, stream = server.begin(ENDLESS_REPLY), server.begin(ENDLESS_REPLY | {"stream": True})
    server.await_metrics(slots_busy=2)
    assert stream.recv(1, socket.MSG_PEEK)
    with plain, stream, server.begin(ENDLESS_REPLY) as waiting:
        server.await_metrics(requests_queued=1)
        server.process.terminate()
        assert Response.read(waiting).error(503)["code"] == "shutting_down"
        if grace:
            server.process.terminate()
        last = Response.read(stream).body.decode().split("\n\n")[-2].removeprefix("data: ")
        assert json.loads(last)["error"] == Response.read(plain).error(503)
    assert server.process.wait(PATIENCE) == 0


def convert_over(model, other):
    run("convert", other, "-o", model)


def copy_over(model, other):
    shutil.copyfile(other, model)  # as `cp` does: it truncates the very file that is mapped


def delete(model, _):
    model.unlink()


@pytest.mark.parametrize("replace", [convert_over, copy_over, delete])
def test_replacing_the_file_does_not_harm_a_running_server(serve, roomy, tmp_path, replace):
    model, other = shutil.copy(roomy, tmp_path / "model.trit"), tmp_path / "other.trit"
    run("synth", "--shape", "small", "-o", other, "-t", 1)
    if replace is copy_over and not grants_leases(model):
        pytest.skip("this file system grants no leases")
    server = serve(model)
    before = server.complete("ROMEO:", echo=True, logprobs=1)["choices"]
    with server.begin(ENDLESS_REPLY):
        server.await_metrics(slots_busy=1)
        replace(model, other)
        assert server.complete("ROMEO:", echo=True, logprobs=1)["choices"] == before
        assert server.metrics()["slots_busy"] == 1
    assert ("being overwritten" in server.log()) == (replace is copy_over)
    if model.exists():
        assert serve(model).complete("ROMEO:", echo=True, logprobs=1)["choices"] != before


def test_touching_the_file_changes_nothing(serve, tiny, tmp_path):
    model = shutil.copy(tiny, tmp_path / "model.trit")
    if not grants_leases(model):
        pytest.skip("this file system grants no leases")
    server = serve(model)
    before = server.text("ROMEO:")
    subprocess.run(["touch", model], check=True)
    wait_until(lambda: grants_leases(model))  # as it does once the server has renewed its own
    assert server.text("ROMEO:") == before
    assert "being overwritten" not in server.log()
    shrink(model)
    assert server.text("ROMEO:") == before


def test_a_server_that_cannot_hold_a_writer_back_warns_and_then_stops(serve, tiny, tmp_path):
    model = shutil.copy(tiny, tmp_path / "model.trit")
    can_tell = grants_leases(model)
    with model.open("r+b") as writer:
        server = serve(model)
        assert ("open for writing" in server.log()) == can_tell
        writer.truncate(0)
    assert server.process.wait(PATIENCE) == 1
    assert CHANGED in server.log()


def grants_leases(path):
    with path.open("rb") as file:
        try:
            return fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK) == 0
        except (AttributeError, OSError):
            return False


def test_metrics_and_the_log_count_what_happened(serve, tiny):
    server = serve(tiny, "--log-requests")
    for _ in range(2):
        server.complete([1, 2, 3], max_tokens=5)
    server.get("/%1b[2J")
    server.await_metrics(
        prompt_tokens_total=6,
        cached_tokens_total=2,
        completion_tokens_total=10,
        first_token_seconds_count=2,
        slots=8,
        **{'responses_total{code="404"}': 1, 'reply_seconds_bucket{le="+Inf"}': 2},
    )
    wait_until(lambda: "GET /?[2J 404" in server.log())
    wait_until(lambda: server.log().count("POST /v1/completions 200") == 2)
