import pytest

from wattmark.core.metrics import NO_FIGURE, Glossary
from wattmark.ranking.formulas import glossary_of
from wattmark.tasks.registry import built_in_rules

METRICS = Glossary({key: metric for rules in built_in_rules() for key, metric in glossary_of(rules).items()})


@pytest.mark.parametrize(
    ("key", "value", "text"),
    [
        ("iou", 0.761485, "0.7615"),
        ("eva", -0.00001, "0.0000"),
        ("fps", 25.05, "25.05"),
        ("energy_j", 15215.0, "15,215"),
        ("energy_j", 0.00012345, "0.000123"),
        ("energy_j", 3e-9, "3.00e-09"),
        ("energy_j", 0.0, "0.00"),
        ("latency_p50_s", 0.04512, "45.1"),
        ("peak_memory_bytes", 300 * 2**20, "300"),
        ("tp", 12345, "12,345"),
        ("unheard_of", 7, "7"),
        ("iou", None, NO_FIGURE),
        ("iou", float("nan"), NO_FIGURE),
    ],
)
def test_a_value_is_written_in_the_unit_of_its_heading(key, value, text):
    assert METRICS[key].format(value) == text


def test_only_energy_and_power_carry_the_kind():
    assert METRICS["energy_j"].heading("estimated") == "Energy (J, estimated)"
    assert METRICS["power_w"].heading("published") == "Power (W, published)"
    assert METRICS["latency_p99_s"].heading("estimated") == "Latency p99 (ms)"


def test_the_metrics_of_any_rules_have_distinct_headings_and_a_meaning():
    for rules in built_in_rules():
        assert len({metric.heading() for metric in rules.metrics}) == len(rules.metrics)
        assert all(metric.meaning.endswith(".") for metric in glossary_of(rules).values())
