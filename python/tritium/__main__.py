"""The `tritium` command: this process becomes the native program."""

import os
import sys

from ._c import PROGRAM


def main() -> None:
    os.execv(PROGRAM, ["tritium", *sys.argv[1:]])


if __name__ == "__main__":
    main()
