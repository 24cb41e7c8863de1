import json
import random
import re
import shutil

import pytest

import wattmark
from tests import lab
from tests.contests.held import results_xml

QUICK = ("--meter", "estimate", "--isolation", "none")
BOX = "<bndbox><xmin>{}</xmin><xmax>{}</xmax><ymin>100</ymin><ymax>200</ymax></bndbox>"


@pytest.fixture
def compare(cli, tmp_path):
    lab.drone_set(tmp_path / "data")
    return lambda *arguments: cli("compare", lab.RULES, tmp_path / "data", *arguments)


@pytest.fixture
def results(tmp_path):
    """A shift of one pixel leaves 90 of 110."""
    for shift in (0, 1):
        results_xml(tmp_path / f"{shift}.xml", shift=shift)
    return tmp_path / "0.xml", tmp_path / "1.xml"


def record(tmp_path, name, **settings):
    source = lab.detector(tmp_path / "model")
    wattmark.run(lab.RULES, tmp_path / "data", source, tmp_path / name, meter="estimate", isolation="none", **settings)
    return tmp_path / name


def edited(folder, change):
    facts = lab.facts(folder)
    change(facts)
    (folder / "record.json").write_text(json.dumps(facts))
    return folder


def test_a_difference_in_accuracy_has_its_interval_and_verdict(compare, results):
    found = compare(*results, "--json").json["metrics"]
    figures = [found["iou"][key] for key in ("baseline", "candidate", "difference", "low", "high")]
    assert figures == pytest.approx([1, 9 / 11, -2 / 11, -2 / 11, -2 / 11])
    assert found["iou"]["verdict"] == "worse"
    assert (found["fps"]["verdict"], found["fps"]["low"]) == ("unclear", None)
    assert compare(*results[::-1], "--json").json["metrics"]["iou"]["verdict"] == "better"


@pytest.mark.parametrize(
    ("gate", "status"), [("iou", 1), ("iou:0.18", 1), ("iou:0.19", 0), ("IoU:18%", 1), ("iou:19 %", 0)]
)
def test_a_gate_fails_beyond_its_tolerance(compare, results, gate, status):
    done = compare(*results, "--gate", gate)
    assert (done.status, bool(re.search("the gate .* failed", done.err))) == (status, bool(status))


def test_an_unclear_gate_passes_unless_strict_and_says_what_would_settle_it(compare, results, tmp_path):
    one_miss = tmp_path / "miss.xml"
    one_miss.write_text(results[0].read_text().replace("<xmin>5<", "<xmin>10<"))
    found = compare(results[0], one_miss, "--gate", "iou:0.01", "--json")
    assert (found.status, found.json["gates"][0]["outcome"]) == (0, "unclear")
    assert "times as much data would decide it" in found.json["gates"][0]["advice"]
    assert compare(results[0], one_miss, "--gate", "iou:0.01", "--strict").status == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--gate", "fps:5%"), "cannot be tested without knowing the noise in self-reported speed"),
        (("--gate", "fsp:5%"), "did you mean 'fps'"),
        (("--gate", "fps>5"), "should read like 'fps:5%'"),
        (("--gate", "fps:-5%"), "should read like 'fps:5%'"),
        (("--gate", "latency_p99_s:5%"), "the baseline has no latency_p99_s"),
        (("--seconds", "nan"), "must be from 0 to"),
        (("--baseline-option", "bits=8"), "only a submission takes options"),
    ],
)
def test_what_cannot_be_tested_exits_with_2(compare, results, options, words):
    done = compare(*results, *options)
    assert (done.status, done.out) == (2, "")
    assert words in done.err


def test_markdown_has_the_table_and_keeps_names_as_text(compare, results, tmp_path):
    out = compare(results[0], results[1].rename(tmp_path / "@a|b.xml"), "--gate", "iou:1%", "--format", "markdown").out
    assert r"### \@a\|b.xml against 0.xml" in out
    assert "| IoU | 1.0000 | 0.8182 | -0.1818 | -0.1818 to -0.1818 | worse |" in out
    assert r"| iou\:1% | failed |" in out


def test_submissions_take_turns_and_a_slow_one_fails(compare, tmp_path):
    quick, slow = (
        lab.detector(tmp_path / "quick", "time.sleep(0.005)"),
        lab.detector(tmp_path / "slow", "time.sleep(0.1)"),
    )
    done = compare(quick, slow, "--gate", "fps:5%", "--gate", "iou:0", "--out", tmp_path / "out", "--json", *QUICK)
    assert done.status == 1
    assert [gate["outcome"] for gate in done.json["gates"]] == ["failed", "passed"]
    assert done.json["metrics"]["fps"]["verdict"] == "worse"
    records = sorted(
        (path.parent for path in (tmp_path / "out").rglob("record.json")),
        key=lambda path: (path / "record.json").stat().st_mtime_ns,
    )
    assert [lab.facts(path)["submission"]["name"] for path in records][:6] == [
        "quick",
        "slow",
        "slow",
        "quick",
        "quick",
        "slow",
    ]
    again = compare(tmp_path / "out/baseline", tmp_path / "out/candidate", "--json")
    assert again.json["metrics"]["fps"] == done.json["metrics"]["fps"]
    assert "is not empty" in compare(quick, slow, "--out", tmp_path / "out").err


def test_the_time_budget_ends_an_open_gate(compare, tmp_path):
    twin = lab.detector(tmp_path / "twin")
    found = wattmark.compare(
        lab.RULES, tmp_path / "data", twin, twin, gates="fps:0", seconds=0, meter="estimate", isolation="none"
    )
    assert "Each ran 3 times, in turn." in found.notes


def test_a_candidate_that_crashes_fails_and_a_baseline_that_does_is_an_error(compare, tmp_path):
    good, bad = lab.detector(tmp_path / "good"), lab.detector(tmp_path / "bad", "raise ValueError('oops')")
    crashed = compare(good, bad, *QUICK)
    assert (crashed.status, "oops" in crashed.err) == (1, True)
    assert compare(bad, good, *QUICK).status == 2


def test_two_single_runs_cannot_be_gated_on_speed(compare, tmp_path):
    done = compare(record(tmp_path, "a"), record(tmp_path, "b"), "--gate", "fps:5%")
    assert done.status == 2
    assert "one run does not show; give both as submissions" in done.err


def test_records_are_refused_for_what_they_cannot_share(compare, tmp_path):
    first = record(tmp_path, "a", repeats=2)

    def against(name, change):
        return compare(first, edited(shutil.copytree(first, tmp_path / name), change), "--json")

    elsewhere = against("b", lambda facts: facts.update(target="ssh://board")).json
    assert list(elsewhere["metrics"]) == ["iou"]
    assert "different targets (local, and ssh://board)" in elsewhere["refused"]["fps"]
    metered = against("c", lambda facts: facts["meter"]["provenance"].update(scope="board")).json
    assert "fps" in metered["metrics"]
    assert "different kinds of meter" in metered["refused"]["energy_j"]
    other_data = against("d", lambda facts: facts.update(frames_sha256="0" * 64))
    assert (other_data.status, "different data" in other_data.err) == (2, True)


def test_a_throttled_target_is_named(compare, tmp_path):
    def throttle(facts):
        facts["sessions"][0]["before"]["throttle_count"], facts["sessions"][0]["after"]["throttle_count"] = 0, 3

    first = record(tmp_path, "a", repeats=2)
    notes = compare(first, edited(shutil.copytree(first, tmp_path / "b"), throttle), "--json").json["notes"]
    assert "The target was throttled, which makes speed and energy less reliable." in notes


def write_videos(folder, name_of):
    """Two equally good teams on 12 videos of 100 frames, where each one's error varies by video."""
    seeded = random.Random(3)
    errors = {team: [seeded.uniform(2, 22) for _ in range(12)] for team in "AB"}
    frames = [(name_of(video, frame), video) for video in range(12) for frame in range(100)]
    for name, _ in frames:
        (label := folder / "data" / f"{name}.xml").parent.mkdir(parents=True, exist_ok=True)
        size = "<size><width>640</width><height>360</height></size>"
        label.write_text(f"<annotation>{size}<object><name>car</name>{BOX.format(100, 200)}</object></annotation>")
    for team in "AB":
        shifts = ((name, round(errors[team][video] + seeded.gauss(0, 2))) for name, video in frames)
        images = (
            f"<image><filename>{name}.jpg</filename><object>{BOX.format(100 + x, 200 + x)}</object></image>"
            for name, x in shifts
        )
        (folder / f"{team}.xml").write_text(f"<results>{''.join(images)}</results>")
    (folder / "videos.csv").write_text("Image;Video\n" + "".join(f"{name}.jpg;car {video}\n" for name, video in frames))
    return lab.RULES, folder / "data", folder / "A.xml", folder / "B.xml"


def test_videos_get_one_verdict_in_folders_in_a_row_or_shuffled_and_named(tmp_path):
    in_folders = wattmark.compare(*write_videos(tmp_path / "folders", "car{}/{:06}".format)).metrics["iou"]
    in_a_row = wattmark.compare(*write_videos(tmp_path / "flat", lambda video, frame: video * 100 + frame)).metrics[
        "iou"
    ]
    places = random.Random(0).sample(range(1200), 1200)
    shuffled = write_videos(tmp_path / "shuffled", lambda video, frame: places[video * 100 + frame])
    named = wattmark.compare(*shuffled, videos=tmp_path / "shuffled/videos.csv").metrics["iou"]

    assert [found.verdict for found in (in_folders, in_a_row, named)] == ["unclear"] * 3
    assert named.high - named.low == pytest.approx(in_folders.high - in_folders.low, rel=0.1)
    assert in_a_row.high - in_a_row.low == pytest.approx(in_folders.high - in_folders.low, rel=0.5)
    # Unnamed, shuffled frames cannot be told from independent ones.
    assert wattmark.compare(*shuffled).metrics["iou"].verdict != "unclear"


@pytest.mark.parametrize(
    ("table", "words"),
    [("image,video\n0,a\n", "names no video for 5 images"), ("image,video\n0,a\n0.png,b\n", "one video")],
)
def test_a_table_of_videos_names_every_image_once(compare, results, tmp_path, table, words):
    (tmp_path / "videos.csv").write_text(table)
    done = compare(*results, "--videos", tmp_path / "videos.csv")
    assert (done.status, words in done.err) == (2, True)


def test_two_sequences_cannot_tell_trackers_apart(cli, shared, tmp_path):
    case = shared / "faults/tracking/ci-baseline-no-caveat"
    cli("report", case / "data", case / "baseline", case / "new", "--rules", "otb", "--out", tmp_path)
    summary = (tmp_path / "leaderboard.md").read_text("utf-8")
    assert "10.9 points of AUC better than baseline. We cannot tell whether the difference in AUC is real" in summary


def test_a_comparison_has_pages_only_where_they_are_asked_for(compare, results, tmp_path):
    assert compare(*results, "--out", tmp_path / "out").status == 0
    assert not list(tmp_path.rglob("*.html"))
    assert compare(*results, "--gate", "iou:1%", "--site", tmp_path / "site").status == 1
    page = (tmp_path / "site/index.html").read_text("utf-8")
    assert all(words in page for words in ("does not pass: iou:1% failed", "-0.1818 to -0.1818", "the baseline 0.xml"))
    assert "Where baseline is better" in next(tmp_path.glob("site/submissions/candidate-*")).read_text("utf-8")
    assert "did not write" in compare(*results, "--site", tmp_path / "data").err
