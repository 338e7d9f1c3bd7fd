"""What `chat` makes of its standard input and its flags, before and between turns."""

import os
import re
import subprocess

import pytest
from support.program import refusal, run, start

BRIEF = ("-n", 8, "-t", 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_input_with_a_byte_order_mark_is_read_as_its_text(tiny, encoding):
    lines = "/system Be brief.\r\n上 😀\r\nHi\r\n"  # in UTF-16, a byte of 上 is a line feed
    plain, marked = (
        run("chat", tiny, *BRIEF, "--temp", 0, input=content).stdout
        for content in (lines.encode(), f"\ufeff{lines}".encode(encoding))
    )
    assert marked == plain != b""


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_a_mark_is_refused_before_any_reply(tiny, encoding):
    lines = "Hi\nThere\n"
    result = run("chat", tiny, *BRIEF, input=lines.encode(encoding), status=1)
    assert b"save it as UTF-8" in result.stderr and result.stdout == b""


def test_input_that_cannot_be_read_is_not_taken_for_its_end(tiny, tmp_path):
    folder = os.open(tmp_path, os.O_RDONLY)
    message = refusal("chat", tiny, *BRIEF, input=None, stdin=folder)
    os.close(folder)
    assert "cannot read standard input" in message


def test_a_bad_schema_is_refused_before_the_first_message(tiny):
    assert "schema" in refusal("chat", tiny, *BRIEF, "--json-schema", "{oops")


def test_a_fresh_seed_is_reported(tiny):
    first = run("chat", tiny, *BRIEF, "--temp", 2, input=b"Hi\nMore\n")
    seed = re.search(r"seed (\d+)", first.stderr.decode())[1]
    again = run("chat", tiny, *BRIEF, "--temp", 2, "--seed", seed, input=b"Hi\nMore\n")
    assert again.stdout == first.stdout


def test_a_device_is_no_history(tiny):
    """libedit makes its history private, which root could do to the null device."""
    port, line = os.openpty()
    other_port, device = os.openpty()
    os.fchmod(device, 0o666)
    os.write(port, b"/exit\n")
    flags = (*BRIEF, "--history", os.ttyname(device))
    with start("chat", tiny, *flags, stdin=line, stdout=subprocess.DEVNULL) as process:
        errors = process.communicate(timeout=120)[1]
    mode = os.fstat(device).st_mode & 0o777
    for descriptor in port, line, other_port, device:
        os.close(descriptor)
    assert (mode, process.returncode) == (0o666, 1)
    assert b"a pipe or a device" in errors
