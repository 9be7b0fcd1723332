"""Marks, and moving among the searches that they make."""

import httpx
from playwright.sync_api import expect

from tests.support.browser import PHONE, SEARCH
from tests.support.gallery import folders_of
from tests.support.pictures import THEMES, encoded, scene


def found_by(site, asked):
    """What the API itself says."""
    reply = httpx.post(f"{site.origin}/api/v1/search", json=asked, trust_env=False, timeout=90)
    return [result["path"] for result in reply.json()["results"]]


def ranked(site, liked, unliked=(), **options):
    sides = (liked, 1), (unliked, -1)
    examples = [{"image": f"scenes/{path}", "relevance": sign} for paths, sign in sides for path in paths]
    return found_by(site, {"examples": examples, "options": {"top": 20, **options}})


def test_marks_by_mouse_change_the_results_and_back_undoes_them(tab, site):
    sample = tab.open().shown()
    first = next(path for path in sample if path.startswith("red/"))
    tab.press_on(first, "More like this")
    after_one = tab.shown()
    assert after_one[:20] == ranked(site, [first])
    tab.press_on(after_one[1], "Less like this")
    assert tab.shown()[:20] == ranked(site, [first], [after_one[1]])
    expect(tab.examples).to_have_count(2)
    tab.button(f"Less like {after_one[1]}: press for more").click()
    assert tab.shown()[:20] == ranked(site, after_one[:2])
    for _ in range(3):
        tab.page.go_back()
    expect(tab.examples).to_have_count(0)
    assert tab.shown()[: len(sample)] == sample


def test_marks_by_keys_keep_the_focus_in_its_place(tab, site):
    found, keys = tab.open("like=scenes/red/0.jpg").shown(), tab.page.keyboard
    keys.press("Tab")
    expect(tab.button("Skip to the pictures")).to_be_focused()
    for key in ("Enter", "ArrowRight", "ArrowRight", "-"):
        keys.press(key)
    assert tab.shown()[:20] == ranked(site, ["red/0.jpg"], [found[2]])
    expect(tab.tiles.nth(2).get_by_role("link")).to_be_focused()
    keys.press("ArrowDown")
    below = tab.page.locator(":focus img")
    assert below.bounding_box()["y"] > tab.tiles.nth(2).bounding_box()["y"]
    path = below.get_attribute("alt")
    keys.press("+")
    assert tab.shown()[:20] == ranked(site, ["red/0.jpg", path], [found[2]])


def test_marks_by_touch_far_down_keep_the_place_with_the_examples_in_view(new_tab, site):
    tab = new_tab(site, **PHONE).open("like=scenes/red/0.jpg")
    tab.settle()
    tab.tiles.nth(30).evaluate("(tile) => tile.scrollIntoView({block: 'center'})")
    scrolled = tab.page.evaluate("scrollY")
    tab.button("More like this", tab.tiles.nth(30)).tap()
    expect(tab.examples).to_have_count(2)
    tab.settle()
    expect(tab.examples.last).to_be_in_viewport()
    assert tab.page.evaluate("scrollY") == scrolled > 1000


def test_back_returns_to_where_the_page_was_scrolled(tab):
    tab.open("like=scenes/red/0.jpg").settle()
    tab.page.evaluate("scrollTo(0, 900)")
    tab.go_to("Basket")
    expect(tab.page.get_by_role("heading", name="The basket is empty")).to_be_visible()
    tab.page.go_back()
    tab.settle()
    tab.page.wait_for_function("() => scrollY === 900")


def test_a_server_that_does_not_answer_can_be_tried_again(tab):
    tab.page.route(SEARCH, lambda route: route.abort(), times=1)
    tab.open("like=scenes/red/0.jpg")
    expect(tab.page.get_by_role("alert")).to_contain_text("The server does not answer")
    tab.button("Try again").click()
    assert tab.shown()[0] == "red/0.jpg"
    tab.expect_refusal("ERR_FAILED")


def test_a_shared_link_carries_all_but_a_file_of_ones_own(tab, new_tab, site):
    tab.open().settle()
    tab.send_file("drop", "mine.png", encoded(scene("mine", THEMES["blue"])))
    expect(tab.examples).to_have_count(1)
    marked = tab.shown()[3]
    tab.press_on(marked, "More like this")
    found = tab.shown()
    tab.page.reload()
    assert tab.shown() == found
    tab.button("Share this search").click()
    expect(tab.dialog).to_contain_text("A picture from your device is not in the link")
    link = tab.dialog.get_by_label("Link").input_value()
    tab.button("Copy the link").click()
    expect(tab.button("Copied")).to_be_visible()
    other = new_tab(site).open(link.partition("#")[2])
    assert other.shown()[:20] == ranked(site, [marked])
    expect(other.page.get_by_text("which a link does not carry")).to_be_visible()


def test_the_history_lists_each_search_once_as_it_ended(tab):
    tab.open().type_words("meadow")
    tab.press_on("green/1.jpg", "More like this")
    found = tab.shown()
    tab.button("Start over").click()
    tab.type_words("dawn")
    tab.page.reload()
    tab.button("History").click()
    expect(tab.dialog.get_by_role("link")).to_contain_text(["“dawn”", "“meadow” and 1 example"])
    tab.dialog.get_by_role("link").last.click()
    assert tab.shown() == found


def test_options_come_from_the_property_sheet_and_stay_in_the_link(tab, site):
    tab.open("like=scenes/red/0.jpg").button("Options").click()
    panel = tab.page.get_by_role("complementary", name="Options")
    expect(panel.get_by_label("Descriptors")).to_be_visible()
    panel.get_by_label("Algorithm").select_option("viper")
    expect(panel.get_by_label("Descriptors")).to_have_count(0)
    panel.get_by_label("Weighting").select_option("coordination")
    panel.get_by_label("Colour histogram").fill("0")
    panel.get_by_label("Percentage of features").fill("50")
    tab.page.keyboard.press("Enter")
    options = {"weighting": "coordination", "groups": {"colour-histogram": 0}, "percentage": 50}
    wanted = ranked(site, ["red/0.jpg"], algorithm="viper", **options)
    assert tab.shown()[:20] == wanted != ranked(site, ["red/0.jpg"], algorithm="viper")
    tab.page.keyboard.press("Escape")
    expect(tab.button("Options")).to_be_focused()
    tab.page.reload()
    assert tab.shown()[:20] == wanted


def test_collections_and_folders_choose_what_is_searched(tab):
    tab.open("like=scenes/red/0.jpg").button("Collections: scenes").click()
    tab.dialog.get_by_role("button", name="marks").click()
    assert len(tab.shown()) == 21
    tab.button("Collections: marks").click()
    tab.dialog.get_by_label("Include scenes").check()
    tab.button("Search these").click()
    tab.tile("red/0.jpg").get_by_role("link").click()
    tab.button("red", tab.dialog).click()
    assert folders_of(tab.shown()) == {"red"}
    tab.button("Remove the filter red").click()
    assert len(folders_of(tab.shown())) > 1


def test_two_algorithms_stand_side_by_side_and_share_their_marks(tab, site):
    tab.open("like=scenes/red/0.jpg&algorithm=viper").button("Compare").click()
    tab.page.get_by_label("Right algorithm").select_option("objects")
    left, right = (tab.page.get_by_role("region", name=f"{side} side") for side in ("Left", "Right"))
    marked = tab.shown(right)[4]
    tab.button("Less like this", right.locator(".tile").nth(4)).click()
    for side, algorithm in ((left, "viper"), (right, "objects")):
        assert tab.shown(side)[:20] == ranked(site, ["red/0.jpg"], [marked], algorithm=algorithm)
    expect(right).to_contain_text("of the first 20 are on both sides")


def test_some_objects_of_an_example_are_chosen_and_stay_in_the_link(tab, site):
    tab.open("in=marks&algorithm=objects&like=marks/wanted.png").button("All objects").click()
    tab.dialog.locator(".outline", has_text="2").click()
    expect(tab.dialog.get_by_label("Object 2")).to_be_checked()
    tab.button("Search", tab.dialog).click()
    asked = {
        "collections": ["marks"],
        "examples": [{"image": "marks/wanted.png"}],
        "options": {"algorithm": "objects", "top": 20},
    }
    assert tab.shown()[:20] == found_by(site, asked | {"objects": [1]}) != found_by(site, asked)
    tab.page.reload()
    tab.button("1 object").click()
    expect(tab.dialog.get_by_role("checkbox")).to_have_count(2)
    tab.button("Use all of them").click()
    assert tab.shown()[:20] == found_by(site, asked)


def test_the_plot_places_results_by_the_chosen_aspects(tab, site):
    tab.open("like=scenes/red/0.jpg").button("Plot").click()
    tab.page.get_by_label("Across").select_option("score")
    tab.page.get_by_label("Up", exact=True).select_option("objects: silhouette")
    points = tab.page.locator(".point")
    expect(points).to_have_count(60)
    lefts = points.evaluate_all("(all) => all.map((point) => parseFloat(point.style.left))")
    assert lefts == sorted(lefts, reverse=True)
    assert lefts[1] - lefts[-1] > 50
    tab.button("Swap the axes").click()
    assert points.evaluate_all("(all) => all.map((point) => parseFloat(point.style.bottom))") == lefts
    points.first.get_by_role("link").click()
    expect(tab.page.get_by_role("dialog", name="red/0.jpg")).to_be_visible()
