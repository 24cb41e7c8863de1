import csv

import pytest

RULES = "dac-sdc-2019-fpga"
TABLE = "team,iou,fps,energy_j,late\nRed,0.5,30,50,no\nBlue,0.75,5,150.5,\nGreen,0.25,30,25.0625,yes\n"
RANKS = {"Red": 1, "Blue": 2, "Green": None}
EDITIONS = ["2018_fpga", "2019_fpga", "2020_fpga", "2021_fpga", "2022_fpga"]
EDITIONS += ["2023_fpga", "2023_gpu", "2024_fpga", "2024_gpu"]


@pytest.fixture
def rank(cli, tmp_path):
    def call(content, *options, rules=RULES):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("rank", rules, tmp_path / "t.csv", "--json", *options)

    return call


@pytest.fixture
def rank_published(cli, shared):
    def call(edition, *options):
        table = shared / f"dac-sdc/published/{edition}.csv"
        return cli("rank", f"dac-sdc-{edition.replace('_', '-')}", table, "--json", *options)

    return call


def published_rows(shared, name):
    with open(shared / f"dac-sdc/published/{name}.csv", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def ranks(finished):
    return {row["name"]: row["rank"] for row in finished.json["rows"]}


def totals(finished):
    return {row["name"]: row["metrics"]["total"] for row in finished.json["rows"]}


@pytest.mark.parametrize("edition", ["2019_fpga", "2020_fpga"])
def test_published_totals_and_ranks_are_reproduced(rank_published, shared, edition):
    rows, finished = published_rows(shared, edition), rank_published(edition)
    assert totals(finished) == pytest.approx({row["team"]: float(row["total_score"]) for row in rows}, abs=0.002)
    assert ranks(finished) == {row["team"]: int(row["rank"]) if row["rank"] else None for row in rows}


@pytest.mark.parametrize("edition", EDITIONS)
def test_every_round_gives_the_independently_recomputed_totals(rank_published, shared, edition):
    rows = [row for row in published_rows(shared, "check_scores") if row["table"] == edition]
    assert rows
    for name in {row["round"] for row in rows}:
        expected = {row["team"]: float(row["recomputed"]) for row in rows if row["round"] == name}
        found = totals(rank_published(edition, "--round", name))
        assert {team: total for team, total in found.items() if total is not None} == pytest.approx(expected, rel=1e-6)


def test_under_the_minimums_of_2024_there_is_a_total_and_no_rank(rank_published):
    finished = rank_published("2024_fpga")
    assert ranks(finished) == {"SEUer": 1, "Nullanet": 2, "ApproxiTrack": None}
    assert totals(finished)["ApproxiTrack"] == pytest.approx(0.362**2 * 90.38)


def test_a_pinned_mean_takes_the_place_of_the_fields(rank):
    assert totals(rank(TABLE, "--mean-energy", 100))["Red"] == pytest.approx(0.5 * 2.2)


def test_power_stands_in_for_energy(rank):
    table = "team,iou,fps,power_w\nRed,0.5,40,2\nBlue,0.5,20,3\n"
    assert totals(rank(table))["Red"] == pytest.approx(0.5 * 2.2)
    assert totals(rank(table, "--mean-energy", 0.2))["Red"] == pytest.approx(0.5 * 2.4)
    assert "joules a frame" in rank(table, "--mean-energy", 20000).err
    assert totals(rank("team,iou,fps,power_w\nRed,0.7,52500,1024\n", rules="dac-sdc-2022-fpga")) == {"Red": 10}


@pytest.mark.parametrize(
    "content",
    [
        TABLE.encode("utf-8-sig"),
        TABLE.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        TABLE.replace(",", ";").replace(".", ","),
        "Spring round\n\n" + TABLE.replace("\n", "\n,,,,\n"),
        TABLE.replace("team,iou,fps,energy_j,late", "Team Name, IoU, FPS, Energy (J), Late?"),
        TABLE.replace("0.75", "75%").replace("yes", "TRUE"),
        TABLE.replace(",late", ",is_late"),
        f"```csv\n{TABLE}```\n",
        TABLE + "Average,0.5,20,75,\n",
    ],
)
def test_tables_as_people_save_them(rank, content):
    assert ranks(rank(content)) == RANKS
    assert totals(rank(content))["Green"] == pytest.approx(0.25 * 2.4)


def test_teams_of_one_name_and_rows_without_figures_are_all_listed(rank):
    rows = rank(TABLE + "Red,0.1,30,90,\nAbsent,,,,\n").json["rows"]
    assert [(row["name"], row["rank"]) for row in rows] == [
        *[("Red", 1), ("Blue", 2), ("Red", 3)],
        *[("Green", None), ("Absent", None)],
    ]


def test_rules_without_a_total_rank_by_accuracy(rank):
    assert ranks(rank("team,map\nRed,0.5\nBlue,0.6\n", rules="voc2007")) == {"Blue": 1, "Red": 2}


ROUNDS = "round,team,iou,fps,energy_j\nmay,Red,0.5,30,50\njune,Red,0.5,30,50\n"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (TABLE.replace("0.75", "75"), [], "line 3: iou 75 is not a fraction"),
        (TABLE.replace("0.75", "nan"), [], "line 3: iou 'nan' is not a finite number"),
        (TABLE.replace(",50,", ",-50,"), [], "line 2: energy_j -50 is negative"),
        (TABLE.replace("yes", "maybe"), [], "line 4: late is 'maybe'"),
        (TABLE.replace("Red", ""), [], "line 2: the team has no name"),
        (TABLE.replace("fps", "speed"), [], "no column named fps"),
        (TABLE.replace("energy_j", "cost"), [], "no column named energy_j"),
        ("team,iou,fps,energy_j\n", [], "no teams"),
        ("team,iou,fps,energy_j,power_w\nRed,0.5,30,50,\nBlue,0.5,30,,5\n", [], "cannot be compared"),
        (ROUNDS, [], "pick one of may, june with --round"),
        (ROUNDS, ["--round", "jun"], "did you mean 'june'"),
        (TABLE, ["--round", "may"], "names no rounds"),
    ],
)
def test_a_bad_table_is_refused_with_its_line_and_cause(rank, content, options, message):
    finished = rank(content, *options)
    assert finished.status == 2
    assert "t.csv" in finished.err
    assert message in finished.err
