"""The `tritium` command: this process becomes the native program."""

import os
import signal
import sys

from ._c import PROGRAM


def main() -> None:
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores them, and that is inherited
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, ["tritium", *sys.argv[1:]])


if __name__ == "__main__":
    main()
