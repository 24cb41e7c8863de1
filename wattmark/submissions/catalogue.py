"""The table of reference submissions: each module of `references` adds its own `REFERENCES`."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

import msgspec

from wattmark.core.errors import InputError, Problems, did_you_mean
from wattmark.submissions import references
from wattmark.submissions.manifest import Manifest, write_manifest
from wattmark.submissions.reference import Options, Reference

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
    chosen = _read_options(reference, options)
    folder.mkdir(parents=True, exist_ok=True)
    manifest = reference.build(folder, chosen)
    write_manifest(folder, manifest)
    return manifest


def _read_options(reference: Reference, options: Mapping[str, object]) -> Options:
    known = reference.options.__struct_fields__
    with Problems() as problems:
        for option in options:
            if option not in known:
                offered = f"its options are {', '.join(known)}" if known else "it takes none"
                problems.add(f"{reference.name} has no option {option!r}{did_you_mean(option, known)}; {offered}")
    try:
        return msgspec.convert(options, reference.options, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{reference.name}: bad option: {error}; `wattmark submissions` lists the choices") from None
