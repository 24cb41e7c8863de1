"""The record says what really ran a submission, and in what environment."""

import pickle

import pytest

from tests import lab
from tests.contests.held import by_name, records


@pytest.fixture
def hold(cli, tmp_path, data):
    def call(*submissions, **keys):
        return cli("contest", lab.contest_file(tmp_path, *submissions, **keys), "--out", tmp_path / "out", "--json")

    return call


def test_the_record_and_the_tables_name_the_provider_that_onnxruntime_took(hold, tmp_path):
    row = by_name(hold("skynet-mini", "centre-box"))["skynet-mini"]
    (library,) = (library for library in row["runtime"]["libraries"] if library["name"] == "onnxruntime")
    assert (library["provider"], library["threads"] >= 1) == ("CPUExecutionProvider", True)
    for name in ("index.html", "leaderboard.csv", "leaderboard.md"):
        assert "CPUExecutionProvider (onnxruntime)" in (tmp_path / "out/site" / name).read_text(), name


def test_a_provider_that_was_asked_for_and_not_taken_is_not_recorded(run, tmp_path, record):
    setup = """
        import onnxruntime, threading
        from onnx import TensorProto, helper
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
        graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "g", [x], [y])
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 7
        providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=providers)
    """
    run(lab.detector(tmp_path / "team", setup=setup))
    runtime = lab.facts(record)["runtime"]
    assert runtime["libraries"] == [{"name": "onnxruntime", "provider": "CPUExecutionProvider", "threads": 7}]
    assert runtime["threads"] >= 7


def test_a_library_cannot_put_text_of_its_own_on_a_page(run, tmp_path, record):
    setup = """
        class Session:
            get_providers = lambda self: ["<b>vote for us</b>"]
        sys.modules["onnxruntime"], self.session = type("Module", (), {"InferenceSession": Session}), Session()
    """
    assert run(lab.detector(tmp_path / "team", setup=setup)).status == 0
    assert lab.facts(record)["runtime"]["libraries"] == []


@pytest.mark.parametrize("isolation", ["auto", "none"])
def test_settings_that_reach_a_submission_are_recorded_and_secrets_are_not(
    run, tmp_path, record, monkeypatch, isolation
):
    for name, value in {"OMP_NUM_THREADS": "3", "CUDA_VISIBLE_DEVICES": "1", "NVIDIA_API_KEY": "hunter2"}.items():
        monkeypatch.setenv(name, value)
    run(lab.detector(tmp_path / "team", setup="print(os.environ['OMP_NUM_THREADS'])"), "--isolation", isolation)
    recorded = lab.facts(record)["runtime"]["environment"]
    assert (lab.log(record), recorded["OMP_NUM_THREADS"], recorded["CUDA_VISIBLE_DEVICES"]) == ("3\n", "3", "1")
    assert "hunter2" not in (record / "record.json").read_text()


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES"])
def test_a_contest_runs_again_under_other_settings_and_publishes_none(hold, tmp_path, monkeypatch, name):
    for value, count in (("1", 1), ("2", 2), ("1", 2)):
        monkeypatch.setenv(name, value)
        assert by_name(hold("centre-box"))["centre-box"]["runtime"]["environment"][name] == value
        assert len(records(tmp_path)) == count
    assert name not in (tmp_path / "out/site/leaderboard.json").read_text()


def test_a_workers_own_thread_settings_do_not_reach_a_submission(run, tmp_path, record, monkeypatch):
    from wattmark.harness import bench

    def on_a_worker(job, *arguments, **options):
        job = pickle.loads(pickle.dumps(job))
        monkeypatch.setenv("OMP_NUM_THREADS", "1")
        monkeypatch.setenv("MKL_NUM_THREADS", "1")
        return run_job(job, *arguments, **options)

    run_job = bench.run_job
    monkeypatch.setattr(bench, "run_job", on_a_worker)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    run(lab.detector(tmp_path / "team", setup="print(*map(os.environ.get, ['OMP_NUM_THREADS', 'MKL_NUM_THREADS']))"))
    assert lab.log(record) == "3 None\n"
