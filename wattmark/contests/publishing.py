"""Putting a site in place, so that it replaces an earlier one and touches nothing else."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wattmark.core.errors import InputError
from wattmark.core.writing import write_atomically

LISTING = ".wattmark-files"
_DRAFT_PREFIX = ".draft-"


def check_site_place(site: Path) -> None:
    if site.exists() and not site.is_dir():
        raise InputError(f"{site}: is a file, and a site is a folder; choose another place")
    if not (site / LISTING).exists() and any(not path.name.startswith(".") for path in site.glob("*")):
        raise InputError(f"{site}: holds files that Wattmark did not write; choose an empty or new folder")


@contextmanager
def site_draft(site: Path) -> Iterator[Path]:
    """An empty folder to fill. Afterwards the last site's files go, stale images too; a `.git` or `CNAME` stays."""
    check_site_place(site)
    site.mkdir(parents=True, exist_ok=True)
    for abandoned in site.glob(f"{_DRAFT_PREFIX}*"):
        shutil.rmtree(abandoned)
    with tempfile.TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=site) as holder:
        draft = Path(holder)
        yield draft
        new = {path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file()}
        old = set((site / LISTING).read_text("utf-8").splitlines()) if (site / LISTING).exists() else set()
        _list(site, old | new)
        for name in old - new:
            if (site / name).resolve().is_relative_to(site.resolve()):
                (site / name).unlink(missing_ok=True)
                with suppress(OSError):
                    (site / name).parent.rmdir()
        for name in new:
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(site / name)
        _list(site, new)


def _list(site: Path, names: set[str]) -> None:
    write_atomically(site / LISTING, "".join(f"{name}\n" for name in sorted(names)).encode())
