import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.annotations import table
from pitviper.annotations.table import table_in, text_of
from pitviper.errors import InvalidRequest

CLEAN = 'path,caption,keywords\nbus/1.jpg,"Café, “Zoë”",red bus\nbus/2.jpg,,night\n'
ROWS = [
    ("bus/1.jpg", {"caption": ["Café, “Zoë”"], "keywords": ["red bus"]}),
    ("bus/2.jpg", {"caption": [], "keywords": ["night"]}),
]
SEMICOLONS = "path;caption;keywords\nbus/1.jpg;Café, “Zoë”;red bus\nbus/2.jpg;;night\n"
TABS = SEMICOLONS.replace(";", "\t")
OBJECTS = [
    {"File Name": "bus/1.jpg", "Caption": "Café, “Zoë”", "keywords": ["red bus"]},
    {"File Name": "bus/2.jpg", "Caption": None, "keywords": "night"},
]
SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "stated separator": "sep=;\n" + SEMICOLONS,
    "tabs": TABS,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "excel unicode": TABS.replace("\n", "\r\n").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "capitals": CLEAN.replace("path,caption", "SourceFile, CAPTION "),
    "blank rows": "\n,,\n" + CLEAN.replace("\n", "\n\n , ,\n"),
    "title": 'The "big" export\nImage, caption, date, and more\nFile,export.csv\n\n' + CLEAN,
    "unclosed title": '"Export\n' + CLEAN,
    "padded": CLEAN.replace(',"', ' , "').replace('",', '" , '),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "path last": 'caption,keywords,image\n"Café, “Zoë”",red bus,bus/1.jpg\n,night,bus/2.jpg',
    "short row": 'path,keywords,caption\nbus/1.jpg,red bus,"Café, “Zoë”"\nbus/2.jpg,night',
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "repeated header": CLEAN.replace("bus/2", "\ufeffPath,caption,keywords\nbus/2"),
    "json lines": "\n\n".join(map(json.dumps, OBJECTS)),
    "json with a comment": "// exported today\n" + "\n".join(map(json.dumps, OBJECTS)),
    "odd spaces": CLEAN.replace("red bus", "red\xa0bus\0\0"),
    "json array": json.dumps(OBJECTS, indent=2).encode("utf-16"),
}


def read_table(path, encoding=None):
    with text_of(path, encoding) as text:
        return table_in(path, text)


@pytest.fixture
def read(tmp_path):
    def read(content, encoding=None):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t.csv", encoding).rows

    return read


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert [(row.path, row.fields) for row in read(content)] == ROWS


@given(captions=st.lists(st.text('ab ,;\t"\n|é'), min_size=1, max_size=5), separator=st.sampled_from(",;\t"))
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, captions, separator):
    written = io.StringIO()
    csv.writer(written, delimiter=separator).writerows([("path", "c"), *(("a.jpg", c) for c in captions)])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(written.getvalue().encode())
    assert ["".join(row.fields["c"]) for row in read_table(path).rows] == [
        " ".join(c.split()) for c in captions
    ]


@pytest.mark.parametrize(
    ("encoding", "caption"), [("cp1252", "Café"), ("cp1251", "Мост"), ("cp932", "表の橋"), ("cp850", "Größe")]
)
def test_a_code_page_is_never_guessed(read, encoding, caption):
    text = f"path;c\r\na.jpg;plain\r\nb.jpg;{caption}\r\n"
    with pytest.raises(InvalidRequest, match=r"line 3 is not UTF-8 text.*--encoding"):
        read(text.encode(encoding))
    assert read(text.encode(encoding), encoding) == read(text.encode("utf-8-sig"), encoding) == read(text)


def test_rows_know_their_lines(read):
    assert [row.line for row in read('Title\npath,c\na.jpg,"two\nlines"\n\nb.jpg,x')] == [3, 6]
    assert [row.line for row in read('[\n{"path": "a",\n"c": 1},\n\n{"path": "b", "c": 2}]')] == [2, 5]


def test_repeated_and_unnamed_columns_lose_nothing(read):
    (row,) = read("path,tag,Tag,,Thumbnail_Location\na.jpg,x,y,z,http://host/A.jpg")
    assert row.fields == {"tag": ["x", "y"], "column 4": ["z"], "thumbnail-location": ["http://host/A.jpg"]}


def test_the_column_that_names_pictures_is_the_path(read):
    assert [row.path for row in read("Path,File name,type\nC:\\x,a.jpg,image\nC:\\x,b.jpg,photo")] == [
        "a.jpg",
        "b.jpg",
    ]


def test_quotes_in_a_table_that_never_quotes_are_text(read):
    rows = read('path\tc\na.jpg\t"Ariel" at sea\nb.jpg\t12" record')
    assert [row.fields["c"] for row in rows] == [['"Ariel" at sea'], ['12" record']]


def test_json_values_of_every_type_become_text(read):
    (row,) = read('{"path": 7, "a": 1.50, "b": [1, null, ["x"]], "c": {"en": "y"}, "d": true, "e": NaN}')
    assert (row.path, row.fields) == (
        "7",
        {"a": ["1.50"], "b": ["1", "x"], "c": ["y"], "d": ["true"], "e": []},
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04workbook", "save the sheet as CSV"),
        (CLEAN.encode("utf-16-le"), "no byte order mark"),
        (" \n", "empty"),
        ("a.jpg,a bus\nb.jpg,a car", "no header names a path column .*'a.jpg,a bus'"),
        ("path\na.jpg", "line 1 names only a path column"),
        ("path,c,Path\na.jpg,x,b.jpg", "line 1 has two columns named 'path'"),
        ("path,c\na.jpg,x\nb.jpg,red, white", "line 3 has 3 cells.*put double quotes"),
        ('path,c\na.jpg,"open\nb.jpg,x\n', "line 2 has a double quote that is never closed"),
        ('path,c\na.jpg,"open\nb.jpg,"x"\n', "line 2 has a double quote that is never closed"),
        ('path,c\na.jpg,x\nb.jpg,"open', "line 3 has a double quote that is never closed"),
        ('{"path": "a.jpg"}\n{"path": "b.jpg"\n', "line 2 is not valid JSON"),
        ('{"path": "a.jpg"}\n{"c": "x"}', "line 2 has no path key"),
        ('{"path": ["a.jpg", "b.jpg"]}', "several values for 'path'"),
        ('[["a.jpg", "x"]]', "line 1 is not a JSON object"),
        ('[{"path": "a.jpg"},', "not closed"),
        pytest.param('{"path":' + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_table_that_could_be_misread_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InvalidRequest, match=rf"t\.csv: .*{message}"):
        read(content)


def test_a_missing_or_oversized_table_is_refused(read, tmp_path, monkeypatch):
    with pytest.raises(InvalidRequest, match=r"cannot read .*No such file"):
        read_table(tmp_path / "missing.csv")
    monkeypatch.setattr(table, "MAX_TABLE_BYTES", 10)
    with pytest.raises(InvalidRequest, match="past the limit"):
        read(CLEAN)


@pytest.mark.parametrize("cells", [('"', '"'), ('"Ariel', 'print 8"')])
def test_two_stray_quotes_do_not_swallow_a_row(read, cells):
    with pytest.raises(InvalidRequest, match=r"line 2 takes in the row for b\.jpg"):
        read("path\tcaption\na.jpg\t{}\nb.jpg\t{}\n".format(*cells))
