"""Owns a model's native handles, so that no order of Python calls can use one after it is freed."""

import ctypes as c
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import _c
from ._errors import ArgumentError, UnsupportedError


class Handles:
    def __init__(self) -> None:
        # Re-entrant, because the garbage collector or a signal handler may come in at any point.
        self._lock = threading.RLock()
        # Held while waiting for the lock. Without it, the thread that lets go takes the lock again
        # before a waiting one has woken.
        self._next = threading.Lock()
        self._callers: set[int] = set()  # the threads that hold the lock or wait for it
        self._open: dict[int, tuple[c.c_void_p, Any]] = {}  # with destructors, oldest first
        self._closed = False
        self._process = os.getpid()  # a forked child has the handles, but not the engine's threads

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Holds the lock. A closed model is released at the end, so never during a call."""
        caller = threading.get_ident()
        if caller in self._callers:
            with self._lock:
                yield
            return
        try:
            self._callers.add(caller)
            with self._next:
                self._lock.acquire()
            try:
                yield
            finally:
                while self._closed and self._open:
                    handle, destructor = self._open.popitem()[1]
                    destructor(handle)
        finally:
            try:
                self._lock.release()
            except RuntimeError:  # Ctrl-C ended the wait for it
                pass
            finally:
                self._callers.discard(caller)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """An engine belongs to one thread at a time."""
        if os.getpid() != self._process:
            raise UnsupportedError("a model does not survive a fork; open it in this process")
        with self._turn():
            if self._closed:
                raise ArgumentError("the model is closed")
            yield

    def create(self, constructor: Any, destructor: Any, *arguments: object) -> c.c_void_p:
        handle = c.c_void_p()
        with self.in_use():
            # Listed first, so that Ctrl-C just after the call cannot lose it.
            self._open[id(handle)] = handle, destructor
            try:
                _c.call(constructor, *arguments, c.byref(handle))
            except BaseException:
                self.destroy(handle)
                raise
        return handle

    def destroy(self, handle: c.c_void_p) -> None:
        if os.getpid() != self._process:
            return
        with self._turn():
            if entry := self._open.pop(id(handle), None):
                entry[1](handle)

    def close(self) -> None:
        self._closed = True
        if os.getpid() == self._process:
            with self._turn():
                pass
