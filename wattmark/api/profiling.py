"""The verb `profile`: what each layer of a submission's networks costs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from wattmark.api.running import submission_source
from wattmark.core.errors import InputError
from wattmark.core.profiles import Profile
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import AnyPath
from wattmark.design.profile import counts_of, read_networks, with_plan, with_times
from wattmark.design.timing import time_kernels
from wattmark.files.outputs import check_site_place, site_draft
from wattmark.files.text import file_sha256
from wattmark.harness.job import RunSettings
from wattmark.harness.targets import LOCAL, Target
from wattmark.models.accelerators import find_accelerator
from wattmark.models.onnx_files import external_files, read_onnx
from wattmark.submissions.described import Size
from wattmark.submissions.loading import Submission, is_model_file, open_submission
from wattmark.submissions.manifest import Manifest, PackedFile
from wattmark.submissions.packages import Wheels
from wattmark.submissions.settings import read_settings

MOST_SECONDS = 600
# A provider may compile for many minutes, and a large network takes seconds a call on a small board.
TIMEOUT_S = 1800


class _FileOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    input_size: Size | None = None
    threads: Annotated[int, Meta(ge=1, le=1024)] | None = None
    provider: str | None = None


def profile(
    submission: AnyPath,
    *,
    target: str = LOCAL,
    accelerator: str | None = None,
    out: AnyPath | None = None,
    options: Mapping[str, object] | None = None,
    input_shapes: Mapping[str, Sequence[int] | str] | None = None,
    seconds: float = 2.0,
    python: str | None = None,
    env: Mapping[str, object] | None = None,
    wheels: AnyPath | None = None,
    isolation: Literal["auto", "bubblewrap", "none"] = "auto",
    timeout_s: float | None = None,
    memory_limit_mib: int | None = None,
    expose: Sequence[str] | None = None,
    progress: Progress = silent,
) -> Profile:
    """Each layer's MACs, parameters and output, with its time on `target` or its plan on `accelerator`.

    Example: profile("skynet", target="ssh://jetson").costliest
    """
    if accelerator and target != LOCAL:
        raise InputError("give a target or an accelerator, not both: an accelerator's figures are estimated, not run")
    if not 0 <= seconds <= MOST_SECONDS:
        raise InputError(f"seconds must be from 0 to {MOST_SECONDS}, not {seconds:g}")
    design, where = find_accelerator(accelerator) if accelerator else None, Target.of(target, python, env)
    settings = RunSettings.of("estimate", isolation, timeout_s or TIMEOUT_S, memory_limit_mib, 1, 0, 0.0, 0.0, expose)
    shapes = {name: _shape(shape) for name, shape in (input_shapes or {}).items()}
    if out is not None:
        check_site_place(Path(out))
    with _opened(submission_source(submission), options or {}, [] if out is None else [Path(out)]) as opened:
        networks = read_networks(opened, shapes)
        found = counts_of(opened, networks)
        if design:
            found = with_plan(found, networks, design)
        else:
            facts, timed = time_kernels(opened, networks, where, settings, seconds, Wheels(wheels), progress)
            found = with_times(found, networks, facts, timed)
    if out is not None:
        from wattmark.reports.layers import write_profile

        with site_draft(Path(out)) as draft:
            write_profile(found, draft)
    return found


def _shape(given: Sequence[int] | str) -> tuple[int, ...]:
    sizes = re.split("[x,\N{MULTIPLICATION SIGN}]", given.lower().strip("[]() ")) if isinstance(given, str) else given
    if not all(re.fullmatch("[1-9][0-9]{0,9}", str(size).strip()) for size in sizes):
        raise InputError(f"the size {given!r} should be whole numbers above 0, with x between them")
    return tuple(map(int, sizes))


@contextmanager
def _opened(source: str | Path, options: Mapping[str, object], leave_out: Sequence[Path]) -> Iterator[Submission]:
    """A bare file is only timed here, so it need not be a detector or name its classes."""
    is_bare = isinstance(source, Path) and is_model_file(source) and source.suffix.lower() == ".onnx"
    if isinstance(source, Path) and is_bare and options.keys() <= set(_FileOptions.__struct_fields__):
        if isinstance(size := options.get("input_size"), str):
            sides = _shape(size)
            options = {**options, "input_size": sides if sides[1:] else sides[0]}
        arguments = msgspec.to_builtins(read_settings(options, _FileOptions, source.name))
        manifest = Manifest(source.stem.encode(errors="replace").decode(), "any", "none:none", arguments)
        paths = {source.name: source} | external_files(read_onnx(source), source)
        yield Submission.of(manifest, tuple(PackedFile(name, path, file_sha256(path)) for name, path in paths.items()))
    else:
        with open_submission(source, options, leave_out) as opened:
            yield opened
