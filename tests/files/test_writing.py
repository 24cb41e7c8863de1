import errno
import os

import pytest

from wattmark.core.errors import InputError
from wattmark.files.writing import new_folder, write_atomically


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_failed_write_keeps_the_old_file_and_leaves_no_draft(tmp_path, monkeypatch):
    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "a", b"new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


@pytest.mark.parametrize("exists", [False, True])
def test_a_folder_is_filled_only_when_the_work_has_succeeded(tmp_path, exists):
    out = tmp_path / "out"
    if exists:
        out.mkdir()
    with new_folder(out) as draft:
        (draft / "a").touch()
        assert not (out / "a").exists()
    assert sorted(tmp_path.rglob("*")) == [out, out / "a"]


def test_failed_work_leaves_nothing(tmp_path):
    with pytest.raises(OSError, match="No space"), new_folder(tmp_path / "out") as draft:
        full_disk((draft / "a").touch())
    assert not list(tmp_path.iterdir())


def test_a_folder_with_files_is_never_taken(tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(InputError, match="never overwritten"), new_folder(tmp_path):
        pass
