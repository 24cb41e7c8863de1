"""The error family. A message names the file, the place in it, the cause and the remedy."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from itertools import islice
from types import TracebackType
from typing import Any, Self

PROBLEMS_SHOWN = 200
ROWS_SHOWN = 100
"""Of the faulty rows of one file."""


class WattmarkError(Exception):
    """Anything the user can put right. The command line prints it without a traceback."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        lines = [f"{len(self.problems)} problems:", *(f"  {problem}" for problem in self.problems[:PROBLEMS_SHOWN])]
        if len(self.problems) > PROBLEMS_SHOWN:
            lines.append(f"  and {len(self.problems) - PROBLEMS_SHOWN} more")
        return "\n".join(lines)


class InputError(WattmarkError):
    """A file, an argument or an option is wrong."""


class CutShortError(InputError):
    """A file is not whole, as while it is still being copied."""


class NumberingError(InputError):
    """Results number their images or classes otherwise than the truth. The evidence for that tells of the truth."""

    FOR_A_TEAM = "the results number their classes or images differently from the dataset"


class SetupError(WattmarkError):
    """The machine lacks something that the job needs: an extra, weights, a meter, isolation, a connection."""


class Problems:
    """Gathers faults so that one pass reports them all. Leaving the `with` block raises them as one InputError."""

    def __init__(self) -> None:
        self._found: list[str] = []

    def add(self, *problems: str) -> None:
        self._found.extend(problems)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Note an InputError from the block and carry on after it."""
        try:
            yield
        except InputError as error:
            self.add(*error.problems)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._found and (error is None or isinstance(error, InputError)):
            raise InputError(*self._found, *(error.problems if error else ())) from None


def listed(names: Iterable[object], most: int = 5) -> str:
    """The first few names, for a message: `a, b, c and 7 more`."""
    rest = iter(names)
    shown = ", ".join(str(name) for name in islice(rest, most))
    more = sum(1 for _ in rest)
    return f"{shown} and {more:,} more" if more else shown


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 image`, `1,000 images`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """` (did you mean 'x'?)` where a known name is close, else nothing."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f" (did you mean {by_folded[close[0]]!r}?)" if close else ""


def missing_extra(extra: str, purpose: str) -> SetupError:
    """pip takes an installed package's extras from that package, wherever it came from."""
    return SetupError(f"{purpose} needs the {extra} extra: run {sys.executable} -m pip install 'wattmark[{extra}]'")


class KeywordError(InputError, TypeError):
    """A function of the API was called with a keyword that it does not have."""


def with_checked_keywords(verb: Callable[..., Any]) -> Callable[..., Any]:
    from inspect import signature

    known = signature(verb).parameters

    @wraps(verb)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name not in known:
                hint = did_you_mean(name, known)
                raise KeywordError(f"{verb.__name__} has no keyword {name!r}{hint}; it has {', '.join(known)}")
        return verb(*arguments, **keywords)

    # So that it can be pickled for a worker, under the name by which it is found.
    checked.__module__ = "wattmark"
    return checked
