import warnings
import zipfile

import pytest

from wattmark.core.errors import InputError
from wattmark.files import archives
from wattmark.files.text import read_xml


def zipped(folder, *members):
    path = folder / "upload.ZIP"
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return path


def test_wrapping_folders_and_clutter_are_seen_through(tmp_path):
    path = zipped(tmp_path, ("team\\final\\a.txt", "1"), ("__MACOSX/._a.txt", ""), ("team/.DS_Store", ""))
    with archives.unpacked(path) as content:
        assert (content / "a.txt").read_text() == "1"
    assert not content.exists()


@pytest.mark.parametrize("name", ["../a", "/a", "b/../../a", "..\\a", "C:\\a"])
def test_a_member_cannot_leave_its_folder(tmp_path, name):
    with pytest.raises(InputError, match="escapes its folder"), archives.unpacked(zipped(tmp_path, (name, ""))):
        pass


def test_a_member_given_twice_is_not_silently_replaced(tmp_path):
    with pytest.raises(InputError, match="twice"), archives.unpacked(zipped(tmp_path, ("a", "1"), ("a", "2"))):
        pass


def test_a_bomb_is_refused_by_its_ratio(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "RATIO_FREE_BYTES", 1 << 20)
    path = zipped(tmp_path, ("a", bytes(4 << 20)))
    with pytest.raises(InputError, match="unpacks to 4 MiB, past the limit of 1 MiB"), archives.unpacked(path):
        pass


def test_a_cut_off_zip_is_named(tmp_path):
    path = zipped(tmp_path, ("a", "1"))
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match=r"upload\.ZIP: cannot be unpacked"), archives.unpacked(path):
        pass


def test_an_error_names_the_zip_and_not_its_temporary_copy(tmp_path):
    path = zipped(tmp_path, ("a.xml", "<a>"))
    with pytest.raises(InputError) as caught, archives.unpacked(path) as content:
        read_xml(content / "a.xml")
    assert str(caught.value).startswith(f"{path / 'a.xml'}, line 1")
