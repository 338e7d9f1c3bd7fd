"""A damaged or overwritten model raises an error, and never ends the interpreter."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from support.damage import CHANGED, clear_a_bit, shrink, zero_a_page
from support.program import run
from support.server import make_roomy_model


@pytest.fixture
def file(tiny, tmp_path):
    return shutil.copy(tiny, tmp_path / "model.trit")


@pytest.mark.parametrize("damage", [zero_a_page, clear_a_bit])
def test_a_damaged_file_is_refused(tritium, tiny, file, damage):
    damage(file)
    with pytest.raises(tritium.FileError, match="fails its checksum"):
        tritium.Model(file)
    with pytest.raises(tritium.FileError, match="fails its checksum"):
        tritium.Model(tiny, draft_model=file)


@pytest.mark.parametrize("change", [shrink, zero_a_page])
def test_an_overwritten_file_gives_no_more_results(tritium, file, change):
    with tritium.Model(file, threads=1) as model:
        ids, logits = model.tokenize("ROMEO:"), model.logits("ROMEO:")
        file.touch()
        assert (model.logits("ROMEO:") == logits).all()
        change(file)
        for call in (model.generate, model.chat, model.logits):
            with pytest.raises(tritium.FileError, match=CHANGED):
                call("ROMEO:")
        assert model.tokenize("ROMEO:") == ids


def test_an_overwritten_embedding_model_gives_no_more_vectors(tritium, embedder, tmp_path):
    file = shutil.copy(embedder, tmp_path / "model.trit")
    with tritium.Model(file, threads=1) as model:
        os.truncate(file, 100)
        with pytest.raises(tritium.FileError, match=CHANGED):
            model.embed(["ROMEO:"])


def test_the_package_and_the_command_share_their_records(tritium, private_cache, tmp_path):
    def records():
        return {path: path.stat().st_ino for path in private_cache.glob("checked/*")}

    run("synth", "--shape", "small", "-o", tmp_path / "first.trit", "-t", 1)
    tritium.convert(tmp_path / "first.trit", tmp_path / "second.trit", threads=1)
    written = records()
    for name in ("first.trit", "second.trit"):
        tritium.Model(tmp_path / name, threads=1).close()
    assert records() == written and len(written) == 2


CUT_SHORT = """
import mmap, os, sys, threading, tritium

model = tritium.Model(sys.argv[1], threads=2)
threading.Timer(0.1, os.truncate, [sys.argv[1], 0]).start()
try:
    model.generate([5] * 500_000)
except tritium.FileError as error:
    print(error, flush=True)

with open(sys.argv[1], "r+b") as file:
    file.truncate(1)
    other = mmap.mmap(file.fileno(), 1)
    file.truncate(0)
    other[0]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="relies on when Linux raises SIGBUS")
def test_only_the_models_own_sigbus_is_caught(site, tmp_path):
    command = [sys.executable, "-c", CUT_SHORT, make_roomy_model(tmp_path)]
    result = subprocess.run(command, cwd=site, capture_output=True, text=True, timeout=120)
    assert CHANGED in result.stdout, result.stderr
    assert result.returncode == -signal.SIGBUS


CUT_SHORT_SOURCE = """
import os, sys, tritium

wrap = tritium._c.Progress
tritium._c.Progress = lambda _: wrap(lambda *_: not os.truncate(sys.argv[1], 0))
try:
    tritium.convert(sys.argv[1], sys.argv[1] + ".gguf", threads=1)
except tritium.FileError as error:
    print(error)
"""


def test_a_source_that_is_cut_short_under_convert_is_an_error(site, file):
    command = [sys.executable, "-c", CUT_SHORT_SOURCE, file]
    result = subprocess.run(command, cwd=site, capture_output=True, text=True, timeout=120)
    assert CHANGED in result.stdout, result.stderr
