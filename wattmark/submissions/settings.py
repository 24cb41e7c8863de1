"""Reading a table of settings into a struct, with every problem named along with the values that would do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import msgspec
from msgspec import inspect

from wattmark.core.errors import InputError, Problems, did_you_mean

Settings = TypeVar("Settings", bound=msgspec.Struct)


@dataclass(frozen=True)
class Setting:
    name: str
    default: object
    choices: tuple[object, ...]
    """Empty where the values cannot be listed."""
    description: str


def describe_settings(shape: type[msgspec.Struct]) -> list[Setting]:
    return [_describe(field) for field in msgspec.structs.fields(shape)]


def read_settings(given: Mapping[str, object], shape: type[Settings], place: str) -> Settings:
    """Numbers and truth values may be strings, as they are on a command line."""
    fields = {field.name: field for field in msgspec.structs.fields(shape)}
    with Problems() as problems:
        for name in given:
            if name not in fields:
                offered = f"there are {', '.join(fields)}" if fields else "there are none"
                problems.add(f"{place}: unknown option {name!r}{did_you_mean(name, fields)}; {offered}")
        for name, field in fields.items():
            choices = ", ".join(map(str, _describe(field).choices))
            remedy = f"; choose from {choices}" if choices else ""
            if name in given:
                try:
                    msgspec.convert(given[name], field.type, strict=False)
                except msgspec.ValidationError as error:
                    problems.add(f"{place}: {name} cannot be {given[name]!r}{remedy or f': {error}'}")
            elif field.required:
                problems.add(f"{place}: {name} is missing{remedy}")
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {error}") from None


def _describe(field: msgspec.structs.FieldInfo) -> Setting:
    kind, description = inspect.type_info(field.type), ""
    if isinstance(kind, inspect.Metadata):
        description = (kind.extra_json_schema or {}).get("description", "")
        kind = kind.type
    if isinstance(kind, inspect.UnionType):
        kind = kind.types[0]
    choices = kind.values if isinstance(kind, inspect.LiteralType) else ()
    return Setting(field.name, field.default, choices, description)
