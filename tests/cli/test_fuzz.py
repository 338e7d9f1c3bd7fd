"""The fuzz targets without libFuzzer: their seeds, every input that once failed, and mutations."""

import os
import subprocess
import tempfile

import pytest
from fuzz.seeds import write_seeds
from support.program import BUILD, DATA, ROOT

TARGETS = sorted(path.stem for path in (ROOT / "tests/fuzz/targets").glob("*.c"))
MUTATIONS = {"trit": 150, "folder": 30, "gguf": 30, "w2a8": 100}  # of each input; otherwise 300


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    write_seeds(folder)
    return folder


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    """In memory if possible, since a converter syncs each file that it writes."""
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=in_memory) as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield


@pytest.mark.parametrize("target", TARGETS)
def test_no_input_breaks_the_target(seeds, target):
    program = BUILD / "fuzz" / target
    if target in ("batch", "request") and not program.exists():
        pytest.skip("this build has no server")
    valid = sorted((seeds / target).iterdir())
    once_fatal = sorted((DATA / "fuzz" / target).glob("*"))
    command = [program, str(MUTATIONS.get(target, 300)), *valid, *once_fatal]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    # A seed that is refused would leave the fuzzer at the door.
    assert result.stdout.splitlines()[: len(valid)] == [f"{seed}: accepted" for seed in valid]
