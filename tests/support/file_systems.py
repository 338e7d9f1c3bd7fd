"""Makes a child process see a file system that lacks links or locks, such as exFAT or SMB."""

import ctypes
import errno
import platform
import struct
import sys

import pytest

CALLS = {
    "x86_64": {"flock": [73], "links": [86, 88, 265, 266]},
    "aarch64": {"flock": [32], "links": [36, 37]},
}
PR_SET_NO_NEW_PRIVS, PR_SET_SECCOMP, FILTER_MODE = 38, 22, 2
LOAD_NUMBER, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL, ALLOW = 0x0005_0000, 0x7FFF_0000


def without(*features, cause=errno.ENOSYS):
    """Options for `run` and `start`, under which the features' system calls fail with `cause`."""
    if sys.platform != "linux" or platform.machine() not in CALLS:
        pytest.skip("needs Linux's seccomp")
    steps = [(LOAD_NUMBER, 0, 0, 0)]
    for feature in features:
        for number in CALLS[platform.machine()][feature]:
            steps += [(JUMP_IF_EQUAL, 0, 1, number), (RETURN, 0, 0, FAIL | cause)]
    steps.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong

    def restrict():
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        assert prctl(PR_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0)) == 0
        assert prctl(PR_SET_SECCOMP, word(FILTER_MODE), program) == 0

    return {"preexec_fn": restrict}
