import os
import threading
import time

import pytest

from wattmark.core import two_cores
from wattmark.core.errors import InputError
from wattmark.core.two_cores import on_two_cores, read_each
from wattmark.files.named_rows import read_named_rows

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux forks"),
    pytest.mark.usefixtures("may_fork"),
]


def processes(tmp_path):
    """Of two items, the first of which lasts until the second has begun, or the copy is known not to come."""

    def work(number):
        (tmp_path / str(number)).touch()
        while two_cores._forked.locked() and not (tmp_path / "1").exists():
            time.sleep(0.001)
        return os.getpid()

    return list(on_two_cores(work, range(2)))


def test_an_item_is_done_in_another_process_while_this_one_is_busy(tmp_path):
    first, second = processes(tmp_path)
    assert first == os.getpid() != second


def test_nothing_is_forked_beside_another_thread(tmp_path, monkeypatch):
    monkeypatch.setattr(threading, "enumerate", lambda: [threading.main_thread()] * 2)
    assert processes(tmp_path) == [os.getpid()] * 2


def test_results_come_in_order_whichever_core_is_quicker():
    assert list(on_two_cores(lambda number: time.sleep(number % 3 / 1000) or -number, range(60))) == [
        *range(0, -60, -1)
    ]


def test_the_copys_error_is_raised_here():
    with pytest.raises(ValueError, match="'two'"):
        list(on_two_cores(int, ["1", "two"]))


def test_an_error_here_does_not_wait_for_the_copy():
    with pytest.raises(ValueError, match="'one'"):
        list(on_two_cores(lambda work: work(), [lambda: int("one"), threading.Event().wait]))


def test_what_the_copy_cannot_send_or_dies_of_is_done_here():
    assert [get() for get in on_two_cores(lambda number: lambda: number, range(4))] == [0, 1, 2, 3]
    here = os.getpid()
    assert list(on_two_cores(lambda number: number if os.getpid() == here else os._exit(1), range(4))) == [0, 1, 2, 3]


def test_faults_of_both_cores_are_named_in_order(monkeypatch):
    def read(number):
        if number % 3 == 0:
            raise InputError(f"file {number}")

    monkeypatch.setattr(two_cores, "FILES_A_PART", 2)
    with pytest.raises(InputError) as caught:
        list(read_each(read, range(10)))
    assert caught.value.problems == ("file 0", "file 3", "file 6", "file 9")


def test_rows_from_both_cores_keep_their_names_marks_and_places(tmp_path, monkeypatch):
    monkeypatch.setattr("wattmark.files.named_rows.TWO_CORES_FROM_BYTES", 0)
    files = [tmp_path / f"{number}.txt" for number in range(3)]
    for file, text in zip(files, ["a 1\nb 2\n", "", "c 3 9\n\na 4 hard\n"], strict=True):
        file.write_text(text)
    rows = read_named_rows(files, 1, "name number", mark="hard", surplus="kept")
    assert [rows.names[at] for at in rows.name] == ["a", "b", "c", "a"]
    assert (rows.numbers.ravel().tolist(), rows.file.tolist()) == ([1, 2, 3, 4], [0, 0, 2, 2])
    assert (rows.marked.tolist(), rows.longer) == ([False, False, False, True], {2: [3, 9]})
    assert rows.place(3) == f"{files[2]}, line 3"
