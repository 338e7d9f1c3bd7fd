"""The library's statuses, as exceptions."""


class Error(Exception):
    """The base of all that Tritium raises. The message gives the cause and the way out."""


class ArgumentError(Error, ValueError):
    """An argument is out of range, or conflicts with another."""


class FileError(Error, OSError):
    """A model cannot be found, read or written, or is damaged."""


class UnsupportedError(Error):
    """The request is well formed, but this build cannot do it exactly."""


class OutOfMemoryError(Error, MemoryError):
    """The library could not get the memory that it needed."""


class ContextFullError(Error):
    """The prompt is longer than the context."""


BY_STATUS: dict[int, type[Error]] = {
    1: ArgumentError,
    2: FileError,
    3: UnsupportedError,
    4: FileError,
    5: OutOfMemoryError,
    6: ContextFullError,
}
