"""The keyword arguments that shape a reply."""

import ctypes as c
import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from . import _c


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
    json_schema: Mapping[str, Any] | str | None
    lenient_schema: bool | None
    draft: int | None
    logprobs: bool | None
    top_logprobs: int | None


_BITS = dict(
    max_tokens=32,
    top_k=32,
    repeat_window=32,
    presence_window=32,
    draft=32,
    top_logprobs=32,
    seed=64,
)


def apply(options: Options, native: _c.tritium_generation_options) -> None:
    """Overlays the defaults in `native`, which keeps alive whatever it comes to point to."""
    native.seed = secrets.randbits(48)
    value: Any
    for name, value in options.items():
        if name not in Options.__annotations__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"there is no option {name!r}; there are {known}")
        if value is None:
            continue
        if name in _BITS:
            value = _c.unsigned(name, value, _BITS[name])
        elif name == "json_schema":
            text = value if isinstance(value, str) else json.dumps(dict(_c.mapping(name, value)))
            value = _c.string(name, text)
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
