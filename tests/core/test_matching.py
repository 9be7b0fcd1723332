import os
from pathlib import Path

import pytest

from pitviper.annotations.matching import match_rows
from pitviper.annotations.table import Table, TableRow

IMAGES = [
    "top.jpg",
    "buses/1.jpg",
    "cars/1.jpg",
    "2019/trip/Cafe\u0301 1.JPG",
    "odd/a\\b.jpg",
    "x/A.jpg",
    "x/a.jpg",
]
CAFE = IMAGES[3]


def match(*written, images=IMAGES, table="/elsewhere/t.csv"):
    rows = [TableRow(line, path, {"line": [str(line)]}) for line, path in enumerate(written, 2)]
    return match_rows(Table(Path(table), rows), b"/data/photos", map(os.fsencode, images))


@pytest.mark.parametrize(
    ("written", "image"),
    [
        ("buses/1.jpg", "buses/1.jpg"),
        ("odd/a\\b.jpg", "odd/a\\b.jpg"),
        ("x/A.jpg", "x/A.jpg"),
        (".\\x\\a.jpg", "x/a.jpg"),
        ("./buses//1.jpg", "buses/1.jpg"),
        ("/data/photos/buses/1.jpg", "buses/1.jpg"),
        ("../data/photos/top.jpg", "top.jpg"),
        ("Photos/top.jpg", "top.jpg"),
        ("C:\\My Pictures\\Buses\\1.JPG", "buses/1.jpg"),
        ('"\\\\nas\\share\\cars\\1.jpg"', "cars/1.jpg"),
        ("file:///C:/old/2019/trip/Caf%C3%A9%201.jpg", CAFE),
        ("2019/TRIP/café 1.jpg", CAFE),
        ("trip/café 1.jpg", CAFE),
        ("Café 1.jpg", CAFE),
        ("Café 1", CAFE),
        ("buses/1", "buses/1.jpg"),
    ],
)
def test_a_path_finds_its_image_however_it_is_written(written, image):
    assert match(written).fields == {os.fsencode(image): {"line": ["2"]}}


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ("other/1.jpg", "no such image; did you mean buses/1.jpg or cars/1.jpg?"),
        ("other/top.jpg", "no such image; did you mean top.jpg?"),
        ("/data/photos/other/top.jpg", "no such image"),
        ("C:\\other\\1.jpg", "no such image"),
        ("1.jpg", "could be buses/1.jpg or cars/1.jpg"),
        ("X/A.JPG", "could be x/A.jpg or x/a.jpg"),
        ("top.png", "no such image"),
        ("", "the row has no path"),
    ],
)
def test_a_doubtful_row_is_given_to_no_image(written, reason):
    matches = match(written)
    assert not matches.fields
    ((line, path, given),) = matches.unmatched
    assert (line, path) == (2, written)
    assert given.startswith(reason)


def test_a_path_may_start_from_the_table():
    assert list(match("1.jpg", table="/data/photos/cars/t.csv").fields) == [b"cars/1.jpg"]


def test_a_removed_subfolder_on_another_machine_does_not_annotate_a_namesake():
    matches = match("C:\\old\\buses\\1.jpg", "C:\\old\\removed\\top.jpg")
    assert list(matches.fields) == [b"buses/1.jpg"]
    assert [row.line for row in matches.unmatched] == [3]


def test_of_sibling_folders_on_another_machine_only_the_namesake_matches():
    assert not match("C:\\a\\top.jpg", "C:\\b\\top.jpg").fields
    assert match("C:\\a\\top.jpg", "C:\\Photos\\top.jpg").fields == {b"top.jpg": {"line": ["3"]}}


def test_rows_for_one_image_add_up_and_blank_columns_stay_listed():
    rows = [TableRow(2, "a.jpg", {"k": ["x"], "c": []}), TableRow(3, "./a.jpg", {"k": ["y", "x"], "c": []})]
    assert match_rows(Table(Path("t"), rows), b"/f", [b"a.jpg"]).fields == {
        b"a.jpg": {"k": ["x", "y"], "c": []}
    }


def test_a_name_that_is_not_utf8_matches_by_its_url():
    assert list(match("file:///data/photos/%E9.jpg", images=[b"\xe9.jpg"]).fields) == [b"\xe9.jpg"]


def test_many_folders_that_hold_one_name_each_get_their_own_row():
    folders = range(10_000)
    written = [*(f"D:\\P\\{n}\\1.JPG" for n in folders), *("1.jpg" for _ in folders)]
    matches = match(*written, images=(f"{n}/1.jpg" for n in folders))
    assert matches.fields == {b"%d/1.jpg" % n: {"line": [str(n + 2)]} for n in folders}
    assert "or 9,997 more" in matches.unmatched[-1].reason


def test_a_namesake_in_another_local_folder_is_not_taken_for_the_indexed_image():
    matches = match("/data/photos/buses/1.jpg", "/data/other/top.jpg", "../elsewhere/top.jpg")
    assert (list(matches.fields), [row.line for row in matches.unmatched]) == ([b"buses/1.jpg"], [3, 4])


@pytest.mark.parametrize(
    ("folders", "images"), [(["cars", "2019"], [b"cars/1.jpg"]), (["Box 3", "Box 4"], [b"top.jpg"])]
)
def test_a_column_of_folders_completes_bare_names_if_it_names_any_subfolder(folders, images):
    rows = [TableRow(2, name, {"folder": [f]}) for name, f in zip(["1.jpg", "top.jpg"], folders, strict=True)]
    assert (
        list(match_rows(Table(Path("/t.csv"), rows), b"/data/photos", map(os.fsencode, IMAGES)).fields)
        == images
    )
