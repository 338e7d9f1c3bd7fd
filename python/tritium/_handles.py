"""Owns a model's native handles, so that no order of Python calls can use one after it is freed."""

import ctypes as c
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import _c
from ._errors import ArgumentError


class Handles:
    def __init__(self) -> None:
        # Re-entrant, because the garbage collector may close an abandoned stream at any point.
        self._lock = threading.RLock()
        self._open: list[tuple[c.c_void_p, Any]] = []  # each with its destructor, oldest first
        self._closed = False

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """An engine belongs to one thread at a time."""
        with self._lock:
            if self._closed:
                raise ArgumentError("the model is closed")
            yield

    def create(self, constructor: Any, destructor: Any, *arguments: object) -> c.c_void_p:
        handle = c.c_void_p()
        with self.in_use():
            # Listed first, so that Ctrl-C just after the call cannot lose it.
            self._open.append((handle, destructor))
            try:
                _c.call(constructor, *arguments, c.byref(handle))
            except BaseException:
                self.destroy(handle)
                raise
        return handle

    def destroy(self, handle: c.c_void_p) -> None:
        with self._lock:
            for entry in list(self._open):
                if entry[0] is handle:
                    self._open.remove(entry)
                    entry[1](handle)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._open:
                handle, destructor = self._open.pop()
                destructor(handle)
