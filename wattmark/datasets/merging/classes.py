"""What each source's classes are called in the joined dataset, and which of them stay."""

from collections.abc import Mapping, Sequence

from wattmark.core.errors import Problems, did_you_mean, listed
from wattmark.datasets.merging.pool import Source


def new_names(sources: Sequence[Source], rename: Mapping[str, str], keep: Sequence[str]) -> list[dict[str, str]]:
    """For each source, the new name of each class that stays. The key `2:car` renames in the second source alone."""
    scoped = [{f"{number}:{name}": name for name in source.classes} for number, source in enumerate(sources, start=1)]
    names = [{name: rename.get(key, rename.get(name, name)) for key, name in keys.items()} for keys in scoped]
    old = list(dict.fromkeys(name for source in names for name in source))
    new = list(dict.fromkeys(name for source in names for name in source.values()))
    with Problems() as problems:
        for key, name in rename.items():
            if key not in old and not any(key in keys for keys in scoped):
                problems.add(
                    f"--rename: no class is named {key!r}{did_you_mean(key, old)}; there are {listed(old, 20)}"
                )
            if not name:
                problems.add(f"--rename: {key!r} needs a new name; to leave a class out, name the others with --keep")
        for name in keep:
            if name not in new:
                problems.add(
                    f"--keep: no class is named {name!r}{did_you_mean(name, new)}; "
                    f"after renaming there are {listed(new, 20)}"
                )
    return [{before: after for before, after in source.items() if not keep or after in keep} for source in names]
