"""Formulas: parsed, checked, and worked out for an entry.

A formula is data. Python's parser reads it, and nothing of it is ever run: a short list of operations is applied to
floats. With its length and depth limited, it can neither hang nor exhaust memory.
"""

import ast
import math
import operator
import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from typing import Any, TypeVar

import numpy as np

from wattmark.core.errors import InputError, did_you_mean
from wattmark.core.metrics import Glossary, Metric, Metrics
from wattmark.core.rules import Formula, Ranking
from wattmark.records.figures import RUN_METRICS

Ranked = TypeVar("Ranked", bound=Ranking)

MAX_CHARACTERS = 2000
MAX_DEPTH = 100
TOTAL = Metric("total", "Total", "The formula's value for this entry.", digits=3)

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Not: np.logical_not,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_OF_ONE = {name: getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "log2", "log10")}
_OF_SEVERAL: dict[str, Callable[..., Any]] = {
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
}
_OF_A_KEY = ("mean", "baseline")
_FUNCTIONS = (*_OF_SEVERAL, *_OF_ONE, *_OF_A_KEY)
_ALLOWED = f"a formula has numbers, keys, + - * / **, comparisons, `a if b else c` and {', '.join(_FUNCTIONS)}"

Lookup = Callable[[str, str], Any]
"""Gives a figure from whose it is (`own`, `mean` or `baseline`) and its key: one number, or an array of draws."""
_Step = Callable[[Lookup], Any]


class UndefinedError(Exception):
    """Says why a formula has no value for an entry, in words that are safe to publish."""


@dataclass(frozen=True)
class Expression:
    figures: tuple[tuple[str, str], ...]
    """Whose figure, and its key, for each one that it names."""
    value: _Step

    def keys(self, *whose: str) -> list[str]:
        return list(dict.fromkeys(key for owner, key in self.figures if owner in whose or not whose))


@dataclass(frozen=True)
class Field:
    """What a total may take from the other entries."""

    means: Mapping[str, float] = field(default_factory=dict)
    baseline: Metrics = field(default_factory=dict)


@dataclass(frozen=True)
class Total:
    value: float | None
    reason: str | None = None
    """Why there is no value, or why the value earns no rank."""
    notes: tuple[str, ...] = ()
    """Anything done beyond the formula, such as scaling the energy."""


def glossary_of(rules: Ranking) -> Glossary:
    """Every metric that an entry, or one of its classes, can have under these rules."""
    total = replace(TOTAL, better="lower") if rules.formula and rules.formula.lowest_wins else TOTAL
    return Glossary({metric.key: metric for metric in (*rules.breakdown, *RUN_METRICS, *rules.metrics, total)})


def entry_keys(rules: Ranking) -> list[str]:
    """The keys of an entry's own figures, which a formula or a requirement may name."""
    return [metric.key for metric in (*rules.metrics, *RUN_METRICS)]


def formula_keys(rules: Ranking, *whose: str) -> list[str]:
    return parse(rules.formula.text).keys(*whose) if rules.formula else []


def ranks_by_device(rules: Ranking) -> bool:
    """Whether a total depends on where and how an entry was measured."""
    glossary = glossary_of(rules)
    return any(glossary[key].depends_on_device for key in formula_keys(rules))


def with_formula(rules: Ranked, text: str | None, lowest_wins: bool) -> Ranked:
    """The user's formula takes the place of the rules' own, and of the floor that went with that."""
    if text is None:
        if lowest_wins:
            raise InputError("--lowest-wins works only with your own formula; give --formula too")
        return rules
    if not isinstance(text, str):
        raise InputError(f"a formula must be a string, such as 'ap / energy_j', not {text!r}")
    # A contest file may spread a formula over several lines, with comments.
    text = " ".join(word for line in text.splitlines() for word in line.partition("#")[0].split())
    parse(text)
    return replace(rules, formula=Formula(text, lowest_wins), accuracy_floor=None)


def check_formula(rules: Ranking) -> None:
    """Every key must be one that an entry under these rules can have."""
    known = entry_keys(rules)
    if unknown := [key for key in formula_keys(rules) if key not in known]:
        named = ", ".join(f"{key!r}{did_you_mean(key, known)}" for key in unknown)
        raise InputError(f"the formula names {named}, which {rules.name} does not have; it has {', '.join(known)}")


def work_out(formula: Formula, metrics: Metrics, field: Field, glossary: Glossary) -> Total:
    expression = parse(formula.text)
    own = {**metrics, **{key: metrics.get(key) or value for key, value in formula.defaults.items()}}

    def lookup(whose: str, key: str) -> float:
        value = {"own": own, "mean": field.means, "baseline": field.baseline}[whose].get(key)
        if value is not None and is_figure(value, glossary[key]):
            return float(value)
        if whose == "baseline":
            raise UndefinedError(f"there is no baseline with a figure for {key} that was measured as this entry was")
        if lacking := [key for key in expression.keys("own") if not _is_number(own.get(key))]:
            raise UndefinedError(f"there is no figure for its {' or '.join(lacking)}")
        if whose == "own":
            raise UndefinedError(f"its {key} is not above 0, so it cannot be a real measurement")
        pinning = "; give a fixed one with --mean-energy, or mean_energy in a contest file" if key == "energy_j" else ""
        raise UndefinedError(f"there are too few entries to work out the mean {key}{pinning}")

    words: dict[str, list[str]] = {"note": [], "no rank": [], "no total": []}
    try:
        for proviso in formula.provisos:
            if parse(proviso.when).value(lookup):
                words[proviso.effect].append(proviso.words.format_map(own))
        value = None if words["no total"] else float(expression.value(lookup))
    except UndefinedError as undefined:
        return Total(None, str(undefined))
    return Total(value, " and ".join(words["no total"] or words["no rank"]) or None, tuple(words["note"]))


def is_figure(value: float | None, metric: Metric) -> bool:
    """No run takes 0 seconds or 0 joules, so such a figure is a missing one, and must not win."""
    is_cost = metric.depends_on_device and metric.better == "lower" and metric.bounds[0] == 0
    return value is not None and math.isfinite(value) and (value > 0 or not is_cost)


def _is_number(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


@lru_cache(maxsize=256)
def parse(text: str) -> Expression:
    if not text or len(text) > MAX_CHARACTERS:
        raise InputError(f"a formula has from 1 to {MAX_CHARACTERS:,} characters, and this one has {len(text):,}")
    figures: list[tuple[str, str]] = []
    try:
        tree = syntax_tree(text)
        _require_shallow(tree)
        value = _compile(tree, figures)
    except SyntaxError as error:
        place = f" at character {error.offset}" if error.offset else ""
        raise InputError(f"the formula {text!r} cannot be read{place}: {error.msg}; {_ALLOWED}") from None
    except (RecursionError, MemoryError):
        raise InputError(f"the formula is nested past the limit of {MAX_DEPTH} levels") from None
    except ValueError as error:
        raise InputError(f"the formula {text!r} cannot be used: {error}") from None
    if not figures:
        raise InputError(f"the formula {text!r} names no metric, so every entry would get the same total")
    return Expression(tuple(figures), value)


def syntax_tree(text: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text.replace("\N{MULTIPLICATION SIGN}", "*").replace("\N{MINUS SIGN}", "-"), mode="eval").body


def value_of(part: ast.expr, lookup: Lookup) -> float:
    """Of a part of a formula that `parse` has accepted."""
    return float(_compile(part, [])(lookup))


def _require_shallow(root: ast.AST) -> None:
    level = [root]
    for _ in range(MAX_DEPTH + 1):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise RecursionError


def _compile(node: ast.expr, figures: list[tuple[str, str]]) -> _Step:
    """A function that gives the node's value. The figures that it names are added to the list."""

    def inner(*nodes: ast.expr) -> list[_Step]:
        return [_compile(one, figures) for one in nodes]

    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            if not abs(number) <= sys.float_info.max:
                raise ValueError("a number in it is too large")
            return lambda lookup: float(number)
        case ast.Name(key):
            return _figure("own", key, figures)
        case ast.BinOp(op=ast.BitXor()):
            raise ValueError("write a power as `a ** b`, not with ^")
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _applied(_OPERATORS[type(sign)], inner(left, right), node)
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _applied(_OPERATORS[type(sign)], inner(operand), node)
        case ast.Compare(left, signs, rest) if all(type(sign) in _OPERATORS for sign in signs):
            tests = [_OPERATORS[type(sign)] for sign in signs]
            chain = inner(left, *rest)
            return _applied(lambda *x: reduce(np.logical_and, map(operator.call, tests, x, x[1:])), chain, node)
        case ast.BoolOp(ast.And(), operands):
            return reduce(lambda rest, step: _chosen(step, rest, lambda _: 0.0), inner(*operands)[::-1], lambda _: 1.0)
        case ast.BoolOp(ast.Or(), operands):
            return reduce(lambda rest, step: _chosen(step, lambda _: 1.0, rest), inner(*operands)[::-1], lambda _: 0.0)
        case ast.IfExp(test, body, otherwise):
            chosen, condition, other = inner(body, test, otherwise)
            return _chosen(condition, chosen, other)
        case ast.Call(ast.Name(name), arguments, []):
            match name.lower(), arguments:
                case "mean" | "baseline" as whose, [ast.Name(key)]:
                    return _figure(whose, key, figures)
                case "mean" | "baseline", _:
                    raise ValueError(f"{name} takes one key, as in {name}(fps)")
                case known, [_] if known in _OF_ONE:
                    return _applied(_OF_ONE[known], inner(*arguments), node)
                case known, [_, _, *_] if known in _OF_SEVERAL:
                    return _applied(_OF_SEVERAL[known], inner(*arguments), node)
                case known, _ if known in _FUNCTIONS:
                    raise ValueError(f"{name} takes {'one number' if known in _OF_ONE else 'two numbers or more'}")
            raise ValueError(f"no function is named {name!r}{did_you_mean(name, _FUNCTIONS)}; {_ALLOWED}")
    raise ValueError(f"`{ast.unparse(node)[:60]}` is not allowed; {_ALLOWED}")


def _figure(whose: str, name: str, figures: list[tuple[str, str]]) -> _Step:
    figures.append((whose, key := name.casefold()))
    return lambda lookup: lookup(whose, key)


def _applied(function: Callable[..., Any], steps: list[_Step], node: ast.expr) -> _Step:
    """Where there is no answer, one number raises UndefinedError, and a draw becomes NaN."""

    def step(lookup: Lookup) -> Any:
        arguments = [argument(lookup) for argument in steps]
        with np.errstate(all="ignore"):
            value = np.asarray(function(*arguments), float)
        if value.ndim:
            return np.where(reduce(np.logical_and, map(np.isfinite, arguments), np.isfinite(value)), value, np.nan)
        if not np.isfinite(value):
            fault = "has no value for its figures" if np.isnan(value) or 0 in arguments else "is too large"
            fault = "divides by 0" if function is np.divide and not arguments[1] else fault
            raise UndefinedError(f"its total is undefined, because {ast.unparse(node)} {fault}")
        return float(value)

    return step


def _chosen(condition: _Step, if_so: _Step, if_not: _Step) -> _Step:
    """A branch that is not taken may be undefined."""

    def drawn(branch: _Step, lookup: Lookup) -> Any:
        try:
            return branch(lookup)
        except UndefinedError:
            return np.nan

    def step(lookup: Lookup) -> Any:
        holds = condition(lookup)
        if not np.ndim(holds):
            return if_so(lookup) if holds else if_not(lookup)
        return np.where(np.isnan(holds), np.nan, np.where(holds, drawn(if_so, lookup), drawn(if_not, lookup)))

    return step
