"""A total worked out step by step, and how much better one figure must be for an entry to pass another.

Both come from the formula itself, so they hold for anybody's.
"""

import ast
import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wattmark.core.columns import Flags, Floats
from wattmark.core.leaderboard import Leaderboard, Row
from wattmark.core.metrics import Metric
from wattmark.ranking.formulas import Lookup, UndefinedError, formula_keys, parse, syntax_tree, value_of

MOST_FACTOR = 1000
DIGITS = 6
_STEPS, _REFINEMENTS = 400, 3
# The figures that move together, each with its power of the factor by which speed or thrift is raised.
_TOGETHER = {
    "speed": {"fps": 1, "toolkit_fps": 1, "seconds": -1, **{f"latency_p{share}_s": -1 for share in (50, 90, 99)}},
    "energy": {"energy_j": -1, "energy_per_frame_j": -1, "power_w": -1},
}


@dataclass(frozen=True)
class Step:
    part: str
    """As the formula has it."""
    filled: str
    """With the entry's figures, and the values of earlier steps."""
    value: float


@dataclass(frozen=True)
class Remedy:
    """One figure at which an entry would draw level with another, were all else in the formula as it is."""

    what: str
    """`speed`, `energy`, or else the metric's label."""
    metric: Metric
    now: float
    needed: float | None
    """None where no value would do."""


def figures_of(board: Leaderboard, row: Row) -> dict[tuple[str, str], float]:
    """Those that the formula names for this row, by whose they are and their key."""
    formula = board.rules.formula
    if formula is None:
        return {}
    entries = (other.entry for other in board.rows if other.group == row.group)
    known = {
        "own": {
            **row.entry.metrics,
            **{key: row.entry.metrics.get(key) or one for key, one in formula.defaults.items()},
        },
        "mean": board.means.get(row.group, {}),
        "baseline": next((one.metrics for one in entries if one.name == board.baseline and one.status == "ok"), {}),
    }
    named = (name for text in (formula.text, *(one.when for one in formula.provisos)) for name in parse(text).figures)
    return {(whose, key): value for whose, key in named if (value := known[whose].get(key)) is not None}


def _lookup(figures: Mapping[tuple[str, str], Any]) -> Lookup:
    def lookup(whose: str, key: str) -> Any:
        if (whose, key) not in figures:
            raise UndefinedError(key)
        return figures[whose, key]

    return lookup


def worked_total(board: Leaderboard, row: Row) -> list[Step]:
    """Each function, choice and outermost term, and last the whole. Empty where the row has no total."""
    if board.rules.formula is None or row.entry.metrics.get("total") is None:
        return []
    lookup, root, steps = _lookup(figures_of(board, row)), syntax_tree(board.rules.formula.text), list[Step]()

    def number(value: float) -> ast.expr:
        return ast.Name(f"({value:.{DIGITS}g})" if value < 0 else f"{value:z.{DIGITS}g}")

    def worked(node: ast.expr, is_term: bool) -> ast.expr:
        if isinstance(node, ast.Constant):
            return node
        try:
            return filled_in(node, is_term)
        except UndefinedError:
            # `and` or `or` never came to it.
            return node

    def filled_in(node: ast.expr, is_term: bool) -> ast.expr:
        if isinstance(node, ast.Name) or (isinstance(node, ast.Call) and _names_a_figure(node)):
            return number(value_of(node, lookup))
        filled = copy.copy(node)
        # The terms of `a * b / c` are a, b and c.
        chained = is_term and (node is root or _level(node) == _level(root) is not None)
        if isinstance(node, ast.IfExp):
            taken = "body" if value_of(node.test, lookup) else "orelse"
            for name in ("test", taken):
                setattr(filled, name, worked(getattr(node, name), False))
        else:
            for name, child in ast.iter_fields(node):
                if isinstance(child, ast.expr) and name != "func":
                    setattr(filled, name, worked(child, chained and isinstance(node, ast.BinOp)))
                elif name in ("args", "comparators", "values"):
                    setattr(filled, name, [worked(one, False) for one in child])
        if node is not root and not isinstance(node, ast.Call | ast.IfExp) and (chained or not is_term):
            return filled
        steps.append(Step(ast.unparse(node), ast.unparse(filled), value := value_of(node, lookup)))
        return number(value)

    whole = worked(root, True)
    return list(dict.fromkeys(steps)) or [Step(ast.unparse(root), ast.unparse(whole), value_of(root, lookup))]


def _names_a_figure(call: ast.Call) -> bool:
    return ast.unparse(call.func).lower() in ("mean", "baseline")


def _level(node: ast.expr) -> str | None:
    levels = {ast.Add: "sum", ast.Sub: "sum", ast.Mult: "product", ast.Div: "product"}
    return levels.get(type(node.op)) if isinstance(node, ast.BinOp) else None


def remedies(board: Leaderboard, row: Row, rival: Row) -> list[Remedy]:
    """One for each thing that a team can improve. Both rows are ranked in one group, the rival higher."""
    own, found = figures_of(board, row), []
    for what, powers in _levers(board, [key for key in formula_keys(board.rules, "own") if ("own", key) in own]):
        metric = board.glossary[next(iter(powers))]
        now = own["own", metric.key]
        tried = _tries(metric, now)
        for _ in range(_REFINEMENTS):
            changed = {
                key: own["own", key] * (tried / (now or 1)) ** (power * metric.sign) for key, power in powers.items()
            }
            enough = _draws_level(board, row, rival, changed | {metric.key: tried})
            if not enough.any():
                found.append(Remedy(what, metric, now, None))
                break
            first = int(enough.argmax())
            tried = np.linspace(tried[max(0, first - 1)], tried[first], _STEPS)
        else:
            found.append(Remedy(what, metric, now, float(tried[-1])))
    return found


def _levers(board: Leaderboard, keys: Sequence[str]) -> Iterator[tuple[str, dict[str, int]]]:
    levers: dict[str, dict[str, int]] = {}
    for metric in (board.glossary[key] for key in keys if board.glossary[key].better):
        what = next((what for what, powers in _TOGETHER.items() if metric.key in powers), metric.label)
        levers.setdefault(what, {})[metric.key] = _TOGETHER.get(what, {}).get(metric.key, metric.sign)
    yield from levers.items()


def _tries(metric: Metric, now: float) -> Floats:
    """From the present figure towards the best that the metric can be."""
    best = metric.bounds[metric.sign > 0]
    if metric.source == "answers" and np.isfinite(best):
        return np.linspace(now, best, _STEPS)
    factors = np.geomspace(1, MOST_FACTOR, _STEPS)
    return np.asarray(now * factors**metric.sign if now > 0 else now + metric.sign * (factors - 1))


def _draws_level(board: Leaderboard, row: Row, rival: Row, changed: Mapping[str, Floats]) -> Flags:
    """An entry's figure is part of the field's mean, and may be the baseline's, so it moves the rival's total too."""
    formula, floor, accuracy = board.rules.formula, board.rules.accuracy_floor, board.accuracy
    assert formula is not None
    ours, theirs = (
        dict[tuple[str, str], Any](figures_of(board, row)),
        dict[tuple[str, str], Any](figures_of(board, rival)),
    )
    peers = (other.entry for other in board.rows if other.group == row.group)
    field = sum(not entry.late and entry.metrics.get("total") is not None for entry in peers)
    for key, values in changed.items():
        shared = {("baseline", key): values} if row.entry.name == board.baseline else {}
        if ("mean", key) in ours and not (key == "energy_j" and board.pinned_mean_j):
            shared["mean", key] = ours["mean", key] + (values - ours["own", key]) / field
        ours |= shared | {("own", key): values}
        theirs |= shared
    enough = np.ones(_STEPS, bool)
    try:
        lead = parse(formula.text).value(_lookup(ours)) - parse(formula.text).value(_lookup(theirs))
        for proviso in (proviso for proviso in formula.provisos if proviso.effect != "note"):
            enough &= np.logical_not(parse(proviso.when).value(_lookup(ours)))
    except UndefinedError:
        return ~np.ones(_STEPS, bool)
    if floor and accuracy.sign * ((rival.entry.metrics.get(accuracy.key) or 0) - floor) >= 0:
        enough &= accuracy.sign * (changed.get(accuracy.key, row.entry.metrics.get(accuracy.key) or 0) - floor) >= 0
    return np.asarray(enough & (board.glossary["total"].sign * lead >= 0))
