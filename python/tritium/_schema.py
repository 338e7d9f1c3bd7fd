"""JSON schemas and tools, as dicts or as pydantic's classes, which are known by their methods."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from . import _c


@runtime_checkable
class SchemaClass(Protocol):
    """A subclass of pydantic's BaseModel: the class itself, not an instance."""

    def model_json_schema(self) -> dict[str, Any]: ...

    def model_validate_json(self, json_data: str, /) -> Any: ...


Schema = Mapping[str, Any] | str | SchemaClass
"""A JSON schema, its text, or a pydantic class."""

Tools = Sequence[Mapping[str, Any] | SchemaClass]
"""Each is {"type": "function", "function": {"name": ..., "parameters": ...}}, or a class."""


def schema_text(schema: Schema) -> str:
    if isinstance(schema, SchemaClass):
        schema = schema.model_json_schema()
    return (
        schema if isinstance(schema, str) else json.dumps(dict(_c.mapping("json_schema", schema)))
    )


def is_lenient(options: Mapping[str, Any]) -> bool:
    """A class validates what the grammar cannot enforce, so it is lenient by default."""
    lenient = options.get("lenient_schema")
    return isinstance(options.get("json_schema"), SchemaClass) if lenient is None else lenient


def as_class(schema: object) -> SchemaClass | None:
    return schema if isinstance(schema, SchemaClass) else None


def parse(text: str, schema: SchemaClass | None) -> Any:
    return json.loads(text) if schema is None else schema.model_validate_json(text)


def _as_tool(tool: Mapping[str, Any] | SchemaClass) -> Mapping[str, Any]:
    if not isinstance(tool, SchemaClass):
        return tool
    parameters = tool.model_json_schema()
    function = {"name": getattr(tool, "__name__", type(tool).__name__)}
    if "description" in parameters:
        function["description"] = parameters.pop("description")
    return {"type": "function", "function": function | {"parameters": parameters}}


def as_tools(tools: Tools | None) -> Sequence[Mapping[str, Any]] | None:
    """In OpenAI's shape. Anything but a list is left for the library to refuse."""
    return list(map(_as_tool, tools)) if isinstance(tools, list | tuple) else tools  # type: ignore[return-value]
