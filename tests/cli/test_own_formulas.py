"""`--formula` and its kin, on tables, runs and contests."""

import csv
import inspect
import json
import math

import pytest
import typer

import wattmark
from tests import lab
from tests.contests.held import by_name, results_xml
from wattmark.cli.main import build_app

MICRONET = "params / {} + ops / {}"


def column(finished, key="total"):
    assert finished.status == 0, finished.err
    return {row["name"]: row["rank"] if key == "rank" else row["metrics"][key] for row in finished.json["rows"]}


@pytest.fixture
def rank(cli, tmp_path):
    def call(content, formula, *options):
        (tmp_path / "t.csv").write_text(content)
        return cli("rank", *options, tmp_path / "t.csv", "--formula", formula, "--json")

    return call


@pytest.mark.parametrize(
    ("table", "task", "formula", "options", "within"),
    [
        ("lpirc", None, "map / energy_wh", [], 0.004),
        ("lpcvc-2023", None, "dice / (time_ms_rounded / 1000)", [], 0.005),
        ("micronet", "imagenet", MICRONET.format("6.9e6", "1.17e9"), ["--lowest-wins"], 0.0002),
        ("micronet", "cifar100", MICRONET.format("36.5e6", "10.49e9"), ["--lowest-wins"], 1e-12),
    ],
)
@pytest.mark.parametrize("rules", [[], ["coco"], ["dac-sdc-2022-fpga"]])
def test_other_contests_published_rows(cli, shared, rules, table, task, formula, options, within):
    path = shared / f"formulas/{table}.csv"
    rows = [row for row in csv.DictReader(path.read_text("utf-8").splitlines()) if row.get("task") == task]
    ranked = cli("rank", *rules, path, "--formula", formula, *options, "--json")
    totals, ranks = column(ranked), column(ranked, "rank")
    for row in rows:
        assert totals[row["team"]] == pytest.approx(float(row["recomputed"]), rel=6e-5)
        assert totals[row["team"]] == pytest.approx(float(row["published"]), rel=within)
    best_first = sorted(rows, key=lambda row: float(row["published"]), reverse=not options)
    assert sorted(rows, key=lambda row: ranks[row["team"]]) == best_first


@pytest.mark.parametrize("edition", ["2019", "2020"])
def test_dac_sdc_from_its_formula_alone(cli, shared, edition):
    path = shared / f"dac-sdc/published/{edition}_fpga.csv"
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
    assert {"iou", "fps", "energy_j"} <= rows[0].keys()
    formula = "iou * min(1, fps / 10) * (1 + max(0, 1 + 0.2 * log2(mean(energy_j) / energy_j)))"
    expected = {row["team"]: float(row["total_score"]) for row in rows}
    assert column(cli("rank", path, "--formula", formula, "--json")) == pytest.approx(expected, abs=0.002)


def test_ntire_scores_its_baseline_e_squared(rank):
    table = "model,psnr,time,flops,params\nBaseline,27,10,20,0.4\nHalf,26.9,5,10,0.2\nBlurry,20,1,1,0.1\n"
    weights = {"time": 0.7, "flops": 0.15, "params": 0.15}
    formula = " + ".join(f"{weight} * exp(2 * {key} / baseline({key}))" for key, weight in weights.items())
    ranked = rank(table, f"({formula}) / (psnr >= 26.9)", "--lowest-wins")
    assert column(ranked) == {
        "Half": pytest.approx(math.e),
        "Baseline": pytest.approx(7.3891, abs=5e-5),
        "Blurry": None,
    }
    assert column(ranked, "rank") == {"Half": 1, "Baseline": 2, "Blurry": None}
    assert column(rank(table, "time / baseline(time)", "--baseline", "Half"))["Blurry"] == 0.2


def test_lpcvcs_video_track_gives_0_where_the_energy_is_not_positive(rank):
    net = "(energy - 0.5 * duration)"
    table = "Team;Accuracy;Energy;Duration\nA;0,8;3;2\nB;0,9;1;2\n"
    assert column(rank(table, f"accuracy / {net} if {net} > 0 else 0")) == {"A": 0.4, "B": 0}


def test_a_mean_leaves_out_the_late_and_the_undefined(rank):
    table = "team,a,b,late\nA,1,1,\nB,3,1,\nLate,50,1,yes\nBroken,70,0,\nEmpty,,1,\n"
    ranked = rank(table, "a / mean(a) / b")
    assert column(ranked) == {"B": 1.5, "A": 0.5, "Late": 25, "Broken": None, "Empty": None}
    assert [row["reason"] for row in ranked.json["rows"]][2:] == [
        "late",
        "its total is undefined, because a / mean(a) / b divides by 0",
        "there is no figure for its a",
    ]


def test_no_energy_is_not_the_lowest_energy(rank):
    assert column(rank("team,energy_j\nA,0\nB,5\n", "energy_j", "--lowest-wins"), "rank") == {"B": 1, "A": None}


def test_columns_that_the_formula_does_not_name_may_hold_anything(rank):
    assert column(rank("name,ap,fps,dice\nA,41.2,fast,0.5\n", "dice", "coco")) == {"A": 0.5}


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("dise", [], "no column named dise (did you mean 'dice'?)"),
        ("note", [], "line 2: note 'x' is not a finite number"),
        ("dice / baseline(dice)", [], "--baseline"),
        ("dice / baseline(dice)", ["--baseline", "Redd"], "did you mean 'Red'"),
        ("dice", ["--mean-energy", 5], "does not use a mean energy"),
    ],
)
def test_a_table_that_does_not_fit_the_formula_is_refused(rank, formula, options, message):
    refused = rank("team,dice,note\nRed,0.5,x\n", formula, *options)
    assert (refused.status, message in refused.err) == (2, True), refused.err


BATCHES = """
class Model:
    def detect_batch(self, images):
        print(len(images))
        return [[{"xyxy": find(image), "score": 1}] for image in images]
"""


def test_a_run_is_timed_as_asked_and_gets_a_total_only_under_that_timing(cli, tmp_path):
    data, team, record = lab.drone_set(tmp_path / "data"), lab.submission(tmp_path / "team", BATCHES), tmp_path / "r"
    own, timing = ("--formula", "ap / energy_per_frame_j", "--json"), ("--batch-frames", 4, "--decoding-timed")
    metrics = cli("run", "coco", data, team, "--out", record, "--meter", "estimate", *own, *timing).json["metrics"]
    assert (metrics["ap"], metrics["total"]) == pytest.approx((1, 6 / metrics["energy_j"]))
    assert lab.log(record).split() == ["1", "4", "2"]
    assert cli("score", "coco", data, record, *own, *timing, "--require", "total>0").json["metrics"] == metrics
    for other, words in (
        ([], "decoding was on the clock"),
        (["--decoding-timed", "--batch-frames", 3], "batches of 4"),
    ):
        scored = cli("score", "coco", data, record, *own, *other).json
        assert (scored["metrics"]["total"], words in scored["reason"]) == (None, True)
    assert wattmark.score("coco", data, record, formula="ap + ap50").metrics["total"] == pytest.approx(2)


@pytest.mark.parametrize("timed", [True, False])
def test_decoding_is_on_the_clock_only_where_asked(cli, tmp_path, timed):
    team = lab.detector(tmp_path / "team", "print(image.base is None or type(image.base).__name__)", "[]")
    option = "--decoding-timed" if timed else "--no-decoding-timed"
    cli(
        "run", lab.RULES, lab.drone_set(tmp_path / "data"), team, "--out", tmp_path / "r", "--meter", "estimate", option
    )
    assert set(lab.log(tmp_path / "r").split()) == ({"True"} if timed else {"mmap"})


@pytest.mark.parametrize(
    ("rules", "options", "message"),
    [
        ("coco", ["--formula", "map * fps"], "did you mean 'ap'"),
        ("coco", ["--formula", "ap / baseline(fps)"], "no entry is named as the baseline"),
        ("coco", ["--lowest-wins"], "give --formula too"),
        ("coco", ["--batch-frames", 0], "a whole number from 1"),
        ("coco", ["--require", "total>1"], "no metric 'total'"),
        ("got10k", ["--batch-frames", 2], "the frames ahead"),
    ],
)
def test_a_wrong_choice_is_refused_before_anything_is_opened(cli, tmp_path, rules, options, message):
    refused = cli("run", rules, tmp_path / "absent", "static", "--out", tmp_path / "r", *options)
    assert (refused.status, message in refused.err) == (2, True), refused.err


def test_a_contest_groups_by_kind_only_where_the_total_uses_the_device(cli, tmp_path):
    lab.drone_set(tmp_path / "data")
    for name, shift, energy_j in (("near", 0, 4), ("far", 5, 1), ("farther", 9, 0.1)):
        results_xml(tmp_path / f"{name}.xml", shift=shift, energy_j=energy_j)
    entries = [{"results": "*.xml"}, str(lab.detector(tmp_path / "team"))]

    def hold(**keys):
        return by_name(
            cli("contest", lab.contest_file(tmp_path, *entries, **keys), "--out", tmp_path / "out", "--json")
        )

    rows = hold(formula="1 - iou", lowest_wins=True, require=["total<0.9"])
    assert (len({row["group"] for row in rows.values()}), rows["near"]["rank"], rows["far"]["rank"]) == (1, 1, 3)
    assert rows["farther"]["reason"].startswith("total<0.9 is not met")
    rows = hold(formula="energy_j / baseline(energy_j)", lowest_wins=True, baseline="near")
    assert {name: rows[name]["metrics"]["total"] for name in ("farther", "far")} == {"farther": 0.025, "far": 0.25}
    (run,) = (row for row in rows.values() if row["meter"]["kind"] == "estimated")
    assert (rows["farther"]["rank"], run["rank"], "no baseline" in run["reason"]) == (1, None, True)
    board = json.loads((tmp_path / "out/site/leaderboard.json").read_text())
    assert (board["formula"], board["lowest_wins"]) == ("energy_j / baseline(energy_j)", True)
    assert "energy_j / baseline(energy_j), and the lowest wins" in (tmp_path / "out/site/index.html").read_text()


@pytest.mark.parametrize("verb", ["score", "run", "rank", "report", "check", "compare", "sweep"])
def test_every_option_reaches_its_verb_or_is_the_commands_own(verb):
    options = {option.name for option in typer.main.get_command(build_app([])).commands[verb].params}
    own = {"as_json", "form", "require", "rules_and_table"}
    own |= {name for name in options if name.startswith("power_") or name.endswith("option")}
    parameters = inspect.signature(getattr(wattmark, verb)).parameters
    assert options - own <= parameters.keys()
    assert not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
