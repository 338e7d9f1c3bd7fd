"""--prompt-cache, in each command that has it. tests/exact/test_prompt_cache.c compares bits."""

import json
import re
import resource
import signal
import struct

import pytest
from support.limits import cap
from support.program import DATA, refusal, run, run_json
from support.server import COMPLETIONS, Server

KEPT = DATA / "prompt_cache"
KEPT_RUN = "run", KEPT / "model.trit", "--ids", " ".join(str(i * 7 % 16) for i in range(20))
KEPT_FLAGS = "--kv", "q8", "-n", 8, "--seed", 1, "--ignore-eos"
DOCUMENT = "All the world's a stage, and all the men and women merely players. " * 8


@pytest.fixture(params=["attention", "recurrent"])
def model(request, tiny):
    return tiny if request.param == "attention" else DATA / "versions/version-2-grouped.trit"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "prompt.cache"


def ask(model, *flags, question="Who?", **options):
    """The JSON, and the remarks."""
    fixed = "-p", DOCUMENT + question, "-n", 6, "--seed", 3, "-t", 1, "--json"
    result = run("run", model, *fixed, *flags, **options)
    return json.loads(result.stdout), result.stderr.decode()


def test_a_private_file_stays_private(tiny, cache):
    cache.touch(0o600)
    ask(tiny, "--prompt-cache", cache, umask=0o022)
    assert cache.stat().st_size and cache.stat().st_mode & 0o777 == 0o600


def test_run_reads_a_document_once(model, cache):
    cache.touch()  # as mktemp leaves it
    first, remarks = ask(model, "--prompt-cache", cache)
    assert (first["cached_tokens"], remarks) == (0, "")
    again, _ = ask(model, "--prompt-cache", cache)
    assert again["cached_tokens"] == len(first["prompt_ids"]) - 1
    assert again["ids"] == first["ids"] == ask(model)[0]["ids"]

    question = "And what, good sir, are their exits and their entrances?"
    ask(model, "--prompt-cache", cache, question=question)
    before = cache.read_bytes()
    other, _ = ask(model, "--prompt-cache", cache, "--prompt-cache-ro", question="Why?")
    assert other["cached_tokens"] >= len(first["prompt_ids"]) - 64
    assert other["ids"] == ask(model, question="Why?")[0]["ids"]
    assert cache.read_bytes() == before


def test_chat_reads_its_system_message_once(model, cache):
    def chat(*flags, lines):
        result = run("chat", model, "--system", DOCUMENT, "-n", 4, "--seed", 3, *flags, input=lines)
        counts = re.search(r"prompt (\d+) tokens, (\d+) new", result.stderr.decode())
        return result.stdout, int(counts[2]) / int(counts[1])

    assert chat("--prompt-cache", cache, lines=b"One\nTwo\nThree\nFour\nFive\n")[1] == 1
    replies, share_read = chat("--prompt-cache", cache, lines=b"Six\nSeven\n")
    assert share_read < 0.25
    assert replies == chat(lines=b"Six\nSeven\n")[0]


def test_the_server_and_a_batch_keep_their_longest_prompt(model, cache):
    body = {"prompt": DOCUMENT, "max_tokens": 3, "seed": 1, "logprobs": 2}
    with Server(model, "--prompt-cache", cache) as server:
        first = server.post(COMPLETIONS, **body).json()
        server.post(COMPLETIONS, prompt="Short").json()
    line = json.dumps({"url": COMPLETIONS, "body": body}).encode()
    result = run("batch", model, "-f", "-", "--prompt-cache", cache, input=line)
    again = json.loads(result.stdout)["response"]["body"]
    assert again["choices"] == first["choices"]
    usage = again["usage"]
    assert usage["prompt_tokens_details"]["cached_tokens"] == usage["prompt_tokens"] - 1


@pytest.mark.parametrize(
    ("spoil", "phrase"),
    [
        (lambda cache: cache.write_bytes(cache.read_bytes()[:-999]), "is damaged"),
        (lambda cache: cache.write_bytes((KEPT / "version-1.cache").read_bytes()), "another model"),
    ],
)
def test_a_stale_or_damaged_file_is_named_and_rebuilt(tiny, cache, spoil, phrase):
    expected, _ = ask(tiny, "--prompt-cache", cache)
    good = cache.read_bytes()
    spoil(cache)
    reply, remarks = ask(tiny, "--prompt-cache", cache)
    assert phrase in remarks and str(cache) in remarks and "rebuilt" in remarks
    assert (reply["ids"], reply["cached_tokens"]) == (expected["ids"], 0)
    assert cache.read_bytes() == good


def test_a_fine_tune_of_the_same_shape_is_another_model(tiny, tmp_path, cache):
    run("convert", DATA / "tiny/divide", "-o", tmp_path / "other.trit")
    ask(tiny, "--prompt-cache", cache)
    assert "another model" in ask(tmp_path / "other.trit", "--prompt-cache", cache)[1]


@pytest.mark.parametrize("command", [["run", "-p", "Hi"], ["chat"], ["serve", "--port", 0]])
def test_another_kind_of_file_is_never_overwritten(tiny, cache, command):
    cache.write_text(DOCUMENT)
    assert "is not a prompt cache" in refusal(*command, tiny, "--prompt-cache", cache, timeout=60)
    assert cache.read_text() == DOCUMENT


def test_what_cannot_work_is_said_before_the_prompt_is_read(tiny, cache):
    command = "run", tiny, "-p", "Hi"
    assert "there is no folder" in refusal(*command, "--prompt-cache", cache / "x")
    assert "ordinary file" in refusal(*command, "--prompt-cache", cache.parent)
    assert "no prompt cache" in refusal(*command, "--prompt-cache", cache, "--prompt-cache-ro")
    assert "needs --prompt-cache" in refusal(*command, "--prompt-cache-ro", status=2)


def test_a_full_disk_costs_neither_the_reply_nor_the_old_file(tiny, cache):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    ask(tiny, "--prompt-cache", cache)
    before = cache.read_bytes()
    reply, remarks = ask(tiny, "--prompt-cache", cache, question="Why?", preexec_fn=limit_files)
    assert "was not saved" in remarks and len(reply["ids"]) == 6
    assert [path.read_bytes() for path in cache.parent.glob("prompt.*")] == [before]


def test_a_file_of_version_1_is_still_read_and_written(cache):
    kept = "--prompt-cache", KEPT / "version-1.cache", "--prompt-cache-ro"
    reply = run_json(*KEPT_RUN, *KEPT_FLAGS, *kept)
    assert reply["cached_tokens"] == 19
    assert reply["ids"] == run_json(*KEPT_RUN, *KEPT_FLAGS, "--prompt-cache", cache)["ids"]
    assert cache.read_bytes() == (KEPT / "version-1.cache").read_bytes()


TOKENS, MODEL, STATES = 12, 16, 44  # where the header has them


@pytest.mark.parametrize(
    ("field", "value", "size", "phrase"),
    [
        (TOKENS, 20, 1 << 40, "longer than its header"),
        (TOKENS, 2**32 - 1, 1 << 40, "the model's context allow"),
        (MODEL, 0, 1 << 40, "another model"),
        (TOKENS, 2**32 - 1, None, "is damaged"),
        (STATES, 2**32 - 1, None, "is damaged"),
    ],
)
def test_a_file_past_the_limits_costs_little(cache, field, value, size, phrase):
    data = bytearray((KEPT / "version-1.cache").read_bytes())
    struct.pack_into("<I", data, field, value)
    with cache.open("wb") as file:
        file.write(data)
        file.truncate(size)
    flags = "--prompt-cache", cache, "-t", 1
    assert phrase in run(*KEPT_RUN, *KEPT_FLAGS, *flags, preexec_fn=cap).stderr.decode()
    assert cache.read_bytes() == (KEPT / "version-1.cache").read_bytes()
