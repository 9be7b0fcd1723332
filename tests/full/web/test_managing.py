"""Signing in, what admins do, and other servers' collections."""

import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect

from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.engines import database_url
from pitviper.index.address import StoreAddress
from tests.support.accounts import PASSWORD, add_users
from tests.support.gallery import folders_of
from tests.support.pictures import encoded, save, scene
from tests.support.processes import Server


@pytest.fixture(scope="module")
def guarded(gallery, site, tmp_path_factory):
    """It has accounts, and also lists `site`'s marks as `far:marks`. ann may search `scenes`."""
    store = shutil.copytree(gallery / "store", tmp_path_factory.mktemp("guarded") / "store")
    with closing(Database(database_url(StoreAddress(str(store)), None))) as database:
        add_users(database).grant("ann", ["scenes"])
    engine = (
        f"far=127.0.0.1:{site.mrml_port}?pictures={site.origin}&collections=marks&send=indexed&seconds=30"
    )
    with Server(store, "--name", "scenes", "--workers", 1, "--engine", engine) as server:
        yield server


def sign_in(tab, name, password=PASSWORD):
    tab.page.get_by_label("User name").fill(name)
    tab.page.get_by_label("Password").fill(password)
    tab.page.keyboard.press("Enter")


def test_a_reader_signs_in_to_follow_a_link_and_can_change_nothing(new_tab, guarded):
    tab = new_tab(guarded).open("like=scenes/red/0.jpg")
    sign_in(tab, "ann", "wrong horse")
    expect(tab.page.get_by_role("alert")).to_contain_text("password")
    tab.expect_refusal("status of 401")
    sign_in(tab, "ann")
    assert folders_of(tab.shown()[:5]) == {"red"}
    expect(tab.examples.get_by_role("img")).to_have_js_property("naturalWidth", 256)
    expect(tab.page.get_by_role("link", name="Manage")).to_have_count(0)
    tab.tiles.first.get_by_role("link").click()
    expect(tab.dialog).to_contain_text("This picture has none")
    expect(tab.button("Edit")).to_have_count(0)
    tab.open("view=manage")
    expect(tab.page.get_by_role("heading", name="This is for admins")).to_be_visible()
    tab.button("Account and settings").click()
    tab.button("Sign out").click()
    expect(tab.page.get_by_role("heading", name="Sign in to search")).to_be_visible()


def test_another_servers_results_stand_beside_ones_own_and_can_be_marked(new_tab, guarded):
    tab = new_tab(guarded).open("in=marks&in=far:marks&like=marks/wanted.png")
    sign_in(tab, "root")
    tab.button("Options").click()
    tab.page.get_by_label("Engines side by side").check()
    far = tab.page.get_by_role("list", name="Results from far:marks")
    expect(far.locator(".tile")).to_have_count(21)
    assert tab.shown(far)[0].endswith("wanted.png")
    marked = tab.shown(far)[3]
    far.get_by_role("link").nth(3).click()
    expect(tab.dialog).to_contain_text("This engine does not explain its scores")
    tab.button("More like this", tab.dialog).click()
    tab.button("Close").click()
    expect(tab.examples.get_by_alt_text(marked)).to_be_visible()
    assert marked in tab.shown(far)[:2]
    tab.button("Plot").click()
    expect(tab.page.get_by_text("The best 21 results of this server.")).to_be_visible()


def test_an_admin_uploads_files_and_folders_and_removes_one(tab, tmp_path):
    save(scene("chosen"), tmp_path / "trip/day 1/chosen.jpg")
    (tmp_path / "trip/<b>notes.jpg").write_bytes(b"only words")
    (tmp_path / "trip/.DS_Store").write_bytes(b"hidden")
    card = tab.open("view=manage").page.get_by_role("region", name="Add pictures")
    card.get_by_label("To the collection").select_option("A new collection…")
    card.get_by_label("Its name").fill("Trips & more")
    with tab.page.expect_file_chooser() as chooser:
        tab.button("Choose a folder").click()
    chooser.value.set_files(tmp_path / "trip")
    expect(card.get_by_role("status")).to_have_text("1 picture added, 1 failed")
    expect(card.get_by_role("cell")).to_contain_text(["trip/<b>notes.jpg", "not a picture"])
    tab.expect_refusal("status of 400")
    card.get_by_label("In the folder").fill("/2024/")
    tab.send_file("drop", "dropped.png", encoded(scene("dropped")), ".target")
    expect(card.get_by_role("status")).to_have_text("1 picture added")
    tab.button("Show the collection").click()
    assert sorted(tab.shown()) == ["2024/dropped.png", "trip/day 1/chosen.jpg"]
    tab.tile("2024/dropped.png").get_by_role("link").click()
    tab.button("Remove this upload").click()
    tab.button("Remove it for good").click()
    expect(tab.tiles).to_have_count(1)


def test_an_admin_sees_failed_files_and_the_clusters_health(tab):
    page = tab.open("view=manage").page
    page.get_by_text("1 file failed").click()
    indexing = page.get_by_role("region", name="Indexing")
    expect(indexing.get_by_role("cell")).to_contain_text(["<b>broken.jpg", "not a picture"])
    cluster = page.get_by_role("region", name="Cluster")
    expect(cluster).to_contain_text("2 of 2 workers up")
    expect(cluster.get_by_role("row", name="marks")).to_contain_text("Ready")


def test_an_empty_store_says_how_to_add_pictures(new_tab, tmp_path):
    with Server(tmp_path / "store", "--workers", 1) as server:
        tab = new_tab(server).open()
        expect(tab.page.get_by_role("heading", name="No pictures yet")).to_be_visible()
        tab.button("Add pictures").click()
        expect(tab.page.get_by_label("Its name")).to_be_visible()
        tab.page.close()
