"""A damaged or overwritten model never gives text silently."""

import fcntl
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support.damage import (
    CHANGED,
    EMBEDDING,
    MATRIX,
    clear_a_bit,
    rewrite_keeping_size_and_time,
    shrink,
    zero_a_page,
)
from support.program import DATA, refusal, run, start
from support.server import make_roomy_model

BRIEF = ("-n", 4, "-t", 1, "--temp", 0)
ONE_TOKEN = ("--ids", "1", "-n", 1, "-t", 1)


@pytest.fixture
def model(tiny, tmp_path):
    return shutil.copy(tiny, tmp_path / "model.trit")


@pytest.mark.parametrize(("damage", "tensor"), [(zero_a_page, EMBEDDING), (clear_a_bit, MATRIX)])
def test_every_command_refuses_a_damaged_file(tiny, model, tmp_path, damage, tensor):
    damage(model)
    (tmp_path / "jobs").write_text('{"custom_id": "a", "body": {"prompt": "Hi"}}')
    for arguments in [
        ("run", model, "-p", "Hi"),
        ("run", tiny, "-p", "Hi", "--draft-model", model),
        ("chat", model),
        ("serve", model, "--port", 0),
        ("batch", model, "-f", tmp_path / "jobs"),
        ("embed", model, "-p", "Hi"),
        ("logits", model, "-p", "Hi", "-o", tmp_path / "logits.npy"),
        ("perplexity", model, "-p", "Hi there"),
        ("bench", model),
        ("convert", model, "-o", tmp_path / "again.trit"),
    ]:
        assert f"{tensor} fails its checksum" in refusal(*arguments, timeout=60), arguments


# ---- A large file is read only once ----


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """With the cache in which it was written."""
    folder = tmp_path_factory.mktemp("large")
    environment = os.environ | {"TRITIUM_CACHE": str(folder / "cache")}
    run("synth", "--shape", "small", "-o", folder / "large.trit", "-t", 1, env=environment)
    return folder / "large.trit", folder / "cache"


def records(cache):
    return {path: path.stat().st_ino for path in cache.glob("checked/*")}


def test_a_file_that_was_just_written_counts_as_checked(large, private_cache):
    model, first_cache = large
    run("run", model, *ONE_TOKEN)
    assert len(records(private_cache)) == 1
    assert [path.name for path in records(first_cache)] == os.listdir(private_cache / "checked")


def test_a_file_is_checked_again_only_when_it_is_written_to(large, private_cache, tmp_path):
    model = shutil.copy(large[0], tmp_path / "copy.trit")
    run("run", model, *ONE_TOKEN)
    first = records(private_cache)  # each check that passes writes its record anew
    run("run", model, *ONE_TOKEN)
    assert records(private_cache) == first != {}
    rewrite_keeping_size_and_time(model)
    for _ in range(2):
        assert "fails its checksum" in refusal("run", model, *ONE_TOKEN)


def test_a_copy_with_the_same_times_is_checked_too(large, tmp_path):
    """As after `cp -p` on exFAT, or when one `touch` or `chown` covers both files."""
    good, damaged = (shutil.copy(large[0], tmp_path / name) for name in ("good", "damaged"))
    zero_a_page(damaged)
    for _ in range(100):
        # Twice, since Linux gives a finer time to the first change after a stat.
        for file in (good, damaged) * 2:
            os.utime(file, (0, 0))
        if good.stat().st_ctime_ns == damaged.stat().st_ctime_ns:
            break
    else:
        pytest.skip("this file system never gives two files the same time")
    run("run", good, *ONE_TOKEN)
    assert "fails its checksum" in refusal("run", damaged, *ONE_TOKEN)


def test_the_check_needs_no_cache(large, private_cache, tmp_path):
    private_cache.write_text("in the way, even for root")
    damaged = shutil.copy(large[0], tmp_path / "copy.trit")
    zero_a_page(damaged)
    for environment in (os.environ, {}):
        assert run("run", large[0], *ONE_TOKEN, "-q", env=environment).stderr.strip() == b""
        assert "fails its checksum" in refusal("run", damaged, *ONE_TOKEN, env=environment)


# ---- A file that is in use ----


def chat_around(change, model):
    """The outcome of a second turn, after the file was changed."""
    with start("chat", model, *BRIEF, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"Hi\n")
        assert process.stdout.read(1)
        change(model)
        errors = process.communicate(b"More\n", timeout=120)[1]
    return process.returncode, errors.decode()


@pytest.mark.parametrize("change", [shrink, zero_a_page, rewrite_keeping_size_and_time])
def test_a_chat_ends_when_its_file_is_overwritten(model, change):
    status, errors = chat_around(change, model)
    assert status == 1 and f"model.trit {CHANGED}" in errors


def replace(model):
    shrink(model.with_name("new"))
    model.with_name("new").replace(model)


@pytest.mark.parametrize("change", [os.utime, os.unlink, replace])
def test_a_chat_goes_on_while_its_bytes_stay(model, change):
    assert chat_around(change, model)[0] == 0


def test_a_file_that_is_cut_short_within_a_pass_is_an_error(tmp_path):
    model = make_roomy_model(tmp_path)
    with start("run", model, "-p", "ROMEO:", "--ignore-eos", "-t", 2) as process:
        assert process.stdout.read(1)
        os.truncate(model, 0)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1 and CHANGED in errors.decode()


# ---- Commands that read a whole file ----


def cut_short_at_first_output(file, stream, *arguments):
    """The command's errors, after a full pipe has held it at its first write to `stream`."""
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
    with start(*arguments, "-t", 1, **{stream: writer}) as process, open(reader, "rb") as pipe:
        os.close(writer)
        proc = Path(f"/proc/{process.pid}")
        while (
            str(file) not in (proc / "maps").read_text()
            or "S (sleeping)" not in (proc / "status").read_text()
        ):
            assert process.poll() is None
            time.sleep(0.01)
        os.truncate(file, 0)
        held = pipe.read()
        errors = process.communicate(timeout=120)[1] or held
    assert process.returncode == 1, errors
    return errors.decode()


@pytest.mark.parametrize("command", ["verify", "inspect"])
def test_a_file_that_is_cut_short_under_a_report_is_an_error(model, command):
    assert CHANGED in cut_short_at_first_output(model, "stdout", command, model)


def test_a_source_that_is_cut_short_under_convert_is_an_error(tmp_path):
    source = shutil.copy(DATA / "tiny/i2_s.gguf", tmp_path / "in.gguf")  # it gets notices
    errors = cut_short_at_first_output(source, "stderr", "convert", source, "-o", tmp_path / "out")
    assert "in.gguf changed while it was being read" in errors
    assert not list(tmp_path.glob("out*"))
