import numpy as np
import pytest

from tests.scorers.detection.scenes import scene, scored
from wattmark.core.scores import Resampler
from wattmark.ranking import intervals
from wattmark.ranking.intervals import bootstrap, student_t


def mean_of(values, unit="image"):
    return Resampler(unit, len(values), lambda weights: weights @ values / weights.sum(axis=1))


def holds(interval, value):
    return interval.low <= value <= interval.high


@pytest.mark.parametrize("units", [5, 12, 200])
def test_intervals_hold_the_true_mean_and_equals_seem_to_differ_as_often_as_promised(units):
    rng = np.random.default_rng(units)
    covered, separated = [], []
    for trial in range(600):
        first, second = (rng.beta(6, 4, units) + rng.beta(6, 4, (2, units))) / 2
        result = bootstrap([mean_of(first), mean_of(second)], draws=100, seed=trial)
        covered.append(holds(result.interval(0), 0.6))
        separated.append(result.separates(0, 1))
    # Three standard errors of a share of 600 trials.
    assert np.mean(covered) == pytest.approx(0.95, abs=0.027)
    assert np.mean(separated) == pytest.approx(0.05, abs=0.027)


def test_intervals_hold_the_average_precision_that_datasets_of_this_size_have_on_average():
    """Not that of an endless dataset: interpolation flatters a small one, whoever draws the interval."""
    rng, images, hit, miss = np.random.default_rng(0), 100, [0, 0, 9, 9], [50, 50, 59, 59]
    objects = [(image, "cat", hit) for image in range(images)]
    results = []
    for trial in range(400):
        found = [
            (image, "cat", box, rng.normal(mean_score))
            for box, chance, mean_score in [(hit, 0.8, 1), (miss, 0.5, 0)]
            for image in np.flatnonzero(rng.random(images) < chance)
        ]
        resampler = scored("voc2010", *scene(objects, found, images=images)).resampler()
        results.append(bootstrap([resampler], draws=100, seed=trial))
    average = np.mean([result.scores[0] for result in results])
    assert np.mean([holds(result.interval(0), average) for result in results]) == pytest.approx(0.95, abs=0.033)


def test_pairing_separates_a_small_steady_lead_although_the_intervals_overlap():
    rng = np.random.default_rng(0)
    behind = rng.uniform(0.2, 0.8, 100)
    ahead = behind + rng.normal(0.01, 0.01, 100)
    result = bootstrap(map(mean_of, [ahead, behind, behind.copy()]))

    assert result.interval(0).low < result.interval(1).high
    assert [result.separates(*pair) for pair in [(0, 1), (1, 0), (1, 2)]] == [True, True, False]
    lead = ahead - behind
    assert result.difference(0, 1).low == pytest.approx(lead.mean() - 1.984 * lead.std(ddof=1) / 10, abs=2e-4)


def test_the_draws_depend_on_the_seed_alone(monkeypatch):
    values = np.random.default_rng(0).random((2, 50))
    together = bootstrap(map(mean_of, values))
    monkeypatch.setattr(intervals, "CELLS_A_CALL", 170)
    assert bootstrap([mean_of(values[1])]).drawn[0] == pytest.approx(together.drawn[1], abs=1e-15)
    assert bootstrap([mean_of(values[1])], seed=1).interval(0) != together.interval(1)


def test_four_sequences_give_no_interval_and_separate_nothing():
    result = bootstrap([mean_of(np.full(4, 0.9), "sequence"), mean_of(np.full(4, 0.1), "sequence")])
    assert (result.interval(0), result.difference(0, 1), result.separates(0, 1)) == (None, None, False)
    assert "at least 5 sequences and this dataset has 4" in result.note


def test_a_few_sequences_are_called_rough():
    assert "rough" in bootstrap([mean_of(np.linspace(0, 1, 8), "sequence")]).note
    assert "rough" not in bootstrap([mean_of(np.linspace(0, 1, 80), "sequence")]).note


def test_an_accuracy_that_rests_on_two_of_many_images_has_no_interval():
    box = [0, 0, 9, 9]
    both = scene([(0, "cat", box), (1, "cat", box)], [(0, "cat", box, 1)], images=100)
    assert bootstrap([scored("voc2010", *both).resampler()]).interval(0) is None


def test_an_interval_stays_within_what_an_accuracy_can_be():
    one_in_six = np.eye(6)[0]
    result = bootstrap(map(mean_of, [one_in_six, 1 - one_in_six, one_in_six - 0.1]))
    assert (result.interval(0).low, result.interval(1).high) == (0, 1)
    assert result.interval(2, (-np.inf, 1)).low < -0.1


def test_entries_must_share_their_units():
    with pytest.raises(ValueError, match="same units"):
        bootstrap([mean_of(np.ones(5)), mean_of(np.ones(6))])
    assert bootstrap([]).units == 0


@pytest.mark.parametrize(("freedom", "tabulated"), [(4, 2.776), (9, 2.262), (30, 2.042), (10**6, 1.960)])
def test_students_t_matches_its_table(freedom, tabulated):
    assert student_t(freedom) == pytest.approx(tabulated, abs=1e-3)
