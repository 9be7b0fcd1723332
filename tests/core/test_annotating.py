import shutil

import pytest
from PIL import Image

from pitviper.annotations import pages
from pitviper.errors import InvalidRequest
from pitviper.features.groups import groups_of
from pitviper.indexing import table_file
from pitviper.indexing.indexer import Indexer
from pitviper.indexing.options import IndexOptions
from pitviper.indexing.removal import remove_images
from tests.support.indexing import NAME, annotations_of, counts, images_of, index, sidecar, speckles
from tests.support.pictures import scene


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "table.csv").write_text(text)
        return tmp_path / "table.csv"

    return write


def test_all_sources_of_one_image_are_indexed_together(store, photos, table):
    exif = Image.Exif()
    exif[0x010E] = "Lighthouse"
    scene(1).save(photos / "coast.jpg", exif=exif)
    sidecar(photos / "coast.XMP", "storm")
    sidecar(photos / "coast.jpg.xmp", "gulls")
    (photos / "a/trip.html").write_text('<title>Brittany</title><img src="../coast.jpg" alt="waves">')
    report = index(store, photos, annotations=table("path,Place,thumbnail-location\ncoast.jpg,Ouessant,17\n"))
    (text,) = groups_of(["text"])
    words = ["Lighthouse storm gulls Brittany waves Ouessant"]
    assert images_of(store)["coast.jpg"].rows["text"] == text.extract(words)
    assert not report.skipped


def test_a_later_run_keeps_a_table_and_a_later_table_changes_only_its_own_cells(
    store, photos, table, decoded
):
    first = table("path,title,place\na/0.bmp,Mill,Delft\na/1.bmp,Bridge,Gouda\nnowhere.bmp,Lost,\n")
    assert [row.path for row in index(store, photos, annotations=first).unmatched] == ["nowhere.bmp"]
    assert index(store, photos, annotations=first).counts["annotated"] == 0
    index(store, photos)
    report = index(store, photos, annotations=table("path,place,year\na/0.bmp,,1904\n"))
    assert (counts(report), report.counts["annotated"], len(decoded)) == ((0, 6, 0, 0), 1, 6)
    assert annotations_of(store) == {
        "a/0.bmp": {"title": ["Mill"], "year": ["1904"]},
        "a/1.bmp": {"title": ["Bridge"], "place": ["Gouda"]},
    }


@pytest.fixture
def parsed(monkeypatch):
    """Gains an item whenever a table's rows are read."""
    calls, table_in = [], table_file.table_in
    monkeypatch.setattr(table_file, "table_in", lambda *given: calls.append(given) or table_in(*given))
    return calls


def test_the_same_table_over_the_same_files_is_not_read_again(store, photos, table, parsed):
    (photos / "broken.bmp").write_text("no picture")
    listed = table("path,title\na/0.bmp,Mill\nnowhere.bmp,Lost\nbroken.bmp,Mended\n")
    first, second = (index(store, photos, annotations=listed) for _ in range(2))
    assert (len(parsed), len(first.unmatched), second.unmatched) == (1, 1, first.unmatched)
    speckles(9, photos / "broken.bmp")
    index(store, photos, annotations=listed)
    assert annotations_of(store)["broken.bmp"] == {"title": ["Mended"]}


def test_the_same_table_applies_again_after_whatever_could_change_its_effect(store, photos, table):
    def titles():
        report = index(store, photos, annotations=table("path,title\na/0.bmp,Mill\nnew,New\n"))
        return {path: fields["title"][0] for path, fields in annotations_of(store).items()}, report.unmatched

    titles()
    index(store, photos, annotations=table("path,title\na/0.bmp,Other\n"))
    assert titles()[0] == {"a/0.bmp": "Mill"}
    swap(photos, None)
    index(store, photos)
    assert titles()[0] == {"a/0.bmp": "Mill", "a/1.bmp": "Mill"}
    speckles(9, photos / "new.bmp")
    assert titles() == ({"a/0.bmp": "Mill", "a/1.bmp": "Mill", "new.bmp": "New"}, [])
    (photos / "new.png").write_text("no picture, so the collection stays as it is")
    ((_, _, reason),) = unmatched = titles()[1]
    assert "could be" in reason
    store.write_receipt(NAME, store.read_receipt(NAME).replace(b"could", b"would"))
    assert titles()[1] == unmatched


def test_a_bad_table_changes_nothing(store, photos, table):
    index(store, photos)
    speckles(9, photos / "new.bmp")
    with pytest.raises(InvalidRequest, match=r"table\.csv"):
        index(store, photos, annotations=table("colour,size\nred,9\n"))
    assert len(images_of(store)) == 6


def edit(photos, again):
    speckles(9, photos / "a/0.bmp")
    return "a/0.bmp"


def swap(photos, again):
    for old, new in (("0", "spare"), ("1", "0"), ("spare", "1")):
        (photos / f"a/{old}.bmp").rename(photos / f"a/{new}.bmp")
    return "a/1.bmp"


def renumber(photos, again):
    for number in reversed(range(6)):
        (photos / f"a/{number}.bmp").rename(photos / f"a/{number + 1}.bmp")
    return "a/1.bmp"


def move_and_reuse_the_name(photos, again):
    (photos / "a/0.bmp").rename(photos / "moved.bmp")
    speckles(9, photos / "a/0.bmp")
    return "moved.bmp"


def displace_and_later_bring_back(photos, again):
    (photos / "a/0.bmp").rename(photos.parent / "away.bmp")
    (photos / "a/1.bmp").rename(photos / "a/0.bmp")
    again()
    (photos.parent / "away.bmp").rename(photos / "a/2.bmp")
    return "a/2.bmp"


def copy_and_later_delete(photos, again):
    shutil.copy(photos / "a/0.bmp", photos / "copy.bmp")
    again()
    (photos / "a/0.bmp").unlink()
    return "copy.bmp"


def take_away_and_later_bring_back(photos, again):
    (photos / "a/0.bmp").rename(photos.parent / "away.bmp")
    again()
    (photos.parent / "away.bmp").rename(photos / "back.bmp")
    return "back.bmp"


@pytest.mark.parametrize(
    "change",
    [
        edit,
        swap,
        renumber,
        move_and_reuse_the_name,
        displace_and_later_bring_back,
        copy_and_later_delete,
        take_away_and_later_bring_back,
    ],
)
def test_the_annotations_of_a_table_stay_with_their_picture(store, photos, table, change):
    index(store, photos, annotations=table("path,title\na/0.bmp,Mill\n"))
    path = change(photos, lambda: index(store, photos))
    index(store, photos)
    assert annotations_of(store) == {path: {"title": ["Mill"]}}


@pytest.mark.parametrize("stop_at", range(1, 6))
def test_a_renumbering_that_is_cut_short_ends_as_a_whole_one_does(store, photos, table, stop_at):
    index(
        store, photos, annotations=table("path,title\n" + "".join(f"a/{n}.bmp,T{n}\n" for n in (0, 1, 3, 5)))
    )
    renumber(photos, None)

    def stop(done, _):
        if done == stop_at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index(store, photos, stop)
    index(store, photos)
    assert annotations_of(store) == {f"a/{n + 1}.bmp": {"title": [f"T{n}"]} for n in (0, 1, 3, 5)}


def test_identical_files_keep_their_own_fields_and_inherit_what_they_lack(store, photos, table):
    for name in "xyz":
        shutil.copy(photos / "a/0.bmp", photos / f"a/{name}.bmp")
    (photos / "a/0.bmp").unlink()
    index(store, photos, annotations=table("path,title,year\nx.bmp,X,1904\ny.bmp,Y,\nz.bmp,Z,\n"))
    (photos / "a").rename(photos / "b")
    (photos / "b/z.bmp").rename(photos / "z.bmp")
    index(store, photos)
    assert [annotations_of(store)[path]["title"] for path in ("b/x.bmp", "b/y.bmp", "z.bmp")] == [
        ["X"],
        ["Y"],
        ["Z"],
    ]
    remove_images(store, "photos", [b"z.bmp"], grace=0)
    index(store, photos)
    assert annotations_of(store)["z.bmp"] == {"title": ["Z"]}
    remove_images(store, "photos", [b"z.bmp"], grace=0)
    (photos / "z.bmp").unlink()
    (photos / "b/x.bmp").unlink()
    index(store, photos)
    assert annotations_of(store)["b/y.bmp"]["title"] == ["Y"]


def test_a_watched_table_applies_again_only_when_it_changes_and_to_new_pictures(store, photos, table):
    indexer = Indexer(
        store, photos, IndexOptions(annotations=table("path,title\na/0.bmp,Mill\nnew.bmp,New\n"))
    )
    indexer.run()
    swap(photos, None)
    speckles(9, photos / "new.bmp")
    broken = table("half a save")
    assert [path for path, _ in indexer.run().failed] == [bytes(broken)]
    assert annotations_of(store) == {"a/1.bmp": {"title": ["Mill"]}, "new.bmp": {"title": ["New"]}}
    table("path,title\nnew.bmp,Newer\n")
    assert not indexer.run().failed
    assert annotations_of(store)["new.bmp"] == {"title": ["Newer"]}


def test_a_broken_sidecar_does_not_cost_another_and_a_page_may_use_another_case(store, photos):
    (photos / "a/0.xmp").touch()
    sidecar(photos / "a/0.bmp.xmp", "mill")
    (photos / "page.html").write_text('<img src="A/0.BMP" alt="sails">')
    index(store, photos)
    assert annotations_of(store) == {"a/0.bmp": {"keywords": ["mill"], "alt": ["sails"]}}


def test_a_sidecar_is_followed_as_it_comes_changes_breaks_and_goes(store, photos, decoded):
    index(store, photos)
    for keywords in (["mill"], ["mill", "sails"]):
        sidecar(photos / "a/0.xmp", *keywords)
        assert index(store, photos).counts["annotated"] == 1
        assert annotations_of(store) == {"a/0.bmp": {"keywords": keywords}}
    (photos / "a/0.xmp").write_text("<x:xmpmeta")
    for _ in range(2):
        assert [path for path, _ in index(store, photos).failed] == [b"a/0.xmp"]
        assert annotations_of(store) == {"a/0.bmp": {"keywords": ["mill", "sails"]}}
    (photos / "a/0.xmp").unlink()
    index(store, photos)
    assert (annotations_of(store), len(decoded)) == ({}, 6)


def test_a_page_is_parsed_once_and_describes_pictures_that_come_later(store, photos, monkeypatch):
    parsed, read_page = [], pages.read_page
    monkeypatch.setattr(
        pages, "read_page", lambda content, path: parsed.append(path) or read_page(content, path)
    )
    (photos / "index.htm").write_text('<img src="a/0.bmp" alt="mill"><img src="later.bmp" alt="bridge">')
    index(store, photos)
    speckles(9, photos / "later.bmp")
    index(store, photos)
    assert annotations_of(store) == {"a/0.bmp": {"alt": ["mill"]}, "later.bmp": {"alt": ["bridge"]}}
    assert parsed == [b"index.htm"]
    (photos / "index.htm").unlink()
    assert index(store, photos).counts["annotated"] == 2
    assert annotations_of(store) == {}
