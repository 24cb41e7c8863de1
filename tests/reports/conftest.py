import warnings
from functools import cache

import pytest

from tests.reports.boards import HOSTILE_NAMES, MEASURED, SECRET, TARGET, make_board
from tests.reports.browser import axe, browser, visit  # noqa: F401
from wattmark.reports.site import write_site

_CONTESTS = {
    "voc2007": {"names": HOSTILE_NAMES},
    "dac-sdc-2019-gpu": {"meter": MEASURED, "targets": ("local", TARGET)},
    "got10k": {"names": ("天网队", "$x^$", "<b>")},
    "dronet": {},
}


@pytest.fixture(params=list(_CONTESTS))
def rules(request):
    return request.param


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Gives the folder of a contest's site, which is written once. A warning, as of a missing glyph, is an error."""

    @cache
    def build(rules, public):
        folder = tmp_path_factory.mktemp("contest")
        board = make_board(folder / "data", rules, public_data=public, warnings=(SECRET,), **_CONTESTS[rules])
        with warnings.catch_warnings(action="error"):
            write_site(board, folder / "site", links=[("Home", "index.html")])
        return folder / "site"

    return build
