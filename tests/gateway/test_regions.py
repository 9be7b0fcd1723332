"""Searching by a region of an example, in MRML and on the command line."""

import base64
import io
import json
import os

import pytest
from lxml import etree
from PIL import Image

from pitviper.features.groups import Box
from pitviper.gateway.log.history import read_log
from pitviper.gateway.mrml.export import exported
from pitviper.gateway.pictures.decoders import IsolatedDecoders, extract_here
from tests.support.gateway import ORIGIN, gateway
from tests.support.indexing import NAME, index
from tests.support.mrml import errors, results, step, url
from tests.support.pictures import THEMES, save, scene
from tests.support.processes import run, wait_for

GREEN, BLUE = "0.5,0,0.5,0.5", "0,0.5,0.5,0.5"
SHEET = url("sheet.png", NAME)


@pytest.fixture
def folder(tmp_path, store, decoded):
    """A picture of each theme, and a sheet with one in each quarter."""
    folder, sheet = tmp_path.resolve() / NAME, Image.new("RGB", (640, 480))
    for number, (theme, ground) in enumerate(THEMES.items()):
        save(image := scene(theme, ground), folder / f"{theme}.png")
        sheet.paste(image, (number % 2 * 320, number // 2 * 240))
    save(sheet, folder / "sheet.png")
    index(store, folder)
    return folder


@pytest.fixture
def client(folder, store, database):
    with gateway(store, database) as client:
        yield client


def by_region(location, box, attributes=""):
    return step(location, attributes=attributes).replace(
        " image-location", f' pv-region="{box}" image-location'
    )


def best(reply):
    return next(reply.iter("query-result-element")).get("image-location").rpartition("/")[2]


def notices(reply):
    return "\n".join(notice.get("message") for notice in reply.iter("pv-notice"))


def test_a_region_of_an_image_or_an_upload_searches_as_the_cropped_file_does(client, folder):
    upload = "data:;base64," + base64.b64encode((folder / "sheet.png").read_bytes()).decode()
    expected = results(client.send(step(url("green.png", NAME))))
    for location in (SHEET, upload):
        reply = client.send(by_region(location, GREEN))
        assert (results(reply), notices(reply)) == (expected, "")
    assert best(client.send(by_region(SHEET, ""))) == "sheet.png"


def test_a_missing_original_or_a_link_in_its_place_gives_way_to_the_thumbnail(client, folder):
    (folder / "sheet.png").unlink()
    request = by_region(SHEET, BLUE, 'algorithm-id="viper"')
    missing = client.send(request)
    (folder / "sheet.png").symlink_to(folder / "red.png")
    for reply in (missing, client.send(request)):
        assert best(reply) == "blue.png"
        assert "'sheet.png' cannot be read, so its region is cut from the thumbnail" in notices(reply)


def test_a_file_that_is_not_indexed_is_never_cropped(client, folder):
    for path in (folder / "new.png", folder.parent / "outside.png"):
        save(scene(0), path)
        assert errors(client.send(by_region(url(os.path.relpath(path, folder), NAME), GREEN)))


def test_an_image_deleted_during_a_search_gives_an_answer_with_a_notice(client, folder, store):
    assert not notices(client.send(by_region(SHEET, GREEN)))
    (folder / "sheet.png").unlink()
    index(store, folder)
    wait_for(lambda: "is ignored" in notices(client.send(by_region(SHEET, GREEN))))


def test_a_bad_box_is_an_error_and_a_good_one_is_logged(client, database):
    (error,) = errors(client.send(by_region(SHEET, "10,10,200,100")))
    assert "pv-region 10,10,200,100 must be in shares" in error
    answer = results(client.send(by_region(SHEET, BLUE)))
    (logged,) = wait_for(lambda: list(etree.fromstring(b"".join(exported(read_log(database), ORIGIN)))))
    assert next(logged.iter("user-relevance-element")).get("pv-region") == BLUE
    assert results(client.send(etree.tostring(logged, encoding=str))) == answer


def test_a_child_process_crops_an_original_by_its_path(folder):
    decoders, path = IsolatedDecoders(), os.fsencode(folder / "sheet.png")
    try:
        rows, pixels = decoders.extract(path, ["viper"], Box(0.5, 0, 0.5, 0.5))
    finally:
        decoders.close()
    assert rows == extract_here(io.BytesIO((folder / "green.png").read_bytes()), ["viper"]).rows
    assert pixels == 640 * 480


def test_the_command_takes_good_and_bad_regions_of_files_and_of_indexed_images(folder, store):
    regions = "--like-region", folder / "sheet.png", GREEN, "--unlike-region", "sheet.png", BLUE
    found = json.loads(run("search", NAME, *regions, "--json", "--store", store.root).stdout)["results"]
    assert (found[0]["path"], found[-1]["path"]) == ("green.png", "blue.png")
