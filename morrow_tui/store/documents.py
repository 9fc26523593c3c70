"""Values that are kept as JSON in a column."""

import json
from typing import TypeVar

import msgspec

Value = TypeVar("Value")


def dumped(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False)


def loaded(text: str, kind: type[Value]) -> Value:
    return msgspec.json.decode(text, type=kind)
