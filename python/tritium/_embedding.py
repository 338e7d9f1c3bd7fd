"""Turns texts into the inputs of tritium_embed."""

import ctypes as c
from collections.abc import Iterable, Iterator, Sequence

from . import _c


def _as_input(text: str | bytes | Sequence[int]) -> _c.tritium_embedding_input:
    if not isinstance(text, Iterable):
        raise TypeError(f"a text must be str, bytes or a list of ids, not {type(text).__name__}")
    if isinstance(text, str | bytes):
        data = _c.utf8("a text", text)
        return _c.tritium_embedding_input(text=data, length=len(data))
    ids = _c.token_array(text)
    return _c.tritium_embedding_input(tokens=ids, length=len(ids))


def tokenize(
    engine: c.c_void_p, text: str | bytes | Sequence[int], options: _c.tritium_embedding_options
) -> _c.tritium_embedding_input:
    """The checked token ids of one text, in memory that Python owns."""
    given, tokens, count = _as_input(text), c.c_void_p(), c.c_size_t()
    arguments = engine, c.byref(given), c.byref(options), c.byref(tokens), c.byref(count), None
    try:
        _c.call(_c.library.tritium_tokenize_for_embedding, *arguments)
        ids = (c.c_int32 * count.value)()
        c.memmove(ids, tokens, c.sizeof(ids))
    finally:
        _c.library.tritium_free(tokens)
    return _c.tritium_embedding_input(tokens=ids, length=len(ids))


def groups(
    inputs: list[_c.tritium_embedding_input], batch: int
) -> Iterator[tuple[int, "c.Array[_c.tritium_embedding_input]"]]:
    """Groups of a few passes each, with the index of their first. Ctrl-C is seen between them."""
    first = tokens = 0
    for end, last in enumerate(inputs, start=1):
        tokens += last.length
        if end == len(inputs) or tokens >= 4 * batch:
            yield first, (_c.tritium_embedding_input * (end - first))(*inputs[first:end])
            first, tokens = end, 0
