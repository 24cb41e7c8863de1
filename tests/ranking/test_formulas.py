import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.errors import InputError
from wattmark.ranking.formulas import Field, glossary_of, parse, work_out
from wattmark.tasks.registry import choose_rules, find_rules

COCO = find_rules("coco")


def total(text, field=None, **metrics):
    rules = choose_rules(COCO, formula=text)
    return work_out(rules.formula, metrics, field or Field(), glossary_of(rules))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ap / energy_j", 0.125),
        ("AP + 2 * fps ** 2 - 1", 199.5),
        ("-energy_j ** 2 + 2 ** -1", -15.5),
        ("fps if ap >= 0.5 else 0", 10),
        ("fps * (0.6 < ap < 0.9)", 0),
        ("1 if ap > 0 and not fps == 10 or energy_j != 4 else 2", 2),
        ("min(fps, 3, energy_j) + max(ap, abs(-1))", 4),
        ("sqrt(energy_j) * log2(energy_j) * log10(fps) * log(exp(3))", 12),
        ("ap  # accuracy\n  * fps", 5),
        ("ap \N{MULTIPLICATION SIGN} fps \N{MINUS SIGN} 1", 4),
        ("ap if fps > 1 else macs", 0.5),
        ("energy_j / mean(energy_j) + fps / baseline(fps)", 2.5),
    ],
)
def test_values(text, expected):
    assert total(text, Field({"energy_j": 8}, {"fps": 5}), ap=0.5, fps=10, energy_j=4).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("fps / ap", "fps / ap divides by 0"),
        ("log(ap)", "log(ap) has no value"),
        ("(ap - 1) ** 0.5", "has no value"),
        ("fps ** 9 ** 9 ** 9", "is too large"),
        ("min(1, fps * 1e308)", "is too large"),
        ("macs + parameters", "no figure for its macs or parameters"),
        ("energy_j", "its energy_j is not above 0"),
        ("ap50", "no figure for its ap50"),
        ("mean(fps)", "too few entries"),
        ("baseline(fps)", "no baseline"),
    ],
)
def test_an_undefined_total_has_a_reason(text, reason):
    found = total(text, ap=0, fps=10, energy_j=0, ap50=math.nan)
    assert (found.value, reason in found.reason) == (None, True), found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ap / enrgy_j", "did you mean 'energy_j'"),
        ("mean(fsp)", "did you mean 'fps'"),
        ("total * 2", "names 'total'"),
        ("sqr(ap)", "did you mean 'sqrt'"),
        ("ap ^ 2", "a ** b"),
        ("ap +", "cannot be read"),
        ("(ap", "cannot be read"),
        ("ap\0", "cannot be"),
        ("", "from 1 to 2,000"),
        ("ap+" * 1000 + "1", "from 1 to 2,000"),
        ("-" * 1500 + "ap", "nested past"),
        ("(" * 900 + "ap" + ")" * 900, "nested"),
        ("ap * " + "9" * 400, "too large"),
        ("1 + 2", "names no metric"),
        ("mean(ap + 1)", "takes one key"),
        ("min(ap)", "two numbers or more"),
        ("log(ap, 2)", "one number"),
        ("__import__('os')", "no function is named"),
        *(
            (text, "not allowed")
            for text in ("ap.real", "[ap] * 9", "'a' * ap", "(lambda: ap)()", "ap << 9", "ap + True")
        ),
        *(
            (text, "not allowed")
            for text in ("max(*ap, 1)", "max(ap, 1, key=abs)", "(x := ap)", "ap in fps", "ap * 1j")
        ),
    ],
    ids=lambda value: value[:24].replace("\0", ""),
)
def test_a_bad_formula_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        choose_rules(COCO, formula=text)


@given(st.text("ap fs01.e+-*/()<>=,[]if else", max_size=30) | st.text(max_size=30))
def test_any_text_is_refused_or_gives_a_finite_total_or_a_reason(text):
    try:
        found = total(text, ap=0.5, fps=10)
    except InputError:
        return
    assert found.reason if found.value is None else math.isfinite(found.value)


TERMS = st.recursive(
    st.sampled_from(["ap", "fps", "2.0", "0.5"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "/", "<", ">="]), inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner)
        | st.builds("({} if {} else {})".format, inner, inner, inner)
    ),
)


@given(TERMS)
def test_a_formula_means_what_it_does_in_python(term):
    try:
        expected = eval(f"ap + {term}", {"ap": 0.25, "fps": 3.0})
    except ZeroDivisionError:
        return
    assert parse(f"ap + {term}").value(lambda _, key: {"ap": 0.25, "fps": 3.0}[key]) == expected
