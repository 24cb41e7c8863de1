"""Finding rules by name, among our own and those that installed packages add, and applying a user's choices to them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import import_module

import msgspec

from wattmark.core.errors import InputError, SetupError, WattmarkError, did_you_mean, listed
from wattmark.core.rules import Rules
from wattmark.ranking.formulas import TOTAL, check_formula, with_formula
from wattmark.records.figures import RUN_METRICS

ENTRY_POINT = "wattmark.rules"
MAX_BATCH_FRAMES = 100_000
# Each module has a tuple `RULES`, with names that begin like this. Scoring thus loads only the task that it needs.
_BUILT_IN = {
    "detection": ("voc", "coco", "tdcb"),
    "dac_sdc": ("dac-sdc-",),
    "tracking": ("got10k", "otb", "lasot"),
    "navigation": ("dronet",),
}


class PlugInError(SetupError):
    """The code of a package that adds rules has failed."""


@dataclass
class PlugIns:
    rules: dict[str, Rules] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    """By the name of the rules: the package that added them."""
    modules: dict[str, str] = field(default_factory=dict)
    """The same, by the name of its top module."""
    faults: list[str] = field(default_factory=list)
    """A sentence for each plug-in that was left out."""
    sought: bool = False


def built_in_rules(name: str | None = None) -> Iterator[Rules]:
    """All of them, or those among which this name would be."""
    for module, starts in _BUILT_IN.items():
        if name is None or name.startswith(starts):
            yield from import_module(f"wattmark.tasks.{module}").RULES


def all_rules() -> list[Rules]:
    return [*built_in_rules(), *plug_ins().rules.values()]


def find_rules(name: str) -> Rules:
    """Plug-ins are loaded only for a name that is not one of ours."""
    wanted = name.lower()
    if found := next((r for r in built_in_rules(wanted) if r.name == wanted), None) or plug_ins().rules.get(wanted):
        return found
    names = [rules.name for rules in all_rules()]
    raise InputError(
        f"no rules are named {name!r}{did_you_mean(name, names)}; there are {', '.join(names)}", *plug_ins().faults
    )


def usual_rules(task: str) -> Rules:
    """The first rules of the task that a manifest names."""
    if found := next((rules for rules in built_in_rules() if rules.task.name == task), None):
        return found
    by_task = {rules.task.name: rules for rules in reversed(all_rules())}
    if task not in by_task:
        known = ", ".join(sorted(by_task))
        raise InputError(
            f"no task is named {task!r}{did_you_mean(task, by_task)}; there are {known}", *plug_ins().faults
        )
    return by_task[task]


def choose_rules(
    rules: str | Rules,
    iou: float | None = None,
    formula: str | None = None,
    lowest_wins: bool = False,
    batch_frames: int | None = None,
    decoding_timed: bool | None = None,
) -> Rules:
    """The named rules, with whatever the user has set in place of their own."""
    rules = find_rules(rules) if isinstance(rules, str) else rules
    if iou is not None:
        if not rules.takes_iou:
            raise InputError(f"{rules.name} fixes its own overlap thresholds; --iou is for voc2007 and voc2010")
        if not 0 < iou <= 1:
            raise InputError(f"--iou must be a fraction above 0 and at most 1, such as 0.5, not {iou:g}")
        rules = replace(rules, scorer=partial(rules.scorer, iou=iou))
    if batch_frames is not None:
        if type(batch_frames) is not int or not 1 <= batch_frames <= MAX_BATCH_FRAMES:
            raise InputError(
                f"--batch-frames must be a whole number from 1 to {MAX_BATCH_FRAMES:,}, not {batch_frames}"
            )
        if batch_frames > 1 and rules.task.delivery.first_method:
            raise InputError(
                f"under {rules.name} a batch would show a tracker the frames ahead; --batch-frames must be 1"
            )
        rules = replace(rules, timing=replace(rules.timing, batch_frames=batch_frames))
    if decoding_timed is not None:
        rules = replace(rules, timing=replace(rules.timing, decoding_timed=bool(decoding_timed)))
    rules = with_formula(rules, formula, lowest_wins)
    check_formula(rules)
    return rules


def plug_ins() -> PlugIns:
    """What the installed packages add. One that fails is named and left out, and the others load."""
    from importlib.metadata import entry_points

    found = loaded_plug_ins()
    # Marked first, because a plug-in may look up rules as it loads.
    if found.sought:
        return found
    found.sought, ours = True, {rules.name for rules in built_in_rules()}
    for point in sorted(entry_points(group=ENTRY_POINT), key=lambda point: (point.name, point.value)):
        package = point.dist.name if point.dist else point.name
        try:
            loaded = point.load()
            added = list(loaded) if isinstance(loaded, list | tuple) else [loaded]
            for rules in added:
                _check_added(rules, ours | set(found.rules))
        except (Exception, SystemExit) as error:  # A stranger's module can raise anything as it loads.
            cause = error if isinstance(error, WattmarkError) else f"{type(error).__name__}: {error}"
            found.faults.append(f"the plug-in {package} ({point.name} = {point.value}) is left out: {cause}")
        else:
            found.rules |= {rules.name: rules for rules in added}
            found.origins |= dict.fromkeys((rules.name for rules in added), package)
            found.modules[point.module.partition(".")[0]] = package
    return found


@cache
def loaded_plug_ins() -> PlugIns:
    """The same, but empty until something has needed them."""
    return PlugIns()


@contextmanager
def naming_plug_ins() -> Iterator[None]:
    """An exception that passed through a plug-in's code becomes an error that names the plug-in and the line."""
    try:
        yield
    except WattmarkError:
        raise
    except Exception as error:
        import traceback

        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            if package := loaded_plug_ins().modules.get(frame.f_globals.get("__name__", "").partition(".")[0]):
                place = f"{frame.f_code.co_filename}, line {line}"
                raise PlugInError(
                    f"the plug-in {package} failed at {place}: {type(error).__name__}: {error}"
                ) from error
        raise


def _check_added(rules: object, taken: set[str]) -> None:
    if not isinstance(rules, Rules):
        raise InputError(f"it gives a {type(rules).__name__}, and must give Rules or a list of them")
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]*", rules.name) or rules.name in taken:
        raise InputError(f"the name {rules.name!r} is taken, or is not made of small letters, digits and dashes")
    if rules.accuracy not in rules.accuracy_keys:
        raise InputError(f"its accuracy {rules.accuracy!r} is not among its metrics")
    if shadowed := [metric.key for metric in (*RUN_METRICS, TOTAL) if metric.key in rules.accuracy_keys]:
        raise InputError(f"{listed(shadowed)} is a metric of every run; choose another key")
    msgspec.json.Decoder(rules.task.answer)
    check_formula(rules)
