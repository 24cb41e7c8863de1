"""YAML files, such as the data.yaml that names a YOLO's classes."""

from pathlib import Path
from typing import Any

from wattmark.core.errors import InputError
from wattmark.files.text import read_text

YAML_SUFFIXES = (".yaml", ".yml")
MAX_YAML_CHARACTERS = 1 << 20


def read_yaml(path: Path) -> dict[str, Any]:
    """Every value as text, so that the class `no` or `010` keeps its name."""
    import yaml

    text = read_text(path)
    if len(text) > MAX_YAML_CHARACTERS:
        raise InputError(f"{path}: is past the limit of {MAX_YAML_CHARACTERS >> 20} MiB for a YAML file")
    try:
        document = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: broken YAML: {' '.join(str(error).split())}") from None
    return document if isinstance(document, dict) else {}


def read_yaml_names(path: Path) -> object:
    """The `names` of a data.yaml. A table by number becomes a list, with None in each gap."""
    names = read_yaml(path).get("names")
    return [names.get(str(number)) for number in range(len(names))] if isinstance(names, dict) else names
