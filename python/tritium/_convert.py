"""From a checkpoint to a .trit file."""

import ctypes as c
import os
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from . import _c, _program
from ._errors import ArgumentError, FileError


def checked_folder() -> bytes | None:
    """Where the command, too, records the files that have passed their checksums."""
    if chosen := os.environ.get("TRITIUM_CACHE"):
        cache = os.path.expanduser(chosen) if chosen.startswith("~/") else chosen
    elif caches := os.environ.get("XDG_CACHE_HOME"):
        cache = f"{caches}/tritium"
    elif home := os.environ.get("HOME"):
        cache = f"{home}/.cache/tritium"
    else:
        return None
    return os.fsencode(f"{cache}/checked")


def convert(
    source: _c.StrPath,
    destination: _c.StrPath,
    *,
    format: str | None = None,
    ternary_type: str | None = None,
    screen: bool = True,
    threads: int = 0,
) -> None:
    """Converts a Hugging Face folder, a GGUF, W2A8 or .trit file, or a hub name.

    `format` is "trit", "gguf" or "w2a8"; by default "gguf" if `destination` ends so, else "trit".
    `destination` appears whole or not at all. What had to be corrected is reported as a warning.
    """
    if format is None:
        if os.fsdecode(destination).endswith(".safetensors"):
            raise ArgumentError('the only safetensors layout is format="w2a8"; ask for it by name')
        format = "gguf" if os.fsdecode(destination).endswith(".gguf") else "trit"
    if not os.path.lexists(source):
        source = resolve(source)
    cancelled = threading.Event()
    notices: list[bytes] = []
    options = _c.tritium_convert_options(
        format=_c.string("format", format),
        ternary_type=_c.string("ternary_type", ternary_type),
        no_screen=not screen,
        threads=_c.unsigned("threads", threads),
        progress=_c.Progress(lambda *_: not cancelled.is_set()),
        notice=_c.Notice(lambda _, message: notices.append(message)),
        checked_folder=checked_folder(),
        catch_sigbus=True,
    )
    paths = _c.path("source", source), _c.path("destination", destination)
    # On a thread of its own, since ctypes would swallow a KeyboardInterrupt inside a callback.
    with ThreadPoolExecutor(1) as worker:
        try:
            job = worker.submit(_c.call, _c.library.tritium_convert, *paths, c.byref(options))
            while wait([job], timeout=0.2).not_done:  # one long wait can sleep through a Ctrl-C
                pass
            job.result()
        finally:
            cancelled.set()
    for notice in notices:
        warnings.warn(notice.decode(errors="replace"), stacklevel=2)


def _is_trit(path: _c.StrPath) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(4) == b"TRIT"
    except OSError:
        return False


def resolve(model: _c.StrPath) -> Path:
    """The .trit file for a model. The command does the rest, so the two share one cache."""
    if _c.path("model", model) == b"":
        raise FileError("the model's name is empty")
    if _is_trit(model):
        return Path(model)
    _, path, failure = _program.run(["pull", "--no-update", "--", model])
    if failure:
        raise FileError(failure)
    return Path(os.fsdecode(path.removesuffix(b"\n")))
