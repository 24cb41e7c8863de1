"""`pack`: a tracker's record or results, checked and written as other toolkits read them."""

from dataclasses import dataclass
from pathlib import Path

from wattmark.api.scoring import as_recorded
from wattmark.core.errors import InputError
from wattmark.core.rules import AnyPath, ReadOptions
from wattmark.datasets.tracking.packing import flat_files, packing_warnings, server_files, zipped
from wattmark.files.writing import new_folder, require_new_zip, require_vacant, write_atomically, write_text
from wattmark.harness.judge import open_judge
from wattmark.tasks.registry import find_rules


@dataclass(frozen=True)
class Packed:
    path: str
    sequences: int
    frames: int
    repetitions: int
    """The most that a sequence has."""
    warnings: tuple[str, ...]


def pack(rules: str, dataset: AnyPath, results: AnyPath, out: AnyPath, *, split: str | None = None) -> Packed:
    """Check a record, or a folder or zip of results, against any split, and write it for another toolkit.

    That is the zip for GOT-10k's server or, under `otb` and `lasot`, a folder or zip with a file a sequence.
    """
    chosen, out = find_rules(rules), Path(out)
    if chosen.task.name != "track":
        raise InputError(f"{chosen.name} results cannot be packed; `wattmark pack` is for got10k, otb and lasot")
    for_server = chosen.name == "got10k"
    as_zip = for_server or out.suffix.lower() == ".zip"
    (require_new_zip if as_zip else require_vacant)(out)
    whole_split = ReadOptions(as_recorded(ReadOptions(split), Path(results)).split)
    with open_judge(chosen, Path(dataset), whole_split) as judge:
        truth, predictions = judge.truth, judge.predictions(Path(results))
    files = server_files(truth, predictions) if for_server else flat_files(truth, predictions, out.resolve().stem)
    if as_zip:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out, zipped(files))
    else:
        with new_folder(out) as folder:
            for name, text in files.items():
                write_text(folder / name, text)
    return Packed(
        path=str(out),
        sequences=len(truth.videos),
        frames=sum(track.xywh.shape[1] for track in predictions.tracks),
        repetitions=max(len(track.xywh) for track in predictions.tracks),
        warnings=(*truth.warnings, *predictions.warnings, *packing_warnings(truth, predictions)),
    )
