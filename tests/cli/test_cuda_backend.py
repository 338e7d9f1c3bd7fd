"""`--backend cuda` as users meet it, and what nvcc makes of it. tests/cuda tests the kernels."""

import contextlib
import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest
from support.program import BUILD, DATA, refusal, run, run_json

STAND_IN = BUILD / "tests/cuda/stand-in"
COMPILED = BUILD / "src/backend/cuda"


def test_without_a_driver_the_program_starts_and_says_what_is_missing(tiny):
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        pytest.skip("this machine has NVIDIA's driver")
    message = refusal("run", tiny, "-p", "a", "-n", 1, "--backend", "cuda")
    assert ("NVIDIA's driver" if STAND_IN.exists() else "cuda") in message


@pytest.fixture
def emulated():
    if not (STAND_IN / "libcuda.so.1").exists():
        pytest.skip("this build has no CUDA backend")
    return os.environ | {"LD_LIBRARY_PATH": str(STAND_IN)}


def test_the_emulated_backend_gives_the_same_bits(tiny, tmp_path, emulated):
    for backend, device in (("cpu", 0), ("cuda", 1)):
        flags = ["--ids", "2043 5 900", "-t", 1, "--backend", backend, "--device", device]
        run("logits", tiny, *flags, "-o", tmp_path / backend, env=emulated)
    assert (tmp_path / "cpu").read_bytes() == (tmp_path / "cuda").read_bytes()


def test_a_prompt_cache_moves_between_backends(tmp_path, emulated):
    kept = DATA / "prompt_cache"
    ids = " ".join(str(i * 7 % 16) for i in range(20))
    command = "run", kept / "model.trit", "--ids", ids, "--kv", "q8", "-n", 4, "--seed", 1
    on_gpu = *command, "--backend", "cuda", "--prompt-cache"
    run(*on_gpu, tmp_path / "new.cache", env=emulated)
    assert (tmp_path / "new.cache").read_bytes() == (kept / "version-1.cache").read_bytes()
    reply = run_json(*on_gpu, kept / "version-1.cache", "--prompt-cache-ro", env=emulated)
    assert (reply["cached_tokens"], reply["ids"]) == (19, run_json(*command)["ids"])


def test_a_device_that_is_not_there_is_refused(tiny, emulated):
    flags = ["run", tiny, "-p", "a", "-n", 1, "--device", 7]
    assert "there is no GPU 7" in refusal(*flags, "--backend", "cuda", env=emulated)
    assert 'only backend "cuda"' in refusal(*flags)


def test_bench_has_the_devices_roofline(tiny, emulated):
    flags = ["--backend", "cuda", "-p", 0, "-n", 2, "-r", 1, "--prompts", 1, "--starts", 0]
    report = run_json("bench", tiny, *flags, "--roofline", 1, env=emulated)
    assert (report["backend"], report["head"]) == ("cuda", "full")
    assert report["roofline_gb_s"] > 0
    assert report["bytes_per_token"] > 2048 * 256 * 2


# ---- The compiled code ----


def inexact(ptx):
    """Instructions that approximate or flush, or that ptxas may fuse for want of a rounding."""
    pattern = r"\S*\.(?:approx|ftz|full)\b\S*|\b(?:add|sub|mul|mad)\.f(?:32|64)"
    return set(re.findall(pattern, ptx))


def tool(name):
    nvcc = re.search(r"TRITIUM_NVCC:FILEPATH=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    return Path(nvcc).resolve().with_name(name)


@pytest.fixture
def ptx_files(emulated):
    files = sorted(COMPILED.glob("kernels*.ptx"))
    assert files
    return files


def test_the_ptx_keeps_to_ieee(ptx_files):
    for file in ptx_files:
        assert "mma.sync" in file.read_text()
        assert inexact(file.read_text()) == set()


def test_careless_flags_would_be_seen(emulated, tmp_path):
    source = tmp_path / "careless.cu"
    source.write_text("__global__ void k(float *x) { x[0] = x[1] / x[2]; x[3] *= x[4]; }")
    command = [tool("nvcc"), "--ptx", "--prec-div=false", "--ftz=false", "-o", "-", source]
    assert inexact(subprocess.check_output(command, text=True)) == {"div.full.f32", "mul.f32"}


@pytest.mark.parametrize("gpu", [75, 80, 90, 100, 120])
def test_no_register_is_spilled(ptx_files, gpu):
    known = subprocess.check_output([tool("nvcc"), "--list-gpu-code"], text=True).split()
    targets = {int(re.search(r"\.target sm_(\d+)", f.read_text())[1]): f for f in ptx_files}
    if f"sm_{gpu}" not in known or gpu < min(targets):
        pytest.skip("this toolkit, or this build's PTX, is not for that GPU")
    ptx = targets[max(target for target in targets if target <= gpu)]
    command = [tool("ptxas"), "-v", f"-arch=sm_{gpu}", "-o", os.devnull, ptx]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    counts = re.findall(r"(\d+) bytes (?:spill|stack frame)", report)
    assert set(counts) == {"0"}, report
