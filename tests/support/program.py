"""Runs the built program, and says where the test data is."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
BUILD = Path(os.environ.get("TRITIUM_BUILD", ROOT / "build"))
PROGRAM = BUILD / "tritium"


def run(*arguments, status=0, input=b"", timeout=600, **options):
    """Runs `tritium` and requires the exit status. Output and errors come back as bytes."""
    command = [str(PROGRAM), *map(str, arguments)]
    result = subprocess.run(command, input=input, capture_output=True, timeout=timeout, **options)
    assert result.returncode == status, result.stderr.decode(errors="replace")
    return result


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def refusal(*arguments, status=1, **options):
    """The message of a command that must fail."""
    return run(*arguments, status=status, **options).stderr.decode(errors="replace")


def shared(name):
    """A reference file from outside the repository; skips the test when it is not there."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}")
    return path


def start(*arguments, **options):
    """Starts `tritium` and does not wait for it."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([str(PROGRAM), *map(str, arguments)], **streams | options)


def pulled(name, *flags, **options):
    """The bytes of the .trit file that `pull` gives."""
    return Path(run_json("pull", name, "-t", 1, *flags, **options)["path"]).read_bytes()


def cached_names():
    return [model["name"] for model in run_json("list")["models"]]
