import os
import sys
import threading

import pytest

from wattmark.files.json_lists import side_by_side


@pytest.fixture
def one_thread(monkeypatch):
    """The test runner's own threads take no lock that these functions need."""
    monkeypatch.setattr(threading, "active_count", lambda: 1)


def test_the_second_runs_in_another_process(one_thread):
    first, second = side_by_side(os.getpid, os.getpid)
    assert first == os.getpid()
    assert (second != first) == (sys.platform == "linux")


def test_nothing_is_forked_beside_another_thread(monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    assert side_by_side(os.getpid, os.getpid) == [os.getpid()] * 2


def test_the_seconds_error_is_raised_here(one_thread):
    with pytest.raises(ValueError, match="'two'"):
        side_by_side(lambda: 1, lambda: int("two"))


def test_the_firsts_error_does_not_wait_for_the_second(one_thread):
    with pytest.raises(ValueError, match="'one'"):
        side_by_side(lambda: int("one"), threading.Event().wait)
