"""A folder that Wattmark writes again and again, such as a site, and in which nobody else's file is ever replaced."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wattmark.core.errors import InputError, listed
from wattmark.files.scratch import scratch_folder
from wattmark.files.text import file_sha256
from wattmark.files.writing import write_atomically

LISTING = ".wattmark-files"
"""A line a file: its name and, after a tab, its SHA-256. That of 0.1.0 has names alone."""
_REPORT_MARK = ".wattmark-report"


def check_site_place(site: Path) -> None:
    if site.exists() and not site.is_dir():
        raise InputError(f"{site}: is a file, and a site is a folder; choose another place")
    if not (site / LISTING).exists() and any(not path.name.startswith(".") for path in site.glob("*")):
        raise InputError(f"{site}: holds files that Wattmark did not write; choose an empty or new folder")


@contextmanager
def site_draft(site: Path, *, keep: bool = False) -> Iterator[Path]:
    """An empty folder to fill. Afterwards our earlier files go, unless we `keep` them; a `.git` or `CNAME` stays."""
    check_site_place(site)
    site.mkdir(parents=True, exist_ok=True)
    with scratch_folder(site) as draft:
        yield draft
        new = {path.relative_to(draft).as_posix(): file_sha256(path) for path in draft.rglob("*") if path.is_file()}
        listed_before = (
            set((site / LISTING).read_text("utf-8", "surrogateescape").splitlines())
            if (site / LISTING).exists()
            else set()
        )
        names = {line.partition("\t")[0] for line in listed_before} | new.keys()
        inside = (name for name in names if (site / name).resolve().is_relative_to(site.resolve()))
        there = {name: file_sha256(site / name) for name in inside if (site / name).is_file()}
        ours = {name: sha256 for name, sha256 in there.items() if {name, f"{name}\t{sha256}"} & listed_before}
        if in_the_way := sorted(
            name for name in there.keys() - ours.keys() if new.get(name, there[name]) != there[name]
        ):
            raise InputError(
                f"{site}: {listed(in_the_way)} would be overwritten, and someone else wrote or edited it; move "
                "it away, and give the command again"
            )
        _list(site, [*ours.items(), *new.items()])
        for name in () if keep else ours.keys() - new.keys():
            (site / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (site / parent).rmdir()
        for name in (name for name, sha256 in new.items() if there.get(name) != sha256):
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(site / name)
        _list(site, (ours | new if keep else new).items())


def check_report_place(site: Path) -> None:
    check_site_place(site)
    if (site / LISTING).exists() and not (site / _REPORT_MARK).exists():
        raise InputError(
            f"{site}: is a contest's site, which is public, and a report would show the truth there; choose another "
            "folder"
        )


@contextmanager
def report_draft(site: Path) -> Iterator[Path]:
    """As `site_draft`, for pages that show the truth."""
    with site_draft(site) as draft:
        yield draft
        (draft / _REPORT_MARK).touch()


def _list(site: Path, files: Iterable[tuple[str, str]]) -> None:
    lines = "".join(f"{name}\t{sha256}\n" for name, sha256 in sorted(set(files)))
    write_atomically(site / LISTING, lines.encode(errors="surrogateescape"))
