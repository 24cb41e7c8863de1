"""A submission's `requirements.txt`, met from a folder of wheels and the target's own packages."""

import zipfile
from importlib import metadata

import pytest

from tests import lab


@pytest.fixture
def wheel(tmp_path):
    def write(name, version, *needs):
        (tmp_path / "wheels").mkdir(exist_ok=True)
        info, lines = f"{name}-{version}.dist-info", "".join(f"Requires-Dist: {need}\n" for need in needs)
        with zipfile.ZipFile(tmp_path / f"wheels/{name}-{version}-py3-none-any.whl", "w") as archive:
            archive.writestr(f"{name}/__init__.py", f"VERSION = {version!r}")
            archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{lines}")
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            archive.writestr(f"{info}/RECORD", "")

    return write


def needing(folder, requirements, check="pass"):
    lab.detector(folder, setup=check)
    (folder / "requirements.txt").write_bytes(
        requirements if isinstance(requirements, bytes) else requirements.encode()
    )
    return folder


@pytest.fixture(params=["bubblewrap", "none"])
def isolation(request, program):
    if request.param == "bubblewrap":
        program("bwrap")
    return request.param


@pytest.mark.slow
def test_each_team_gets_its_own_versions_on_top_of_the_targets(cli, tmp_path, wheel, isolation, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    lab.drone_set(tmp_path / "data")
    wheel("helper", "1.0", "numpy"), wheel("helper", "2.0", "inner"), wheel("inner", "3"), wheel("psutil", "0.1")
    old = "import helper, psutil; assert (helper.VERSION, psutil.VERSION) == ('1.0', '0.1')"
    needing(
        tmp_path / "teams/old", "# saved by PowerShell\r\nhelper==1.0\r\n\r\npsutil<1  # ours\r\n".encode("utf-16"), old
    )
    for name in ("new", "same"):
        needing(tmp_path / "teams" / name, "Helper>=2", "import inner, psutil; assert psutil.cpu_count()")
    needing(tmp_path / "teams/unmet", "numpy==0.0.1")

    def hold():
        file = lab.contest_file(tmp_path, "teams/*", isolation=isolation)
        return {
            row["name"]: row
            for row in cli("contest", file, "--out", tmp_path / "out", "--no-pages", "--json").json["rows"]
        }

    rows = hold()
    assert {name: row["status"] for name, row in rows.items()} == {
        "old": "ok",
        "new": "ok",
        "same": "ok",
        "unmet": "invalid",
    }
    assert "numpy==0.0.1" in rows["unmet"]["detail"]
    assert len(list(tmp_path.glob("cache/wattmark/packages/*"))) == 2
    assert metadata.version("psutil") != "0.1"
    wheel("unrelated", "1")
    assert hold() == rows


def test_a_wheel_that_arrives_later_runs_the_entry_again(cli, tmp_path, wheel):
    lab.drone_set(tmp_path / "data")
    file = lab.contest_file(tmp_path, needing(tmp_path / "team", "helper", "import helper").name)
    for status in ("invalid", "ok"):
        assert (
            cli("contest", file, "--out", tmp_path / "out", "--no-pages", "--json").json["rows"][0]["status"] == status
        )
        wheel("helper", "1")


def test_wheels_travel_to_a_board_with_python_36(cli, tmp_path, wheel, board, python36):
    wheel("helper", "1.0", "numpy")
    team = needing(tmp_path / "team", "helper", "import helper; assert sys.version_info < (3, 7)")
    done = cli("check", team, "--wheels", tmp_path / "wheels", "--target", "ssh://board", "--python", python36)
    assert done.status == 0, done.out + done.err


@pytest.mark.parametrize(
    "line",
    ["-e .", "./local", "-r other.txt", "helper @ file:///x.tar.gz", "git+ssh://x/y", "x.tar.gz", "--no-binary :all:"],
)
def test_a_line_that_could_build_the_teams_code_is_refused(cli, tmp_path, line):
    done = cli("check", needing(tmp_path / "team", line))
    assert (done.status, "is not a package's name and version" in done.err) == (2, True)


def test_a_numpy_inside_the_submission_is_refused(cli, tmp_path):
    (lab.detector(tmp_path / "team") / "numpy").mkdir()
    (tmp_path / "team/numpy/__init__.py").touch()
    done = cli("check", tmp_path / "team")
    assert (done.status, "list numpy in requirements.txt" in done.err) == (2, True)
