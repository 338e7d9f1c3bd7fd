"""The cache and the files that commands write: changes, kills, full disks, concurrency."""

import contextlib
import json
import os
import pty
import random
import resource
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from support.checkpoints import copy_model, trit_records
from support.hub import folder_files
from support.program import DATA, cached_names, pulled, refusal, run, run_json, start

PACKED = DATA / "tiny/packed"
REPO = "acme/tiny"
KILLS = int(os.environ.get("TRITIUM_TEST_KILLS", "6"))


@pytest.fixture
def source(tmp_path):
    return copy_model(PACKED, tmp_path / "source")


def is_converted(model):
    return b"Converted" in run("pull", model, "-t", 1).stderr


def leftovers(folder):
    return [
        path for path in folder.rglob("*") if path.suffix in (".partial", ".incomplete", ".lock")
    ]


# ---- When a source is converted


def test_a_source_is_converted_once_by_whatever_path(source, tmp_path, tiny):
    (tmp_path / "link").symlink_to(source)
    assert is_converted(source)
    (source / "README.md").write_text("not a part of the model")
    assert not is_converted(tmp_path / "link")
    assert not is_converted(f"{source}/../source/")
    assert pulled(source) == tiny.read_bytes()
    assert cached_names() == [str(source)]


def test_a_trit_file_stays_out_of_the_cache(tiny, private_cache):
    assert run_json("pull", tiny)["path"] == str(tiny)
    assert not private_cache.exists()


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("config.json", lambda data: data.replace(b"500000.0", b"100000.0")),
        ("model.safetensors", lambda data: data[:500_000] + b"\0\0" + data[500_002:]),
    ],
)
def test_a_change_is_seen_even_if_size_and_time_are_kept(source, file, change):
    before = pulled(source)
    times = (source / file).stat()
    (source / file).write_bytes(change((source / file).read_bytes()))
    os.utime(source / file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert pulled(source) != before


def test_a_source_that_has_gone_bad_is_not_answered_from_the_cache(source):
    pulled(source)
    (source / "model.safetensors").write_bytes(b"version https://git-lfs.github.com/spec/v1\n")
    assert "Git LFS pointer" in refusal("run", source, "-p", "a")


@pytest.mark.parametrize("file", ["model.trit", "entry.json"])
def test_a_cut_off_entry_is_made_again(source, private_cache, file):
    whole = pulled(source)
    path = next(private_cache.rglob(file))
    os.truncate(path, path.stat().st_size // 2)
    assert cached_names() == []
    assert pulled(source) == whole


def test_another_converter_converts_again(source, private_cache):
    pulled(source)
    record = next(private_cache.rglob("entry.json"))
    record.write_text(json.dumps(json.loads(record.read_text()) | {"converter": "older"}))
    assert is_converted(source)


# ---- Where it is, and what it holds


@pytest.mark.parametrize(
    ("variable", "below"), [("XDG_CACHE_HOME", "tritium"), ("HOME", ".cache/tritium")]
)
def test_the_default_place_follows_xdg(tmp_path, variable, below):
    path = run_json("pull", PACKED, env={variable: str(tmp_path)})["path"]
    assert Path(path).is_relative_to(tmp_path / below)


def test_a_cache_that_cannot_be_made_names_the_way_out(private_cache):
    private_cache.write_text("a file")
    assert "TRITIUM_CACHE" in refusal("pull", PACKED)
    assert "TRITIUM_CACHE" in refusal("pull", PACKED, env={})


@pytest.mark.parametrize(
    "name", ["my model (v2)", "模型 مودل", "-rf", "a\nb", "caf\udce9", "n" * 250]
)
def test_odd_paths_work(tmp_path, monkeypatch, tiny, name):
    monkeypatch.setenv("TRITIUM_CACHE", str(tmp_path / "кэш folder"))
    monkeypatch.chdir(tmp_path)
    copy_model(PACKED, tmp_path / name)
    path = run("pull", "-t", 1, "--", name).stdout.decode().removesuffix("\n")
    assert Path(path).read_bytes() == tiny.read_bytes()
    assert len(cached_names()) == 1
    run("rm", "--", name)
    assert cached_names() == []


def test_rm_removes_the_entry_and_nothing_else(source, private_cache, tmp_path):
    pulled(source)
    pulled(DATA / "tiny/i2_s.gguf")
    assert len(run("list").stdout.splitlines()) == 2
    for name in ("..", ".", "../..", "/", private_cache, "acme/absent"):
        assert "is not in the cache" in refusal("rm", name)
    run("rm", source)
    assert folder_files(source) == folder_files(PACKED)
    assert cached_names() == [str(DATA / "tiny/i2_s.gguf")]


def test_an_entry_can_be_removed_after_its_source_is_gone(source):
    pulled(source)
    source.rename(source.with_name("elsewhere"))
    run("rm", source)
    assert cached_names() == []


# ---- Kills


def seconds_for(*arguments):
    began = time.monotonic()
    run(*arguments)
    return time.monotonic() - began


def kill_within(seconds, chance, *arguments):
    """Whether the command was still running. What must hold afterwards holds at any moment."""
    process = start(*arguments)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(chance.uniform(0, seconds))
    process.kill()
    process.communicate()
    assert process.returncode in (0, -signal.SIGKILL)
    return process.returncode != 0


def test_a_killed_conversion_leaves_the_old_file_or_the_new(tmp_path, tiny):
    out = tmp_path / "out.trit"
    command = ("convert", PACKED, "-o", out, "-t", 1)
    seconds, chance, killed = seconds_for(*command), random.Random(1), 0
    for _ in range(KILLS):
        out.write_bytes(b"old")
        killed += kill_within(seconds, chance, *command)
        assert out.read_bytes() in (b"old", tiny.read_bytes())
    print(f"{killed} of {KILLS} conversions were killed while they ran")
    run(*command)
    assert out.read_bytes() == tiny.read_bytes()
    assert leftovers(tmp_path) == []


def test_a_killed_pull_leaves_the_old_model_or_the_new(hub, private_cache):
    versions = [folder_files(PACKED), folder_files(DATA / "tiny/divide")]
    models = [pulled(PACKED), pulled(DATA / "tiny/divide")]
    hub.publish(REPO, versions[0])
    seconds, chance, killed = seconds_for("pull", REPO, "-t", 1), random.Random(2), 0
    for turn in range(1, KILLS + 1):
        hub.publish(REPO, versions[turn % 2])
        if turn % 3 == 0:
            run("rm", REPO)
        killed += kill_within(seconds, chance, "pull", REPO, "-t", 1)
        for entry in run_json("list")["models"]:
            assert Path(entry["path"]).read_bytes() in models
        assert pulled(REPO, "--no-update") in models
        assert pulled(REPO) == models[turn % 2]
    print(f"{killed} of {KILLS} pulls were killed while they ran")
    assert leftovers(private_cache) == []


@contextlib.contextmanager
def stalled_pull(hub, **options):
    """A pull that has been sent 500,000 bytes of the weights, and waits for more."""
    sent, released = threading.Event(), threading.Event()

    def stall(request, answer):
        if request.server == "files":
            hub.meddle = None
            answer.cut_at = 500_000
            answer.before_cut = lambda: (sent.set(), released.wait())

    hub.publish(REPO, folder_files(PACKED))
    hub.meddle = stall
    with start("pull", REPO, "-t", 1, **options) as process:
        try:
            assert sent.wait(60)
            yield process
        finally:
            released.set()
            process.communicate()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_download_survives_a_signal(hub, hangups, private_cache, tiny, number):
    with stalled_pull(hub) as process:
        while next(private_cache.rglob("*.incomplete")).stat().st_size < 500_000:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(60) == -number
    assert cached_names() == []
    assert pulled(REPO) == tiny.read_bytes()
    assert hub.downloads()[-1].headers["range"] == "bytes=500000-"


def test_a_terminal_is_shown_how_far_a_download_is(hub):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, stalled_pull(hub, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"500 kB of 1.86 MB" not in shown:
            shown += terminal.read(4096)
        assert b"\rdownloading model.safetensors [#####..............." in shown
    assert process.returncode == 0


# ---- A full disk


def disk_of(size):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return {"preexec_fn": limit}


@pytest.mark.parametrize("size", [10, 500_000, 2_000_000], ids=["record", "download", "model"])
def test_a_pull_onto_a_full_disk_says_so_and_recovers(hub, private_cache, tiny, size):
    hub.publish(REPO, folder_files(PACKED))
    assert "free some space" in refusal("pull", REPO, **disk_of(size))
    assert list(private_cache.rglob("model.trit*")) == []
    assert pulled(REPO) == tiny.read_bytes()
    assert sum("range" not in request.headers for request in hub.downloads()) == 1


@pytest.mark.parametrize(
    "command", [("logits", "{tiny}", "-p", "a b c d"), ("synth", "--shape=small")]
)
def test_an_output_onto_a_full_disk_keeps_the_old_file(tmp_path, tiny, command):
    out = tmp_path / "out"
    out.write_bytes(b"old")
    arguments = [word.format(tiny=tiny) for word in command]
    assert "free some space" in refusal(*arguments, "-o", out, **disk_of(10_000))
    assert list(tmp_path.iterdir()) == [out]
    assert out.read_bytes() == b"old"


# ---- Several commands at once


def test_a_second_pull_waits_for_the_first_and_fetches_nothing(hub, tiny):
    with stalled_pull(hub) as first:
        second = start("pull", REPO)
        assert b"Waiting for another process" in second.stderr.readline()
        assert not is_converted(tiny) and is_converted(PACKED)  # other models are not held up
    path, remarks = second.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    assert b"up to date" in remarks
    assert Path(path.decode().strip()).read_bytes() == tiny.read_bytes()
    assert len(hub.downloads()) == 2  # the first pull's, before and after its stall


def test_runs_that_start_together_share_one_conversion(private_cache):
    command = ("run", PACKED, "-p", "ROMEO", "-n", 4, "--temp", 0, "-t", 1)
    processes = [start(*command) for _ in range(4)]
    outputs, remarks = zip(*(process.communicate() for process in processes), strict=True)
    assert [process.returncode for process in processes] == [0] * 4
    assert set(outputs) == {run(*command).stdout}
    assert b"".join(remarks).count(b"Converted") == 1
    assert leftovers(private_cache) == []


def test_damage_in_the_cache_is_reported_with_the_way_out():
    path = Path(run_json("pull", PACKED)["path"])
    data = bytearray(path.read_bytes())
    at = trit_records(data)["model.layers.0.mlp.down_proj.weight"]["start"]
    data[at] = data[at + 8] = 1  # both +1 and -1
    path.write_bytes(data)
    assert f"`tritium rm {PACKED}`" in refusal("run", PACKED, "-p", "a")
    assert f"`tritium rm {PACKED}`" in refusal("verify", PACKED)
    assert "tritium rm" not in refusal("verify", path)
    run("rm", PACKED)
    run("verify", PACKED)
