"""Three replicas behind nginx, configured by the very block that docs/server.md shows."""

import contextlib
import http.client
import os
import re
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.program import ROOT
from support.server import (
    CHAT,
    ENDLESS_REPLY,
    Client,
    streamed_text,
    user,
    wait_until,
)

CLIENTS = 6


def documented_configuration(port, replicas):
    block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/server.md").read_text(), re.DOTALL)[1]
    ports = {8080: port} | {8081 + i: replica.port for i, replica in enumerate(replicas)}
    return re.sub(r"127\.0\.0\.1:(\d+)", lambda m: f"127.0.0.1:{ports[int(m[1])]}", block)


@contextlib.contextmanager
def nginx(folder, replicas):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        proxy = Client(probe.getsockname()[1])
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log nginx.log; events {}\n"
        "http { access_log off;\n"
        + "".join(f"{kind}_temp_path temporary;\n" for kind in kinds)
        + documented_configuration(proxy.port, replicas)
        + "}\n"
    )
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    with subprocess.Popen(
        [program, "-p", folder, "-c", "nginx.conf", "-e", "nginx.log"]
    ) as process:
        try:
            wait_until((folder / "nginx.pid").exists)  # written once it listens
            yield proxy
        finally:
            process.terminate()


@pytest.fixture
def cluster(serve, roomy, tmp_path):
    replicas = [serve(roomy) for _ in range(3)]
    with nginx(tmp_path, replicas) as proxy:
        yield proxy, replicas


def ask(client, seed, stream):
    fields = {"messages": [user("Speak")], "temperature": 1, "seed": seed, "max_tokens": 24}
    if stream:
        return streamed_text(client.stream(CHAT, **fields))
    return client.post(CHAT, **fields).json()["choices"][0]["message"]["content"]


@pytest.mark.parametrize("end", ["kill", "terminate"])
def test_a_replica_is_lost_under_load(cluster, end):
    proxy, (lost, *others) = cluster
    expected = [ask(others[0], seed, False) for seed in range(CLIENTS)]
    answered, broken, done = [], [], threading.Event()

    def keep_asking(seed):
        stream = seed % 2 == 1
        while not done.is_set():
            try:
                answered.append(ask(proxy, seed, stream) == expected[seed])
            except http.client.IncompleteRead:
                broken.append(stream)

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_asking, seed) for seed in range(CLIENTS)]
        try:
            wait_until(lambda: len(answered) > 40 and lost.metrics()["slots_busy"] > 1)
            getattr(lost.process, end)()
            lost.process.wait()
            goal = len(answered) + 60
            wait_until(lambda: len(answered) > goal)
        finally:
            done.set()
            for client in clients:
                client.result()

    print(f"{end}: {len(answered)} replies, {len(broken)} broken streams")
    assert all(answered)
    # Only a stream that has begun cannot be sent elsewhere, and a clean stop lets it finish.
    assert all(broken) and len(broken) <= (CLIENTS // 2 if end == "kill" else 0)
    assert all(replica.metrics()["reply_seconds_count"] > CLIENTS for replica in others)


def test_streams_are_not_buffered_and_leaving_cancels_through_the_proxy(cluster):
    proxy, replicas = cluster
    with proxy.begin(ENDLESS_REPLY | {"stream": True}) as connection:
        assert any(line.startswith(b"data: ") for line in connection.makefile("rb"))
    wait_until(lambda: sum(r.metrics()["requests_cancelled_total"] for r in replicas) == 1)


def test_the_page_may_call_the_api_through_the_proxy(cluster):
    proxy, _ = cluster
    assert proxy.get("/v1/models", {"Origin": proxy.url}).status == 200
