"""What a quick user does to a slow page. Each test holds up the slow part, so none depends on timing."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import SEARCH
from tests.support.pictures import encoded, scene

RED = "like=scenes/red/0.jpg"


def test_a_late_reply_never_replaces_a_newer_one_and_back_asks_again(tab):
    tab.open().settle()
    # The reply is read in full before it is held, so that cancelling the request cannot stop it.
    tab.page.evaluate("""() => {
        const real = fetch;
        window.fetch = async (url, options) => {
            if (!url.endsWith("/search")) return real(url, options);
            window.fetch = real;
            const answer = await (await real(url, { ...options, signal: null })).json();
            await new Promise((resolve) => (window.release = resolve));
            return { ok: true, json: async () => answer };
        };
    }""")
    tab.type_words("meadow")
    tab.page.wait_for_function("() => Boolean(window.release)")
    tab.type_words("dawn")
    assert tab.shown() == ["green/1.jpg"]
    tab.page.go_back()
    expect(tab.tiles).to_have_count(2)
    tab.page.go_forward()
    expect(tab.tiles).to_have_count(1)
    tab.page.evaluate("async () => { release(); await new Promise(requestAnimationFrame); }")
    assert tab.shown() == ["green/1.jpg"]
    tab.page.go_back()
    expect(tab.page.get_by_role("searchbox")).to_have_value("meadow")
    assert sorted(tab.shown()) == ["green/1.jpg", "green/2.jpg"]


@pytest.mark.parametrize("link", [RED, f"{RED}&versus=adefault"], ids=["on", "off"])
def test_a_search_that_is_on_its_way_outlasts_a_switch_of_comparing(tab, link):
    with tab.holding(SEARCH):
        tab.open(link).button("Compare").click()
    assert tab.shown()[0] == "red/0.jpg"


def test_a_key_marks_the_picture_in_focus_while_a_new_search_is_on_its_way(tab):
    found = tab.open(RED).shown()
    with tab.holding(SEARCH):
        tab.tiles.nth(2).get_by_role("link").press("s")
        for _ in range(3):
            tab.page.evaluate("new Promise(requestAnimationFrame)")
        tab.page.keyboard.press("ArrowRight")
        tab.page.keyboard.press("-")
        expect(tab.button(f"Less like {found[3]}: press for more")).to_be_visible()


def test_a_key_counts_from_the_moment_that_a_display_is_shown(tab):
    tab.page.add_init_script("""
        const observer = new MutationObserver(() => {
            if (!document.querySelector(".closest")) return;
            observer.disconnect();
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "3", bubbles: true }));
        });
        observer.observe(document, { childList: true, subtree: true });""")
    expect(tab.open("view=browse").page.get_by_text("Round 2.")).to_be_visible()


def test_closing_the_large_view_twice_at_once_goes_back_one_step(tab):
    tab.open(RED).settle()
    tab.tiles.first.get_by_role("link").click()
    steps = tab.button("Close").evaluate("""(button) => {
        const back = history.back.bind(history);
        let steps = 0;
        history.back = () => back(steps++);
        button.click();
        button.click();
        return steps;
    }""")
    assert steps == 1
    expect(tab.dialog).to_have_count(0)
    tab.tiles.first.get_by_role("link").click()
    tab.button("Close").click()
    expect(tab.dialog).to_have_count(0)


def test_the_algorithms_come_once_the_server_answers_again(tab):
    tab.page.route("**/api/v1/algorithms?*", lambda route: route.abort(), times=1)
    expect(tab.open().page.get_by_role("option", name="Viper")).to_be_attached()
    tab.expect_refusal("ERR_FAILED")


def test_a_half_typed_option_outlasts_a_change_in_another_tab(tab):
    tab.open(RED).button("Options").click()
    field = tab.page.get_by_label("Percentage of features")
    field.press("5")
    tab.page.evaluate("dispatchEvent(new StorageEvent('storage'))")
    field.press("0")
    expect(field).to_have_value("50")


def test_while_an_edit_is_saved_it_is_neither_changed_nor_sent_again(tab):
    tab.open("open=scenes/blue/6.jpg").button("Edit").click()
    tab.page.keyboard.type("Quay")
    sent = []
    tab.page.on("request", lambda request: request.method == "PATCH" and sent.append(request))
    with tab.holding("**/api/v1/annotations?*"):
        tab.button("Save").dblclick()
        expect(tab.dialog.get_by_label("Title")).not_to_be_editable()
    expect(tab.dialog.get_by_role("definition")).to_have_text(["Quay"])
    assert len(sent) == 1


def test_the_reasons_for_a_picture_outlast_their_example_until_new_ones_come(tab):
    tab.open("algorithm=objects&text=meadow&like=scenes/green/1.jpg&open=scenes/green/1.jpg")
    why = tab.dialog.get_by_role("region", name="Why this one")
    expect(why.get_by_alt_text("green/1.jpg")).to_be_visible()
    with tab.holding(SEARCH):
        tab.button("More like this", tab.dialog).click()
        expect(why).to_have_attribute("aria-busy", "true")
    expect(why).not_to_contain_text("Objects")
    expect(why).to_contain_text("Words")


def test_a_folder_that_is_still_being_listed_is_uploaded_after_the_view_is_left(tab):
    tab.open("view=manage").page.get_by_label("To the collection").select_option("A new collection…")
    tab.page.get_by_label("Its name").fill("Unhurried")
    tab.page.evaluate("""() => {
        DataTransferItem.prototype.webkitGetAsEntry = function () {
            const dropped = this.getAsFile();
            const file = (give) => (window.list = () => give(dropped));
            return { isFile: true, fullPath: `/${dropped.name}`, file };
        };
    }""")
    tab.send_file("drop", "late.png", encoded(scene("late")), ".target")
    tab.go_to("Basket")
    tab.page.evaluate("list()")
    tab.go_to("Manage")
    expect(tab.page.get_by_text("1 picture added")).to_be_visible()
