"""The `tritium` command: this process becomes the native program."""

import os
import signal
import sys

from ._files import PROGRAM, program_environment


def main() -> None:
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores them, and that is inherited
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, ["tritium", *sys.argv[1:]], program_environment())


if __name__ == "__main__":
    main()
