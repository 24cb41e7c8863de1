import csv
import io
import math
import re

import pytest

from wattmark.ranking.published import catalogue, standings
from wattmark.tasks.registry import find_rules

EDITIONS = [name for name in catalogue() if name.startswith("dac-sdc-")]
SOURCES = {
    **{name: f"dac-sdc/published/{name[8:].replace('-', '_')}.csv" for name in EDITIONS},
    **{f"skynet-{n}": f"dac-sdc/published/skynet_{n}.csv" for n in ("ablation", "backbones", "quantisation")},
    "skynet-tracking": "tracking/published/skynet_tracking_claims.csv",
    "person-cyclist": "detection/published/person_cyclist.csv",
    "pulp-dronet": "dronet/published/pulp_dronet_power.csv",
}
OWN = ("--iou", 0.7, "--fps", 40)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def assert_same(shown, source):
    """Every cell to the digit, and a citation that names the same documents and tables."""
    assert len(shown) == len(source)
    for ours, theirs in zip(shown, source, strict=True):
        for key in ours.keys() - {"recomputed_total", "second_hand", "source"}:
            assert ours[key] == theirs[key], (key, theirs)
        references = re.findall(r"\S+@\S+|arXiv [\d.]+|[Tt]able [\d./]+\b", theirs["source"])
        assert all(reference in ours["source"] for reference in references)
        assert references or ours["source"] == theirs["source"]
        second_hand = "third-party" in theirs["source"] or theirs.get("source_kind") == "third party"
        assert ours["second_hand"] == ("yes" if second_hand else "no")


@pytest.mark.parametrize("name", [name for name in catalogue() if not name.startswith("got10k")])
def test_every_figure_is_the_sources(cli, shared, name):
    source = rows_of((shared / SOURCES[name]).read_text(encoding="utf-8"))
    for round_name in {row.get("round") for row in source}:
        shown = cli("published", name, "--format", "csv", *(["--round", round_name] if round_name else []))
        assert_same(rows_of(shown.out), [row for row in source if row.get("round") == round_name])


@pytest.mark.parametrize("split", ["val", "test"])
def test_got10k_figures_are_the_sources_with_val_and_test_apart(cli, shared, split):
    others, skynet = (rows_of((shared / f"tracking/published/{n}got10k.csv").read_text()) for n in ("", "skynet_"))
    for row in skynet:
        tracker = f"{row['tracker']} ({row['backbone']})"
        row.update(tracker=tracker, split="test (inferred)", fps=row["fps_1080ti"], hardware="GTX 1080Ti")
    source = [row for row in skynet + others if row["split"].startswith(split)]
    assert_same(rows_of(cli("published", f"got10k-{split}", "--format", "csv").out), source)


def test_every_table_is_shown_in_every_form_with_its_sources(cli):
    names = [table["name"] for table in cli("published", "--json").json["tables"]]
    assert len(names) == 19
    for name in names:
        document = cli("published", name, "--json").json
        assert document["kind"] == "published"
        assert all(row["source"] for row in document["rows"])
        assert document["rows"][0]["source"] in cli("published", name).out
        assert cli("published", name, "--format", "markdown").out.count("\n| ") == len(document["rows"]) + 1
        body = cli("published", name, "--format", "latex").out.partition("\\midrule")[2]
        assert body.count("\\\\\n") == len(document["rows"])


@pytest.mark.parametrize(
    ("edition", "within"),
    [("2018-fpga", 0.006), ("2019-fpga", 0.002), ("2021-fpga", 0.014), ("2024-fpga", 0.06), ("2024-gpu", 0.03)],
)
def test_recomputed_totals_are_as_close_as_the_notes_say(cli, edition, within):
    rows = [row for row in cli("published", f"dac-sdc-{edition}", "--json").json["rows"] if row["total_score"]]
    assert [row["recomputed_total"] for row in rows] == pytest.approx([row["total_score"] for row in rows], abs=within)


def test_skynet_wins_2019_under_its_better_known_name():
    first = standings(find_rules("dac-sdc-2019-fpga")).rows[0]
    assert (first.rank, first.entry.name, first.entry.meter.kind) == (1, "iSmart3 (SkyNet)", "published")
    assert first.entry.metrics["total"] == pytest.approx(1.526, abs=5e-4)


def placing(cli, edition, *figures):
    return cli("published", f"dac-sdc-{edition}", *figures, "--json").json["placing"]


@pytest.mark.parametrize(
    "energy", [("--energy-j", 8450), ("--power-w", 6.5), ("--energy-j", 162.5, "--frames", 1000)], ids=str
)
def test_own_energy_joins_the_fields_mean(cli, energy):
    mean = (9 * 23_752 + 3 + 8450) / 10
    own = placing(cli, "2019-fpga", *OWN, *energy)
    assert (own["rank"], own["total"]) == (1, pytest.approx(0.7 * (2 + 0.2 * math.log2(mean / 8450))))


def test_placing_in_editions_without_a_field(cli):
    # 100 / log2(1024) = 10 lies between 10.602 (15th) and 9.196 in the final, and 10.239 (5th) and 9.864 in June.
    assert placing(cli, "2022-fpga", *OWN, "--energy-j", 1024)["rank"] == 16
    assert placing(cli, "2022-fpga", *OWN, "--energy-j", 1024, "--round", "june")["rank"] == 6
    assert placing(cli, "2023-gpu", "--f1", 0.5, "--fps", 100)["rank"] == 2
    assert placing(cli, "2024-gpu", "--f1", 0.5, "--miou", 0.1, "--fps", 100)["rank"] is None


def test_a_place_below_the_known_entries_is_only_a_bound(cli):
    assert not placing(cli, "2021-fpga", *OWN, "--energy-j", 512)["at_best"]
    assert "rank 4 at best" in cli("published", "dac-sdc-2021-fpga", *OWN, "--energy-j", 4096).out


def test_the_implied_mean_of_2019_gives_skynet_its_published_total(cli):
    own = placing(cli, "2019-gpu", "--iou", 0.731, "--fps", 67.33, "--power-w", 13.5)
    assert own["total"] == pytest.approx(1.504, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pulp-dronnet"], "did you mean 'pulp-dronet'"),
        (["dac-sdc-2022-fpga", "--round", "x"], "error: dac-sdc-2022-fpga: has no round 'x'"),
        (["got10k-val", *OWN], "not an edition"),
        (["dac-sdc-2018-gpu", *OWN, "--power-w", 5], "nothing to compare with"),
        (["dac-sdc-2022-fpga", *OWN], "one of --energy-j and --power-w"),
        (["dac-sdc-2023-gpu", *OWN], "also needs --f1"),
        (["dac-sdc-2018-fpga", *OWN, "--energy-j", 5], "add --frames"),
        (["dac-sdc-2022-fpga", "--iou", 70, "--fps", 40, "--power-w", 5], "not a fraction"),
        (["dac-sdc-2022-fpga", *OWN, "--power-w", "nan"], "must be a number above 0"),
    ],
)
def test_a_question_without_an_answer_is_refused(cli, arguments, message):
    finished = cli("published", *arguments)
    assert finished.status == 2
    assert message in finished.err
