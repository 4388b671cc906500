"""A pydantic model as a JSON schema that strict servers accept."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]


@cache
def strict_schema(shape: type[BaseModel]) -> Schema:
    schema = shape.model_json_schema()
    return _strict(schema, schema.get("$defs", {}))


def one_of(names: Sequence[str]) -> Schema:
    """For `json_schema_extra`: it guides the model, and other values still validate."""
    return {"enum": list(names[:50])} if names else {}


def _strict(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """Every key is required and no other allowed. References are inlined, since some servers do not follow them."""
    if "$ref" in schema:
        return _strict(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return {"anyOf": [_strict(choice, definitions) for choice in choices]}
    strict: Schema = {
        key: schema[key] for key in ("type", "enum", "minLength", "minItems", "maxItems") if key in schema
    }
    if "const" in schema:
        strict["enum"] = [schema["const"]]
    if "items" in schema:
        strict["items"] = _strict(schema["items"], definitions)
    if "properties" in schema:
        properties = {name: _strict(each, definitions) for name, each in schema["properties"].items()}
        strict |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return strict
