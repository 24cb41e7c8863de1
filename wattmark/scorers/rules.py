"""The table of rules."""

from collections.abc import Iterator
from importlib import import_module

from wattmark.core.errors import InputError, did_you_mean
from wattmark.core.rules import Rules

# Each package has a module `rules` with a tuple `RULES`. They load one by one, until the name is found.
_PACKAGES = ("detection", "dac_sdc", "tracking", "navigation")


def all_rules() -> Iterator[Rules]:
    for package in _PACKAGES:
        yield from import_module(f"wattmark.scorers.{package}.rules").RULES


def find_rules(name: str) -> Rules:
    for rules in all_rules():
        if rules.name == name.lower():
            return rules
    names = [rules.name for rules in all_rules()]
    raise InputError(f"no rules are named {name!r}{did_you_mean(name, names)}; there are {', '.join(names)}")
