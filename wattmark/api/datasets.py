"""`dataset stats` and `dataset merge`, from paths."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from wattmark.core.errors import InputError, Problems
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.reader import read_splits
from wattmark.datasets.merging.merge import Merged, Plan, merge
from wattmark.datasets.merging.pool import Source
from wattmark.datasets.statistics import Statistics, describe
from wattmark.files.archives import unpacked
from wattmark.files.writing import require_vacant


@contextmanager
def _opened(path: Path, options: ReadOptions, *, overlapping: bool) -> Iterator[Source]:
    with unpacked(path) as content:
        name = path.resolve().name if path.is_dir() else path.stem
        yield Source(name, read_splits(content, options, overlapping=overlapping))


def dataset_statistics(path: Path, options: ReadOptions, plot: Path | None = None) -> Statistics:
    with _opened(path, options, overlapping=True) as source:
        statistics, area_shares = describe(source)
    if plot is not None:
        from wattmark.reports.drawing import save_box_sizes_plot

        if not len(area_shares):
            raise InputError(f"{path}: no box has a frame of known size, so there is nothing to plot; give --images")
        save_box_sizes_plot(plot, area_shares, title=source.name)
    return statistics


def merge_datasets(
    paths: Sequence[Path], out: Path, plan: Plan, options: ReadOptions, progress: Progress = silent
) -> Merged:
    require_vacant(out)
    if len(paths) > 1 and (options.images or options.class_names):
        raise InputError(
            "--images and --class-names work with only one source; convert the source that needs them first, then merge"
        )
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("a source is named twice; name each once")
    with ExitStack() as stack:
        sources = []
        with Problems() as problems:
            for path in paths:
                with problems.noting():
                    sources.append(stack.enter_context(_opened(path, options, overlapping=plan.training_share is None)))
        return merge(sources, out, plan, progress)
