"""Texts on their way to tritium_embed."""

import ctypes as c
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from . import _c
from ._errors import Error

BYTES_PER_TOKEN = 4  # about


def _native(text: str | bytes | Sequence[int]) -> _c.tritium_embedding_input:
    if not isinstance(text, Iterable):
        raise TypeError(f"a text must be str, bytes or a list of ids, not {type(text).__name__}")
    if isinstance(text, str | bytes):
        data = _c.utf8("a text", text)
        return _c.tritium_embedding_input(text=data, length=len(data))
    ids = _c.token_array(text)
    return _c.tritium_embedding_input(tokens=ids, length=len(ids))


def native_inputs(texts: Iterable[str | bytes | Sequence[int]]) -> list[_c.tritium_embedding_input]:
    return [_native(text) for text in texts]


def groups(
    inputs: list[_c.tritium_embedding_input], batch: int
) -> Iterator[tuple[int, "c.Array[_c.tritium_embedding_input]"]]:
    """Runs of a few passes each, with the index of their first. Ctrl-C is seen between them.

    No inputs make one empty run, so that the library still checks the model and the options.
    """
    first = tokens = 0
    for end in range(len(inputs) + 1):
        if end == len(inputs) or tokens >= 4 * batch:
            yield first, (_c.tritium_embedding_input * (end - first))(*inputs[first:end])
            first, tokens = end, 0
        if end < len(inputs):
            tokens += 1 + inputs[end].length // (1 if inputs[end].tokens else BYTES_PER_TOKEN)


@contextmanager
def counting_from(first: int) -> Iterator[None]:
    """The library numbers an input within its run, and the caller within all the texts."""
    try:
        yield
    except Error as error:
        message = re.sub(r"^input (\d+)", lambda n: f"input {first + int(n[1])}", str(error))
        raise type(error)(message) from None
