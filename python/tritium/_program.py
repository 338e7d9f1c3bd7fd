"""Runs the `tritium` command, for the work that is not in the library."""

import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

from . import _c
from ._files import PROGRAM, program_environment


class Outcome(NamedTuple):
    status: int
    output: bytes
    failure: str | None


def run(arguments: Sequence[_c.StrPath]) -> Outcome:
    """Progress and remarks are passed on to `sys.stderr`. The output must be short."""
    command = [PROGRAM, *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=program_environment()
    ) as process:
        assert process.stdout and process.stderr
        failure = ""
        try:
            for raw in process.stderr:
                line = raw.decode(errors="replace")
                if failure or line.startswith(("tritium: ", f"tritium {arguments[0]}: ")):
                    failure += line
                else:
                    sys.stderr.write(line)
            output = process.stdout.read()
        except BaseException:
            process.terminate()
            raise
    if not process.returncode:
        return Outcome(0, output, None)
    cause = failure.partition(": ")[2].strip()
    return Outcome(
        process.returncode,
        output,
        cause or f"`tritium {arguments[0]}` ended with status {process.returncode}",
    )
