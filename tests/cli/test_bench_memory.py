"""The memory that `bench` reports is that of one engine at work."""

import ctypes
import sys

import pytest
from support.program import run_json


def without_huge_pages():
    """One of them would be most of the figure, and where they fall is chance."""
    set_thp_disable = 41
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(set_thp_disable, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def test_timing_the_starts_adds_nothing_to_it(tiny):
    flags = ("-t", 1, "-p", 8, "-n", 0, "-r", 1, "--roofline", 0, "--kv", "f32")
    without, with_starts = (
        run_json("bench", tiny, *flags, "--starts", n, preexec_fn=without_huge_pages)
        for n in (0, 3)
    )
    assert with_starts["private_mb"] == pytest.approx(without["private_mb"], rel=0.15)
