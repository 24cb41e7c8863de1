import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.errors import InputError
from wattmark.files import text
from wattmark.files.folders import child, file_names, numeric_order

BOMB = '<!DOCTYPE a [<!ENTITY x "xxxxxxxxxx"><!ENTITY y "&x;&x;&x;&x;">]><a>&y;</a>'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_text_is_the_same_in_every_encoding_that_editors_offer(tmp_path, encoding):
    (tmp_path / "a").write_bytes("team,队伍\n".encode(encoding))
    assert text.read_text(tmp_path / "a") == "team,队伍\n"


def test_text_in_a_legacy_encoding_names_its_line(tmp_path):
    (tmp_path / "a").write_bytes("one\ntwo\nZürich\n".encode("latin-1"))
    with pytest.raises(InputError, match="line 3: not UTF-8"):
        text.read_text(tmp_path / "a")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "a", "wb") as file:
        file.truncate(text.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="past the limit of 4 GiB"):
        text.read_bytes(tmp_path / "a")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_entities_are_refused(tmp_path, encoding):
    (tmp_path / "a").write_bytes(BOMB.encode(encoding))
    with pytest.raises(InputError, match="defines XML entities"):
        text.read_xml(tmp_path / "a")


def test_cut_off_xml_names_its_line(tmp_path):
    (tmp_path / "a").write_text("<a>\n<b>1</b>\n<b>")
    with pytest.raises(InputError, match="line 3: broken or cut-off XML"):
        text.read_xml(tmp_path / "a")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("[" * 100_000, "nested past the limit"), ("[1,\n2,\nNaN]", "line 3, near .*NaN"), ("[1, 2", "cut-off JSON")],
    ids=["deep", "NaN", "cut"],
)
def test_bad_json_names_the_cause(content, cause):
    with pytest.raises(InputError, match=f"^a.json: .*{cause}"):
        text.decode_json(content, list, "a.json")


@given(st.lists(st.integers(0, 10**12), unique=True))
def test_numbered_names_sort_as_their_numbers(numbers):
    names = [f"frame{number}.jpg" for number in numbers]
    assert sorted(names, key=numeric_order) == [f"frame{number}.jpg" for number in sorted(numbers)]


def test_a_listing_ignores_letter_case_and_clutter(tmp_path):
    for name in ("10.XML", "2.xml", "._2.xml", "2.jpg"):
        (tmp_path / name).touch()
    (tmp_path / "3.xml").mkdir()
    assert file_names(tmp_path, ".xml") == ["2.xml", "10.XML"]
    assert child(tmp_path, "10.xml").name.lower() == "10.xml"
    assert child(tmp_path, "11.xml") is None
