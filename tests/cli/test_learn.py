import json

import pytest
from click.testing import CliRunner

from pitviper.cli.main import pitviper
from pitviper.errors import NotFound
from pitviper.index.store import Store
from tests.support.gateway import database_in
from tests.support.learning import School


def test_an_operator_updates_shows_searches_erases_and_resets(library, tmp_path):
    def command(*arguments):
        where = ["--store", library / "store", "--database", tmp_path / ".gateway.sqlite"]
        return (
            CliRunner().invoke(pitviper, list(map(str, [*arguments, *where])), catch_exceptions=False).stdout
        )

    def search(*arguments):
        like = ["--like", library / "scenes/red/0.jpg", "--top", 3, "--json"]
        return json.loads(command("search", "scenes", *like, *arguments))

    with database_in(tmp_path) as database:
        school = School(Store(library / "store"), database)
        school.mark("ann", "red/0 blue/0 blue/1", "red/1 red/2")
        school.mark("bob", "red/0 green/0 green/1", "red/1")
    assert command("learn", "update") == "Learnt from 2 searches. The version is 1.\n"
    assert command("learn", "update") == "Learnt from 0 searches. The version is 1.\n"
    shown = json.loads(command("learn", "show", "--json"))["learnt"]
    counts = [(each["scope"], each["name"], each["searches"], each["companions"]) for each in shown]
    assert counts == [("all", "", 2, 0), ("user", "ann", 1, 3), ("user", "bob", 1, 3)]
    assert command("learn", "show", "--user", "anne").startswith("Nothing that has been learnt matches")
    assert "learning" not in search()
    found = search("--learning", "user", "--as-user", "Ann")
    assert found["learning"] == {"scope": "user", "version": 1}
    assert {result["path"] for result in found["results"]} == {"red/0.jpg", "blue/0.jpg", "blue/1.jpg"}
    assert command("learn", "erase", "ann") == "Removed 1 entry from the log, and unlearnt 1 search.\n"
    assert "waits for a second person" in command("learn", "show")
    assert search("--learning", "user", "--as-user", "ann")["results"] == search()["results"]
    with pytest.raises(NotFound, match="no history"):
        command("learn", "erase", "ann")
    command("learn", "reset")
    assert command("learn", "update").startswith("Learnt from 0 searches")
    assert command("learn", "show").startswith("Nothing has been learnt")
    command("learn", "reset", "--relearn")
    assert command("learn", "update").startswith("Learnt from 1 search.")
