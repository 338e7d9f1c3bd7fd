"""`tritium batch`: the server's answers from file to file, and going on after a kill."""

import json
import random
import shutil
import signal
import time

import pytest
from support.damage import CHANGED, shrink
from support.program import DATA, refusal, run, run_json, start
from support.server import CHAT, COMPLETIONS, ENDLESS_REPLY, PATIENCE, user, wait_until


def request(custom_id, url=COMPLETIONS, **body):
    return {"custom_id": custom_id, "method": "POST", "url": url, "body": body}


def sampled(count, max_tokens=6):
    return [
        request(f"r{i}", prompt=f"ROMEO {i}:", max_tokens=max_tokens, seed=i) for i in range(count)
    ]


def stable(result):
    """Without what differs from run to run."""
    return result["id"], result["custom_id"], result["response"]["body"]["choices"]


class Job:
    def __init__(self, model, folder):
        self.model, self.input, self.output = model, folder / "in.jsonl", folder / "out.jsonl"

    def write(self, requests):
        lines = [
            line if isinstance(line, bytes) else json.dumps(line).encode() for line in requests
        ]
        self.input.write_bytes(b"".join(line + b"\n" for line in lines))
        return self

    def arguments(self, *flags):
        return "batch", self.model, "-f", self.input, "-o", self.output, "-t", 1, *flags

    def run(self, *flags, **options):
        self.remarks = run(*self.arguments(*flags), **options).stderr.decode()
        return [json.loads(line) for line in self.output.read_bytes().splitlines()]

    def written(self):
        return self.output.read_bytes() if self.output.exists() else b""


@pytest.fixture
def job(tiny, tmp_path):
    return Job(tiny, tmp_path)


# ---- Results


def test_results_are_the_servers_in_the_requests_order(job, server):
    tool = {"type": "function", "function": {"name": "now"}}
    schema = {"type": "json_schema", "json_schema": {"schema": {"enum": ["aye", "nay"]}}}
    requests = [
        request("long", prompt="ROMEO:", max_tokens=80, ignore_eos=True, seed=2**64 - 2),
        request("é\n", CHAT, messages=[user("Who?")], max_tokens=5, n=3, seed=1, logprobs=True),
        request(7, CHAT, messages=[user("Well?")], response_format=schema, seed=2),
        request("none", prompt=["A", "B"], max_tokens=0, echo=True, logprobs=1, seed=3),
    ]
    forced = request("call", CHAT, messages=[user("Now?")], tools=[tool], tool_choice=tool)
    responses = request("response", "/v1/responses", input="Hi", max_output_tokens=16)
    *results, call, response = job.write([*requests, forced, responses]).run()
    for asked, result in zip(requests, results, strict=True):
        assert set(result) == {"id", "custom_id", "response", "error"}
        assert set(result["response"]) == {"status_code", "request_id", "body"}
        assert (result["response"]["status_code"], result["error"]) == (200, None)
        expected = server.post(asked["url"], **asked["body"]).json()["choices"]
        assert stable(result)[1:] == (asked["custom_id"], expected)
    assert stable(call)[2][0]["message"]["tool_calls"][0]["function"]["name"] == "now"
    assert response["response"]["body"]["object"] == "response"


def test_the_flags_are_defaults_and_give_the_reply_of_run(job):
    flags = "-n", 9, "--seed", 5, "--temp", 0.8, "--stop", "the"
    asked = request("a", "/chat/completions", messages=[user("Who goes there?")], colour="red")
    text = json.dumps(asked).encode()
    done = run("batch", job.model, "-f", "-", *flags, input=text)
    expected = run_json("run", job.model, "--chat", "-p", "Who goes there?", *flags)["text"]
    assert stable(json.loads(done.stdout))[2][0]["message"]["content"] == expected
    assert b"unknown field `colour`" in done.stderr


def test_embeddings(embedder, tmp_path):
    (result,) = Job(embedder, tmp_path).write([request("a", "/v1/embeddings", input="Hi")]).run()
    expected = run_json("embed", embedder, "-p", "Hi")["embeddings"][0]
    assert result["response"]["body"]["data"][0]["embedding"] == pytest.approx(expected, abs=1e-7)


def test_a_bad_line_is_reported_in_its_place(job):
    good = sampled(1)[0]
    cases = [
        (b'{"custom_id": "cut', None, "invalid_json_line", "not valid JSON"),
        (b'{"custom_id": "\xff"}', None, "invalid_json_line", "0xff"),
        (b"[1]", None, "invalid_request", "needs a `body`"),
        ({"custom_id": "bare", "prompt": "a"}, None, "invalid_request", "needs a `body`"),
        (good | {"method": "GET"}, None, "invalid_request", "`method`"),
        (good | {"url": "/metrics"}, None, "invalid_url", "/v1/chat/completions"),
        (request("s", prompt="a", stream=True), None, "invalid_request", "cannot stream"),
        (request("t", prompt="a", temperature=9), 400, "invalid_request", "`temperature`"),
        (request("c", prompt=[5] * 600), 400, "context_length_exceeded", "600 tokens"),
        (request("e", "/v1/embeddings", input="a"), 400, "invalid_request", "embedding model"),
    ]
    job.write([b"", *(line for case in cases for line in (case[0], good))])
    results = job.run(status=1)
    assert "10 of 20 requests failed" in job.remarks and "Line 2: " in job.remarks
    for index, (line, status, code, phrase) in enumerate(cases):
        bad, after = results[2 * index : 2 * index + 2]
        assert bad["custom_id"] == (line["custom_id"] if isinstance(line, dict) else None)
        assert (bad["response"] and bad["response"]["status_code"]) == status
        assert bad["error"]["code"] == code and phrase in bad["error"]["message"]
        assert bad["error"]["message"].startswith(f"line {2 * index + 2}: ")
        assert stable(after)[1:] == stable(results[1])[1:]
    assert len({result["id"] for result in results}) == 20
    assert job.run(status=1) == results and "10 of 20 requests failed" in job.remarks
    assert "10 of those failed, and are tried again only" in job.remarks


def test_a_numeric_id_is_never_rounded(job):
    ids = 2**63 - 1, 2**63, str(2**63)
    kept, refused, quoted = job.write([request(i, prompt="a") for i in ids]).run(status=1)
    assert (kept["custom_id"], refused["custom_id"], quoted["custom_id"]) == (ids[0], None, ids[2])
    assert "put it in quotes" in refused["error"]["message"]


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", " \r\n\t\r\n"), ("utf-8", "\r")]
)
def test_a_file_as_editors_save_it(job, encoding, end):
    expected = job.write(sampled(3)).run()
    job.output.unlink()
    job.input.write_bytes(end.join(map(json.dumps, sampled(3))).encode(encoding))
    assert list(map(stable, job.run())) == list(map(stable, expected))


def test_more_requests_than_may_wait_to_be_written(job):
    lines = [request("first", prompt="A", max_tokens=200, ignore_eos=True), *[b"{}"] * 5000]
    results = job.write([*lines, *sampled(1)]).run(status=1)
    assert [result["custom_id"] for result in results] == ["first", *[None] * 5000, "r0"]
    assert results[-2]["error"]["message"].startswith("line 5001: ")


# ---- Sharing


@pytest.mark.parametrize(
    ("kind", "own_tokens", "readings"),
    [("attention", 25, 1), ("recurrent", 25, 2), ("recurrent", 5, 1)],
)
def test_a_common_start_is_read_once(tiny, tmp_path, kind, own_tokens, readings):
    model = tiny if kind == "attention" else DATA / "versions/version-2-grouped.trit"
    start = random.Random(0).choices(range(300), k=150)
    prompts = [start + [i] * own_tokens for i in range(12)]
    requests = [
        request(i, prompt=p, max_tokens=4, logprobs=3, seed=i) for i, p in enumerate(prompts)
    ]
    job = Job(model, tmp_path).write(requests)
    results = job.run("-b", 8)  # so that the others come while the first is being read
    usages = [result["response"]["body"]["usage"] for result in results]
    cached = sorted(usage["prompt_tokens_details"]["cached_tokens"] for usage in usages)
    assert cached == [0] * readings + [150] * (12 - readings)

    job.output.unlink()
    (alone,) = job.write(requests[-1:]).run()
    assert stable(alone)[1:] == stable(results[-1])[1:]


def test_a_tight_budget_changes_no_reply(job):
    expected = job.write(sampled(12)).run()
    job.output.unlink()
    assert list(map(stable, job.run("--cache-bytes", 1_000_000))) == list(map(stable, expected))


# ---- Going on


def test_kills_at_random_moments_lose_and_repeat_nothing(job):
    expected = job.write(sampled(300)).run()
    job.output.unlink()
    chance = random.Random(1)
    interrupted = 0
    for turn in range(12):
        before = job.written()
        whole = before[: before.rfind(b"\n") + 1]
        with start(*job.arguments("--parallel", chance.randint(1, 4))) as process:
            if turn % 3:  # otherwise while it starts and reads the old results
                goal = whole.count(b"\n") + chance.randint(1, 8)
                wait_until(lambda goal=goal: job.written().count(b"\n") >= min(goal, 300))
            time.sleep(chance.uniform(0, 0.01))
            process.send_signal(signal.SIGINT if turn % 6 == 2 else signal.SIGKILL)
        interrupted += process.returncode < 0 and job.written().count(b"\n") < 300
        assert job.written().startswith(whole)  # with their random ids, so none was made again
        if turn % 2:
            job.output.write_bytes(job.written()[: -chance.randint(1, 300)])
    assert interrupted
    assert list(map(stable, job.run())) == list(map(stable, expected))


@pytest.mark.parametrize("tail", [0, 1, 16, 40, 60, -1, "zeros"])
def test_a_torn_last_line_is_written_again(job, tail):
    expected = job.write(sampled(4)).run()
    first, second, third, _ = job.written().splitlines(keepends=True)
    job.output.write_bytes(
        first + second + (third[:9] + bytes(900) if tail == "zeros" else third[:tail])
    )
    assert list(map(stable, job.run("--parallel", 2, "-b", 16))) == list(map(stable, expected))
    assert job.written().startswith(first + second) and "2 of the 4 results" in job.remarks


def test_requests_may_be_added(job):
    first = job.write(sampled(2)).run()
    assert job.write(sampled(3)).run()[:2] == first
    assert job.written().count(b"\n") == 3


@pytest.mark.parametrize(
    ("change", "flags", "phrase"),
    [
        (lambda job: job.output.write_text("my notes"), [], "line 1 is not a result"),
        (lambda job: job.output.write_bytes(bytes(50)), [], "line 1 is not a result"),
        (lambda job: job.output.write_bytes(job.written()[:99] + b"\n"), [], "line 1 is damaged"),
        (lambda job: job.write(sampled(1)), [], "more results than there are requests"),
        (lambda job: job.write(sampled(3)[::2]), [], "line 2 answers another request"),
        (lambda job: None, ["--temp", 0], "another model, or other options"),
        (lambda job: None, ["--kv", "q8"], "another model, or other options"),
        (lambda job: vars(job).update(model=DATA / "versions/version-2.trit"), [], "another model"),
    ],
)
def test_another_jobs_output_is_left_alone(job, change, flags, phrase):
    job.write(sampled(2)).run()
    change(job)
    before = job.written()
    assert phrase in refusal(*job.arguments(*flags))
    assert job.written() == before


def test_another_tokenizer_is_another_job(job, tmp_path):
    tokenizer = json.loads((DATA / "tiny/packed/tokenizer.json").read_text())
    tokenizer["model"]["merges"].pop()
    other = tmp_path / "tokenizer.json"
    other.write_text(json.dumps(tokenizer))
    first = job.write(sampled(1)).run("--tokenizer", other)
    assert job.write(sampled(2)).run("--tokenizer", other)[:1] == first
    assert "other options" in refusal(*job.arguments())


def test_a_changed_model_stops_the_job_and_fails_no_request(roomy, tmp_path):
    model = shutil.copy(roomy, tmp_path / "model.trit")
    job = Job(model, tmp_path).write([*sampled(1), request("endless", **ENDLESS_REPLY)])
    with start(*job.arguments()) as process:
        try:
            wait_until(lambda: job.written().endswith(b"\n"))
            shrink(model)
            assert process.wait(PATIENCE) == 1
        finally:
            process.kill()
        assert CHANGED in process.stderr.read().decode()
    shutil.copy(roomy, model)
    assert [result["error"] for result in job.write(sampled(2)).run()] == [None, None]


def test_one_job_at_a_time_and_ctrl_c_keeps_what_is_done(roomy, tmp_path):
    job = Job(roomy, tmp_path).write([*sampled(1), request("endless", **ENDLESS_REPLY)])
    with start(*job.arguments()) as process:
        try:
            wait_until(lambda: job.written().endswith(b"\n"))
            assert "already being written" in refusal(*job.arguments())
        finally:
            process.send_signal(signal.SIGINT)
        assert b"The same command goes on" in process.stderr.read()
    assert process.returncode == -signal.SIGINT
    assert json.loads(job.written())["custom_id"] == "r0"


def test_the_input_is_not_the_output(job):
    job.write(sampled(1)).output = job.input
    assert "the same file" in refusal(*job.arguments(), status=2)
