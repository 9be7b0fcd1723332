"""The large view, the basket and duplicates, and how the page fits its user."""

import csv
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE
from tests.support.gallery import HOSTILE_NAME, MARKUP

UNNAMED = """() => [...document.querySelectorAll("a, button, input, select, textarea, img")]
    .filter((e) => e.checkVisibility() && !(e.hasAttribute("alt") || e.ariaLabel || e.labels?.length
        || e.textContent.trim() || e.querySelector("img")?.alt))
    .map((e) => e.outerHTML)"""


def test_the_large_view_steps_through_the_results_and_gives_the_focus_back(tab):
    found = tab.open("like=scenes/red/0.jpg").shown()
    tab.tiles.nth(1).get_by_role("link").click()
    tab.page.keyboard.press("ArrowRight")
    expect(tab.dialog).to_have_attribute("aria-label", found[2])
    tab.page.keyboard.press("Escape")
    expect(tab.tiles.nth(2).get_by_role("link")).to_be_focused()
    tab.page.keyboard.press("Enter")
    tab.button("Less like this", tab.dialog).click()
    tab.settle()
    tab.button("Next").click()
    expect(tab.dialog).to_have_attribute("aria-label", found[3])
    tab.page.go_back()
    expect(tab.dialog).to_have_count(0)
    expect(tab.examples).to_have_count(1)


def test_why_this_one_has_shares_blocks_and_the_weights_that_marks_moved(tab):
    tab.open("like=scenes/red/0.jpg&like=scenes/red/1.jpg&unlike=scenes/red/2.jpg&open=scenes/red/3.jpg")
    why = tab.dialog.get_by_role("region", name="Why this one")
    expect(why).to_contain_text("Colour histogram")
    figures = [
        float(text.removeprefix("Score ").replace("\N{MINUS SIGN}", "-"))
        for text in why.locator(".figure").all_inner_texts()
    ]
    assert figures[0] == pytest.approx(sum(figures[1:]), abs=0.005)
    tab.button("Show what matched in Colour blocks").click()
    expect(tab.dialog.locator(".blocks .for").first).to_be_visible()
    weights = tab.dialog.get_by_role("list", name="Feature groups")
    expect(weights.locator(".rose").first).to_be_visible()
    expect(weights.locator(".fell").first).to_be_visible()


def test_matched_objects_are_outlined_where_they_lie(tab):
    tab.open("in=marks&algorithm=objects&like=marks/wanted.png&open=marks/wanted.png")
    outlines = tab.dialog.locator(".stage .outline")
    expect(outlines).to_have_count(2)
    expect(tab.dialog.locator(".original.shown")).to_be_visible()
    frame = tab.dialog.locator(".stage .frame").bounding_box()
    boxes = [outline.bounding_box() for outline in outlines.all()]
    middles = sorted((box["y"] + box["height"] / 2 - frame["y"]) / frame["height"] for box in boxes)
    assert middles == pytest.approx([70 / 256, 185 / 256], abs=0.02)
    expect(tab.dialog.locator(".cutout .outline")).to_have_count(2)


def test_a_tiff_is_shown_larger_than_its_thumbnail(tab):
    shown = tab.open("open=scenes/odd/scan.tif").dialog.locator(".original.shown")
    expect(shown).to_have_js_property("naturalWidth", 1200)


def test_an_edited_annotation_is_found_and_can_be_taken_back(tab):
    tab.open("open=scenes/blue/5.jpg").button("Edit").click()
    tab.page.keyboard.type(f"Lighthouse - {MARKUP}")
    tab.dialog.get_by_label("Keywords").fill("harbour\nstorm")
    tab.dialog.get_by_label("Name of another field").fill("Creator")
    tab.button("Add").click()
    tab.dialog.get_by_label("Creator").fill("Turner")
    tab.button("Save").click()
    expect(tab.dialog.get_by_role("definition")).to_have_text(
        [f"Lighthouse - {MARKUP}", "harbourstorm", "Turner"]
    )
    expect(tab.button("Edit")).to_be_focused()
    tab.button("storm").click()
    assert tab.shown() == ["blue/5.jpg"]
    tab.tiles.get_by_role("link").click()
    tab.button("Edit").click()
    tab.button("Take back all edits").click()
    expect(tab.dialog).to_contain_text("This picture has none")


def test_hostile_names_and_annotations_stay_text_and_every_name_can_be_an_example(tab):
    paths = tab.open("folder=odd").shown()
    assert f"odd/{HOSTILE_NAME}" in paths
    for image in tab.tiles.locator("img").all():
        expect(image).not_to_have_js_property("naturalWidth", 0)
    for marked in range(len(paths)):
        tab.page.locator(".tile:not(.more) a").first.focus()
        tab.page.keyboard.press("+")
        expect(tab.examples).to_have_count(marked + 1)
        tab.settle()
    tab.page.reload()
    expect(tab.page.locator(".tile.more")).to_have_count(len(paths))
    tab.tile(f"odd/{HOSTILE_NAME}").get_by_role("link").click()
    expect(tab.dialog.get_by_role("heading", level=2)).to_have_text(HOSTILE_NAME)
    expect(tab.dialog.get_by_role("definition")).to_have_text([MARKUP, "=cmd|calc", "<i>hostile</i>"])
    expect(tab.dialog.get_by_role("term").last).to_have_text("<b>field")


@pytest.mark.parametrize(
    "link",
    ["in=nowhere", "like=scenes/gone.jpg", "like=scenes/red/0.jpg@1,x&options={%22to", "algorithm=<b>"],
)
def test_a_damaged_link_says_why_and_leads_back(tab, link):
    alert = tab.open(link).page.get_by_role("alert")
    expect(alert).to_contain_text("The search failed")
    tab.button("Start over", alert).click()
    assert len(tab.shown()) > 40
    tab.expect_refusal("status of 40")


def test_the_basket_persists_and_exports(tab, gallery):
    tab.open("text=meadow hostile")
    for path in ("green/1.jpg", f"odd/{HOSTILE_NAME}"):
        tab.press_on(path, "Keep in the basket")
    tab.page.reload()
    tab.go_to("Basket")
    assert tab.shown() == ["green/1.jpg", f"odd/{HOSTILE_NAME}"]
    files = {}
    for kind in ("CSV", "ZIP"):
        with tab.page.expect_download() as download:
            tab.button(f"Export {kind}").click()
        files[kind] = download.value.path()
    with files["CSV"].open(encoding="utf-8-sig", newline="") as table:
        assert [row["title"] for row in csv.DictReader(table)] == ["Meadow at dawn", MARKUP]
    with zipfile.ZipFile(files["ZIP"]) as archive:
        assert (gallery / "scenes/green/1.jpg").read_bytes() in map(archive.read, archive.namelist())
    tab.button("Empty").click()
    expect(tab.page.get_by_role("heading", name="The basket is empty")).to_be_visible()
    tab.button("Undo").click()
    assert len(tab.shown()) == 2


def test_a_basket_that_outlives_a_collection_still_exports_the_rest(tab):
    basket = '["removed/1.jpg", "scenes/red/0.jpg"]'
    tab.page.add_init_script(f"localStorage.setItem('pitviper.basket', '{basket}')")
    assert tab.open("view=basket").shown() == ["red/0.jpg"]
    expect(tab.page.get_by_text("Left out: 1 picture")).to_be_visible()
    with tab.page.expect_download() as download:
        tab.button("Export CSV").click()
    assert "red/0.jpg" in download.value.path().read_text(encoding="utf-8-sig")


def test_duplicates_are_grouped_and_the_spares_go_in_the_basket(tab):
    tab.open().go_to("Duplicates")
    groups = tab.page.get_by_role("list", name="Groups of copies")
    expect(groups).to_contain_text("yellow/3 again.jpg", timeout=120_000)
    tab.page.get_by_label("What counts as a copy").select_option("identical")
    expect(groups.locator("bdi")).to_have_text(["yellow/3.jpg", "yellow/3 again.jpg"])
    tab.button("All but the first").click()
    tab.go_to("Basket")
    assert tab.shown() == ["yellow/3 again.jpg"]


def test_every_view_fits_a_phone_and_every_control_has_a_name(new_tab, site):
    tab, search = new_tab(site, **PHONE), "like=scenes/red/0.jpg&like=scenes/red/1.jpg"
    views = {
        search: ".tile",
        f"{search}&versus=viper": ".comparison .tile",
        f"{search}&plot=score": ".point",
        f"{search}&open=scenes/red/2.jpg": ".weights",
        "view=browse": ".closest",
        "view=duplicates": ".copies",
        "view=manage": "[aria-label=Workers]",
    }
    for link, sign in views.items():
        expect(tab.open(link).page.locator(sign).first).to_be_attached()
        assert tab.page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"], link
        assert tab.page.evaluate(UNNAMED) == [], link


def test_the_theme_follows_the_system_until_one_is_chosen(new_tab, site):
    tab = new_tab(site, color_scheme="dark").open()
    root = tab.page.locator("html")
    expect(root).to_have_css("background-color", "rgb(18, 21, 20)")
    tab.button("Settings").click()
    tab.button("Light").click()
    tab.page.keyboard.press("Escape")
    expect(tab.button("Settings")).to_be_focused()
    tab.page.reload()
    expect(root).to_have_css("background-color", "rgb(255, 255, 255)")
