"""A TOML file as a struct, with every fault reported at once and in the file's own words."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from wattmark.core.errors import InputError, did_you_mean
from wattmark.files.text import read_text

T = TypeVar("T", bound=msgspec.Struct)


def read_toml(path: Path, shape: type[T]) -> T:
    found, faults = sound_part(path, shape)
    if faults or found is None:
        raise InputError(*(f"{path}: {fault}" for fault in faults))
    return found


def sound_part(path: Path, shape: type[T]) -> tuple[T | None, list[str]]:
    """The file without its faulty keys and tables, so that the caller can look for further faults; and those found."""
    try:
        table = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    faults: list[str] = []
    return _converted(table, shape, "", faults), faults


def _converted(table: dict[str, Any], shape: type[T], place: str, faults: list[str]) -> T | None:
    fields, sound = {field.encode_name: field for field in msgspec.structs.fields(shape)}, {}
    faults += [f"{place}`{key}` is missing" for key, field in fields.items() if field.required and key not in table]
    for key, value in table.items():
        if key not in fields:
            faults.append(f"{place}unknown key `{key}`{did_you_mean(key, fields)}")
            continue
        if isinstance(value, list) and (inner := _struct_in(fields[key].type)):
            items = enumerate(value, start=1)
            value = [
                _converted(item, inner, f"[[{key}]] {n}: ", faults) if isinstance(item, dict) else item
                for n, item in items
            ]
            if None in value and not (value := [item for item in value if item is not None]):
                continue
        try:
            sound[fields[key].name] = msgspec.convert(value, fields[key].type)
        except msgspec.ValidationError as error:
            faults.append(f"{place}`{key}`: {re.sub(r' - at `.*', '', str(error))}")
    try:
        return shape(**sound)
    except ValueError as error:
        faults += [f"{place}{error}"] if len(sound) == len(table) else []
    except TypeError:
        pass  # A key that it needs is among the faults.
    return None


def _struct_in(annotation: Any) -> type[msgspec.Struct] | None:
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        return annotation
    return next(filter(None, map(_struct_in, get_args(annotation))), None)
