"""Values as boto3 holds them, as JSON carries them, and as a service's model constrains them."""

import base64
from collections.abc import Callable, Iterator, Sized
from datetime import UTC, datetime
from functools import cache
from typing import Any

import regex
from botocore.model import ListShape, MapShape, Shape, StructureShape

from agentcore_local.calls import Document


def wire_name(name: str, shape: Shape) -> str:
    return str(shape.serialization.get("name", name))


@cache
def _by_wire_name(shape: StructureShape) -> dict[str, tuple[str, Shape]]:
    return {wire_name(name, member): (name, member) for name, member in shape.members.items()}


def from_json(shape: Shape, value: Any) -> Any:
    if isinstance(shape, StructureShape) and not shape.is_document_type:
        members = _by_wire_name(shape)
        return {
            members[key][0]: from_json(members[key][1], item)
            for key, item in value.items()
            if key in members
        }
    if shape.type_name == "blob":
        return base64.b64decode(value)
    if shape.type_name == "timestamp":
        is_text = isinstance(value, str)
        return datetime.fromisoformat(value) if is_text else datetime.fromtimestamp(value, UTC)
    return _each(from_json, shape, value)


def to_json(shape: Shape, value: Any) -> Any:
    if isinstance(shape, StructureShape) and not shape.is_document_type:
        return {
            wire_name(name, shape.members[name]): to_json(shape.members[name], member)
            for name, member in value.items()
        }
    if shape.type_name == "blob":
        return base64.b64encode(value).decode()
    if shape.type_name == "timestamp":
        return value.timestamp()
    return _each(to_json, shape, value)


def from_text(shape: Shape, text: str) -> object:
    """A value from a URL, a header or a form."""
    readers: dict[str, Callable[[str], object]] = {
        "integer": int,
        "long": int,
        "double": float,
        "boolean": "true".__eq__,
    }
    return readers.get(shape.type_name, str)(text)


def _each(convert: Callable[[Shape, Any], Any], shape: Shape, value: Any) -> Any:
    if isinstance(shape, ListShape):
        return [convert(shape.member, item) for item in value]
    if isinstance(shape, MapShape):
        return {key: convert(shape.value, item) for key, item in value.items()}
    return value


def violations(shape: Shape, value: Any, path: str = "") -> Iterator[str]:
    """Every broken constraint, including the patterns, enums and maximums that botocore skips."""
    if isinstance(shape, StructureShape):
        if not shape.is_document_type and not shape.serialization.get("eventstream"):
            yield from _member_violations(shape, value, path)
        return
    for rule in _broken_rules(shape, value):
        yield f"Value at '{path}' failed to satisfy constraint: Member must {rule}"
    if isinstance(shape, ListShape):
        for index, item in enumerate(value):
            yield from violations(shape.member, item, f"{path}[{index}]")
    if isinstance(shape, MapShape):
        for key, item in value.items():
            yield from violations(shape.key, key, f"{path} (a key)")
            yield from violations(shape.value, item, f"{path}.{key}")


def _member_violations(shape: StructureShape, value: Document, path: str) -> Iterator[str]:
    if shape.is_tagged_union and len(value) != 1:
        yield f"Value at '{path}' must have exactly one member"
    for name in dict.fromkeys([*shape.required_members, *value]):
        member_path = f"{path}.{name}".lstrip(".")
        if name not in shape.members:
            yield f"'{member_path}' is not a known member"
        elif name not in value:
            yield f"Value at '{member_path}' failed to satisfy constraint: Member must not be null"
        else:
            yield from violations(shape.members[name], value[name], member_path)


def _broken_rules(shape: Shape, value: object) -> Iterator[str]:
    if not (rules := shape.metadata):
        return
    measure, size = ("length", len(value)) if isinstance(value, Sized) else ("value", value)
    if isinstance(size, int | float):
        if size < rules.get("min", size):
            yield f"have {measure} greater than or equal to {rules['min']}"
        if size > rules.get("max", size):
            yield f"have {measure} less than or equal to {rules['max']}"
    if isinstance(value, str):
        if "enum" in rules and value not in rules["enum"]:
            yield f"satisfy enum value set: {rules['enum']}"
        if "pattern" in rules and not _compiled(rules["pattern"]).fullmatch(value):
            yield f"satisfy regular expression pattern: {rules['pattern']}"


@cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    # The services use Java's dialect, where \s and \w are ASCII but \p{L} is not.
    flags = regex.UNICODE if r"\p{" in pattern else regex.ASCII
    return regex.compile(pattern, flags | regex.DOTALL)
