"""Runs ternary language models, such as BitNet b1.58 and Bonsai.

>>> import tritium
>>> model = tritium.Model("microsoft/bitnet-b1.58-2B-4T")
>>> print(model.chat("Why is the sky blue?"))
"""

from ._c import library as _library
from ._chat import Messages
from ._convert import convert
from ._errors import (
    ArgumentError,
    ContextFullError,
    Error,
    FileError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._files import get_include, get_library_dir
from ._model import Model, Prompt
from ._options import Options
from ._reply import BatchReply, Reply, ToolCall

__version__: str = _library.tritium_version().decode()

__all__ = [
    "ArgumentError",
    "BatchReply",
    "ContextFullError",
    "Error",
    "FileError",
    "Messages",
    "Model",
    "Options",
    "OutOfMemoryError",
    "Prompt",
    "Reply",
    "ToolCall",
    "UnsupportedError",
    "convert",
    "get_include",
    "get_library_dir",
]
