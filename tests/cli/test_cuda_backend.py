"""`--backend cuda` as users meet it. tests/cuda has the kernels' tests."""

import contextlib
import ctypes
import os

import pytest
from support.program import BUILD, refusal, run

STAND_IN = BUILD / "tests/cuda/stand-in"


def test_without_a_driver_the_program_starts_and_says_what_is_missing(tiny):
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        pytest.skip("this machine has NVIDIA's driver")
    message = refusal("run", tiny, "-p", "a", "-n", 1, "--backend", "cuda")
    assert ("NVIDIA's driver" if STAND_IN.exists() else "cuda") in message


def test_the_emulated_backend_gives_the_same_bits(tiny, tmp_path):
    if not (STAND_IN / "libcuda.so.1").exists():
        pytest.skip("this build has no CUDA backend")
    environment = os.environ | {"LD_LIBRARY_PATH": str(STAND_IN)}
    for backend in ("cpu", "cuda"):
        flags = ["--ids", "2043 5 900", "-t", 1, "--backend", backend]
        run("logits", tiny, *flags, "-o", tmp_path / backend, env=environment)
    assert (tmp_path / "cpu").read_bytes() == (tmp_path / "cuda").read_bytes()
