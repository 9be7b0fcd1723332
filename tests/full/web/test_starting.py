"""Each way to start a search."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.gallery import folders_of
from tests.support.pictures import THEMES, encoded, scene

BOXES = "(all) => all.map((tile) => tile.dataset.id + tile.style.cssText)"


def test_a_random_grid_grows_on_scroll_and_nothing_in_it_moves(tab):
    first = tab.open().shown()
    before = tab.tiles.evaluate_all(BOXES)
    assert 40 < len(first) <= 60
    tab.page.keyboard.press("End")
    expect(tab.page.get_by_text(re.compile(r"That is all: \d+ pictures"))).to_be_attached()
    everything = tab.shown()
    assert len(set(everything)) == len(everything) > 90
    assert tab.tiles.evaluate_all(BOXES)[: len(before)] == before
    tab.button("Shuffle").click()
    assert tab.shown()[:20] != first[:20]


def test_the_grid_fills_in_a_browser_so_busy_that_its_frames_share_one_time(tab):
    tab.page.add_init_script("""
        const request = requestAnimationFrame;
        window.requestAnimationFrame = (paint) => request(() => paint(1));""")
    assert len(tab.open().shown()) > 40
    tab.type_words("Meadows")
    assert len(tab.shown()) == 2


def test_words_find_their_pictures_or_say_what_to_try(tab):
    tab.open().type_words("Meadows")
    assert sorted(tab.shown()) == ["green/1.jpg", "green/2.jpg"]
    expect(tab.page).to_have_title("Meadows · Pitviper")
    tab.type_words("zeppelin")
    expect(tab.page.get_by_role("heading", name="No pictures match those words")).to_be_visible()
    tab.button("Show a random sample").click()
    assert len(tab.shown()) > 40
    expect(tab.page.get_by_role("searchbox")).to_have_value("")


@pytest.mark.parametrize("way", ["drop", "paste", "choose"])
def test_a_picture_of_ones_own_starts_a_search(tab, way):
    content = encoded(scene("mine", THEMES["blue"]))
    tab.open().settle()
    if way == "choose":
        with tab.page.expect_file_chooser() as chooser:
            tab.button("Search by a picture").click()
        chooser.value.set_files({"name": "mine.png", "mimeType": "image/png", "buffer": content})
    else:
        tab.send_file(way, "mine.png", content)
    expect(tab.examples.get_by_alt_text("mine.png")).to_be_visible()
    assert folders_of(tab.shown()[:8]) == {"blue"}


def test_a_file_that_is_no_picture_is_refused_by_name(tab):
    tab.open().settle()
    tab.send_file("drop", "<b>notes.txt", b"only words")
    expect(tab.page.get_by_role("alert")).to_contain_text("'<b>notes.txt': not a picture")
    tab.button("Remove <b>notes.txt").click()
    assert len(tab.shown()) > 40
    tab.expect_refusal("status of 400")


def test_a_crop_searches_by_that_part_alone(tab):
    tab.open("open=scenes/odd/halves.png").button("Search by a part").click()
    expect(tab.page.locator(".crop .original.shown")).to_be_visible()
    tab.drag(".surface", (0.02, 0.02), (0.45, 0.98))
    tab.button("Search", tab.dialog).click()
    assert folders_of(tab.shown()[:8]) - {"odd"} == {"red"}
    tab.button("Crop odd/halves.png").click()
    for _ in range(30):
        tab.page.keyboard.press("ArrowRight")
    tab.page.keyboard.press("Enter")
    assert folders_of(tab.shown()[:8]) - {"odd"} == {"blue"}


def test_a_sketch_finds_its_design_and_travels_in_the_link(tab, new_tab, site):
    tab.open("in=marks&algorithm=objects").button("Search by a sketch").click()
    strokes = [
        ("Ellipse", "Red", (0.3, 0.05), (0.7, 0.45)),
        ("Rectangle", "Blue", (0.3, 0.5), (0.7, 0.9)),
        ("Brush", "Green", (0.05, 0.05), (0.05, 0.95)),
    ]
    for tool, colour, start, end in strokes:
        tab.button(tool).click()
        tab.button(colour).click()
        tab.drag("canvas", start, end)
    colour_of_stroke = "(canvas) => [...canvas.getContext('2d').getImageData(51, 512, 1, 1).data].slice(0, 3)"
    assert tab.page.locator("canvas").evaluate(colour_of_stroke) == [0x3F, 0xA2, 0x3F]
    tab.button("Clear").click()
    expect(tab.button("Search", tab.dialog)).to_be_disabled()
    tab.button("Undo").click()
    tab.page.keyboard.press("Control+z")
    assert tab.page.locator("canvas").evaluate(colour_of_stroke) == [255, 255, 255]
    tab.button("Search", tab.dialog).click()
    found = tab.shown()
    assert found[0] == "wanted.png"
    other = new_tab(site).open(tab.page.url.partition("#")[2])
    assert other.shown() == found
    other.button("Change the sketch").click()
    expect(other.button("Search", other.dialog)).to_be_enabled()


def test_browsing_leads_to_a_remembered_picture_and_can_be_undone(tab):
    def display(round_number):
        expect(tab.page.get_by_text(f"Round {round_number}.")).to_be_visible()
        expect(tab.page.locator(".display[aria-busy=false]")).to_be_visible()
        labels = tab.page.locator(".closest").evaluate_all("(all) => all.map((button) => button.ariaLabel)")
        return [label.removeprefix("Closest: ") for label in labels]

    tab.open().go_to("Help me find it")
    first = display(1)
    tab.page.keyboard.press("3")
    assert set(display(2)).isdisjoint(first)
    tab.button("Undo").click()
    assert display(1) == first
    round_number = 1
    while "green/7.jpg" not in (shown := display(round_number)):
        green = [path for path in shown if path.startswith("green/")]
        tab.button(f"Closest: {green[0]}" if green else "None is close").click()
        round_number += 1
    tab.button("That's it: green/7.jpg").click()
    expect(tab.page.get_by_role("dialog", name="green/7.jpg")).to_be_visible()
