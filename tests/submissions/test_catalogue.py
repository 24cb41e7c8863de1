import subprocess
import sys

import pytest

from tests import lab
from wattmark.core.errors import InputError, SetupError
from wattmark.submissions.loading import all_references, build_reference
from wattmark.submissions.manifest import read_manifest


@pytest.mark.parametrize("name", all_references())
def test_a_reference_builds_the_same_folder_every_time(name, assets, tmp_path):
    manifest = build_reference(name, {}, tmp_path / "first")
    build_reference(name, {}, tmp_path / "second")
    assert (manifest.name, manifest.task) == (name, all_references()[name].task)
    assert read_manifest(tmp_path / "first") == manifest
    assert lab.contents(tmp_path / "first") == lab.contents(tmp_path / "second")
    assert bool(manifest.parameters and manifest.macs) == any((tmp_path / "first").glob("*.onnx"))


def test_options_may_be_strings(tmp_path):
    manifest = build_reference("constant", {"steering": "-0.25", "collision": 1}, tmp_path)
    assert manifest.arguments == {"steering": -0.25, "collision": 1.0}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("dronnet", {}, "did you mean 'dronet'"),
        ("dronet", {"bit": 16}, "did you mean 'bits'"),
        ("dronet", {"bits": "8"}, "bits cannot be '8'; choose from 16, 32"),
        ("static", {"bits": 16}, "there are none"),
        ("constant", {"steering": "nan", "collision": "often"}, "2 problems"),
    ],
)
def test_bad_names_and_options_are_explained(name, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        build_reference(name, options, tmp_path)


def test_missing_weights_stop_the_build(tmp_path):
    with pytest.raises(SetupError, match=r"model_weights\.h5.*WATTMARK_ASSETS"):
        build_reference("dronet", {}, tmp_path)


def test_listing_imports_nothing_heavy():
    code = "import sys, wattmark.submissions.loading; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"cv2", "h5py", "onnx", "onnxruntime", "torch"} & set(modules)
