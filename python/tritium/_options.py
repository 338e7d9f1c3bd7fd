"""The keyword arguments that shape a reply."""

import ctypes as c
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from . import _c, _schema


class Options(TypedDict, total=False):
    """What is left out, or None, takes the model's default; the seed is then a fresh one."""

    max_tokens: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repeat_penalty: float | None
    repeat_window: int | None
    frequency_penalty: float | None
    presence_penalty: float | None
    presence_window: int | None
    logit_bias: Mapping[int, float] | None
    seed: int | None
    stop: str | Sequence[str] | None
    ignore_eos: bool | None
    json_schema: _schema.Schema | None
    lenient_schema: bool | None
    draft: int | None
    logprobs: bool | None
    top_logprobs: int | None
    prompt_cache: _c.StrPath | None
    prompt_cache_read_only: bool | None


_BITS = dict(
    max_tokens=32,
    top_k=32,
    repeat_window=32,
    presence_window=32,
    draft=32,
    top_logprobs=32,
    seed=64,
)


def check_names(options: Options) -> None:
    for name in options:
        if name not in Options.__annotations__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"there is no option {name!r}; there are {known}")


def apply(options: Options, native: _c.tritium_generation_options) -> None:
    """Overlays the defaults in `native`, which keeps alive whatever it comes to point to."""
    check_names(options)
    native.seed = secrets.randbits(48)
    native.lenient_schema = _schema.is_lenient(options)
    value: Any
    for name, value in options.items():
        if value is None or name.startswith("prompt_cache"):
            continue
        if name in _BITS:
            value = _c.unsigned(name, value, _BITS[name])
        elif name == "json_schema":
            value = _c.string(name, _schema.schema_text(value))
        elif name == "stop":
            stops = [
                _c.string(name, stop) for stop in ([value] if isinstance(value, str) else value)
            ]
            value, native.stop_count = (c.c_char_p * len(stops))(*stops), len(stops)
        elif name == "logit_bias":
            tokens = _c.token_array(_c.mapping(name, value))
            pairs = list(map(_c.tritium_token_value, tokens, value.values()))
            value, native.logit_bias_count = (
                (_c.tritium_token_value * len(pairs))(*pairs),
                len(pairs),
            )
        setattr(native, name, value)
    native.logprobs |= native.top_logprobs > 0
