import pytest

from pitviper.client import Client
from pitviper.errors import InvalidRequest, UnknownCollection
from pitviper.index.store import Store
from tests.support.accounts import add_users
from tests.support.gateway import database_in, gateway


@pytest.fixture(scope="module")
def served(library, tmp_path_factory):
    """Its URL, and a token for the admin and for a reader of other collections."""
    with database_in(tmp_path_factory.mktemp("database")) as database:
        registry = add_users(database)
        with gateway(Store(library / "store"), database, http=True) as client:
            yield str(client.http.base_url), registry.add_token("root"), registry.add_token("bob")


def test_a_client_browses_through_every_name_and_undoes(served, library):
    with Client(*served[:2]) as client:
        first = display = client.browse("scenes")
        assert list(first.pick(first[0]).undo()) == list(first)
        assert list(first.pick(first[:2])) == list(first.pick(first[0], first[1]))
        with pytest.raises(InvalidRequest, match=r"give a result, .* not 0"):
            first.pick(0)
        assert first._repr_html_().count("data:image/jpeg") == 9
        seen = []
        while display:
            seen += display
            display = display.pick(*display[: len(seen) % 2])
        assert len(seen) == len(set(seen)) == first.unseen
        assert all((library / "scenes" / image.path).is_file() for image in seen)
        assert {image.path[:4] for image in client.browse("scenes", folders="red", size=3)} == {"red/"}
        with pytest.raises(InvalidRequest, match="is not of collection 'scenes'"):
            first.pick(client.browse("Other & more")[0])


@pytest.mark.parametrize("name", ["scenes", "absent"])
def test_a_forbidden_collection_is_browsed_as_a_missing_one_is(served, name):
    url, _, reader = served
    with (
        Client(url, reader) as client,
        pytest.raises(UnknownCollection, match=f"^unknown collection '{name}'$"),
    ):
        client.browse(name)
