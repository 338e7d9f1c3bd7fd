"""A standard stream that was closed, as by `2>&-`, must not lend its number to a file."""

import os
import sys
from pathlib import Path

import pytest
from support.program import refusal, start


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_progress_cannot_be_printed_into_a_file_or_a_socket(tiny):
    def close():
        os.close(0)
        os.close(2)

    # The server is the command that keeps its descriptors for as long as we look.
    with start("serve", tiny, "--port", 0, "-t", 1, preexec_fn=close) as server:
        try:
            assert server.stdout.readline()
            held = [Path(f"/proc/{server.pid}/fd/{number}").readlink() for number in (0, 2)]
        finally:
            server.terminate()
    assert held == [Path(os.devnull)] * 2


def test_output_that_has_nowhere_to_go_is_still_an_error():
    assert "Bad file descriptor" in refusal("kernels", preexec_fn=lambda: os.close(1))
