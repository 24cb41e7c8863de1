"""The benchmarks' own logic, on tiny workloads. Nothing here depends on a time."""

import json

import pytest

from benchmarks import scoring
from benchmarks.__main__ import main
from benchmarks.processes import BenchmarkError, Usage, python, run
from benchmarks.rows import Bench, Figure


def printed(document):
    return Usage(1, 1, 1, json.dumps(document))


@pytest.mark.parametrize("theirs", [{"ap": 0.5 + 2e-9}, {"ap": None}, {"ap": float("nan")}, {"ar": 0}, {"f": None}, {}])
def test_a_peer_with_another_figure_fails_the_row(theirs):
    ours = printed({"metrics": {"ap": 0.5, "ar": None}})
    scoring.check_agreement(ours, "a peer", printed({"ap": 0.5 + 5e-10, "ar": None}))
    with pytest.raises(BenchmarkError, match="a peer"):
        scoring.check_agreement(ours, "a peer", printed(theirs))


def test_verdicts_follow_the_ratio():
    ours = Figure("work", "time", 2, "s")
    assert [ours.against("peer", theirs, at_most=2).met for theirs in (1, 0.9)] == [True, False]
    assert [ours.faster_than("peer", theirs, at_least=3).met for theirs in (6, 5.9)] == [True, False]
    assert [ours.under(limit).met for limit in (2.1, 2)] == [True, False]
    assert (ours.against("peer", 8).ratio, ours.against("peer", 8).met) == ("0.25x", None)


@pytest.mark.parametrize(
    ("kind", "program", "peer"), [("coco", "score_coco", "pycocotools"), ("voc", "score_voc", "kit")]
)
def test_wattmark_and_the_reference_agree_on_a_workload(tmp_path, kind, program, peer):
    pytest.importorskip("pycocotools")
    bench = Bench(0.002, 1, tmp_path, tmp_path)
    folder = bench.workload(kind)
    written = folder.stat().st_ctime_ns
    assert bench.workload(kind).stat().st_ctime_ns == written
    ours = run(getattr(scoring, program)(folder, tmp_path))
    scoring.check_agreement(ours, peer, run(python(peer, f"benchmarks.peers.{kind}", peer, folder)))


@pytest.mark.parametrize("row", ["dac-sdc", "got10k"])
def test_a_contest_ranks_as_its_peer_does(row, tmp_path, capsys):
    pytest.importorskip("got10k")
    main([row, "--scale", "0.001", "--rounds", "1", "--cache", str(tmp_path)])
    output = capsys.readouterr()
    assert f"| {9 if row == 'dac-sdc' else 6}x faster |" in output.out, output.err
    assert "0.001 of the size" in output.out


def test_a_program_that_fails_is_reported_and_fails_the_run(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(Bench, "workload", lambda self, kind: tmp_path / "absent")
    assert main(["crowded"]) == 1
    output = capsys.readouterr()
    assert "**missed**" in output.out
    assert "Wattmark exited with 2" in output.err
