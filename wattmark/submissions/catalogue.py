"""The table of reference submissions: each module of `references` adds its own `REFERENCES`."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from wattmark.core.errors import InputError, did_you_mean
from wattmark.submissions import references
from wattmark.submissions.manifest import Manifest, write_manifest
from wattmark.submissions.reference import Reference
from wattmark.submissions.settings import read_settings

REFERENCES: Mapping[str, Reference] = {
    reference.name: reference
    for module in pkgutil.iter_modules(references.__path__, f"{references.__name__}.")
    for reference in import_module(module.name).REFERENCES
}


def build_reference(name: str, options: Mapping[str, object], folder: Path) -> Manifest:
    """Fill an empty folder with the reference, manifest included. Options may be strings from the command line."""
    if name not in REFERENCES:
        hint = did_you_mean(name, REFERENCES)
        raise InputError(f"{name!r} is not a reference submission{hint}; `wattmark submissions` lists them")
    reference = REFERENCES[name]
    chosen = read_settings(options, reference.options, name)
    folder.mkdir(parents=True, exist_ok=True)
    manifest = reference.build(folder, chosen)
    write_manifest(folder, manifest)
    return manifest
