import pytest

from wattmark.files.folders import child, frame_names, in_frame_order, subfolders


@pytest.mark.parametrize(
    "names",
    [
        "cam0_1.png cam0_2.png cam0_10.png",
        "1_cam0.png 2_cam0.png 10_cam0.png",
        "clip1_9.jpg clip1_10.jpg clip2_1.jpg clip10_1.jpg",
        "frame_1.png Frame_2.PNG 3.png img-04.png",
        "0.05.png 0.1.png 0.25.png 0.5.png 1.png 1.125.png 10.0.png",
        "1479425441.18.png 1479425441.2.png 1479425442.0.png",
        "take1.9.png take1.10.png take1.11.png take2.1.png",
        "a_1.png a_2.png a_10.png B_1.png b_2.png",
    ],
)
def test_frames_come_in_the_order_that_people_mean(names):
    assert in_frame_order(reversed(names.split())) == in_frame_order(sorted(names.split())) == names.split()


def test_what_storage_servers_leave_is_neither_a_frame_nor_a_folder(tmp_path):
    for name in ("@eaDir/1.jpg/SYNOPHOTO_THUMB_M.jpg", "#recycle/3.jpg", "$RECYCLE.BIN/4.jpg", "._1.jpg", "1.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert (frame_names(tmp_path), subfolders(tmp_path)) == (["1.jpg"], [])


def test_a_name_is_found_however_its_accents_are_stored(tmp_path):
    (tmp_path / "cafe\u0301").mkdir()
    assert child(tmp_path, "Caf\u00e9").is_dir()
