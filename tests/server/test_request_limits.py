"""Past a limit on a request, in any API or in a batch, the refusal is clear, quick and cheap."""

import json
import re
import resource

import pytest
from support import large_requests as large
from support.limits import CPU_SECONDS, SANITIZED
from support.program import run
from support.server import COMPLETIONS, Server

MEMORY = 256 << 20  # the threads' stacks count too

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")


def cap(pid=0):
    if not SANITIZED:
        resource.prlimit(pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY, MEMORY))


@pytest.fixture(scope="module")
def capped(tiny):
    with Server(tiny) as server:
        cap(server.process.pid)
        yield server


def refusal(server, path, body, status=400):
    response = server.request("POST", path, body)
    assert response.status == status, response.body
    error = json.loads(response.body)["error"]
    return error if isinstance(error, str) else error["message"]


@pytest.mark.parametrize("api", large.APIS)
@pytest.mark.parametrize(
    ("shape", "limit"), [(large.messages, 4096), (large.tools, 128), (large.calls, 128)]
)
def test_a_count_is_allowed_up_to_its_limit(capped, api, shape, limit):
    assert "the context holds" in refusal(capped, *shape(api, limit))
    assert str(limit) in refusal(capped, *shape(api, limit + 1))
    assert re.search("4096|128", refusal(capped, *shape(api, 18_000)))


@pytest.mark.parametrize("api", large.APIS)
def test_too_many_bytes_and_too_much_nesting(capped, api):
    assert "4194304 bytes" in refusal(capped, *large.parts(api, 80_000), status=413)
    assert "depth" in refusal(capped, large.APIS[api], b'{"tools":' + b"[" * 1_000_000)


@pytest.mark.parametrize("api", ["responses", "anthropic"])
def test_many_parts_of_reasoning_take_linear_time(capped, api):
    path, body = large.thoughts(api, 45_000)
    assert capped.request("POST", path, body | {"max_tokens": 1}).status == 200


def test_a_batch_refuses_a_line_that_is_too_long_and_parses_large_ones_in_turn(tiny, tmp_path):
    def line(objects):
        body = b'{"prompt": "a", "max_tokens": 1, "metadata": [%s{}]}' % (b"{}," * objects)
        return b'{"url": "%s", "body": %s}\n' % (COMPLETIONS.encode(), body)

    # Parsed, each of the first eight takes some 45 MB.
    (tmp_path / "in.jsonl").write_bytes(line(190_000) * 8 + line(6_000_000) + line(0))
    command = "batch", tiny, "-f", tmp_path / "in.jsonl", "-t", 1, "--parallel", 4
    lines = run(*command, status=1, preexec_fn=cap).stdout.splitlines()
    *large_ones, too_long, small = [json.loads(line)["error"] for line in lines]
    assert [*large_ones, small] == [None] * 9
    assert too_long["code"] == "request_too_large"
    assert "line 9: it is over the limit of 16777216 bytes" in too_long["message"]
