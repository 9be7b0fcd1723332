"""Schemathesis, on every route that /openapi.json describes, as an admin of a store of the test's own."""

import pytest
import requests
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from pitviper.index.store import Store
from pitviper.indexing.indexer import index_folder
from pitviper.indexing.options import IndexOptions
from tests.support.accounts import add_users
from tests.support.gateway import database_in
from tests.support.pictures import draw_folder, encoded, scene
from tests.support.processes import Server

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
EXAMPLES = 25
IDS = ["scenes/red/0.jpg", "scenes/blue/1.jpg"]
REAL = {
    "collection": "scenes",
    "collections": ["scenes"],
    **dict.fromkeys(("id", "image"), IDS[0]),
    **dict.fromkeys(("images", "only", "shown"), IDS),
    "picked": IDS[:1],
    **dict.fromkeys(("upload", "url", "cursor")),
    **dict.fromkeys(("groups", "folders", "keywords", "objects")),
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("fuzzed")
    draw_folder(root / "scenes", per_theme=2, odd_names=True)
    index_folder(Store(root / "store"), root / "scenes", IndexOptions())
    with database_in(root / "store") as database:
        token = add_users(database).add_token("root")
    with Server(root / "store") as server, requests.Session() as session:
        session.trust_env, session.headers["Authorization"] = False, f"Bearer {token}"
        description = session.get(f"{server.origin}/openapi.json").json()
        # Or it would make up tokens, and get no further than their refusal.
        del description["security"]
        yield server, session, schemathesis.openapi.from_dict(description)


def with_real_names(value):
    """A name that was made up is refused at once, and the rest of its request would never be tried."""
    if isinstance(value, list):
        return list(map(with_real_names, value))
    if not isinstance(value, dict):
        return value
    named = {"image": IDS[0]} if {"upload", "url"} & value.keys() else {}
    kept = {name: REAL.get(name) or with_real_names(v) for name, v in value.items() if REAL.get(name, True)}
    return kept | named


def test_no_request_brings_a_server_error_or_an_answer_that_is_not_as_described(served):
    server, session, schema = served
    operations, answered = [result.ok() for result in schema.get_all_operations()], set()

    def fuzz(operation):
        modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @settings(max_examples=EXAMPLES)
        @given(st.one_of(modes), st.booleans())
        def attempt(case, is_real):
            if is_real:
                case.query, case.body = with_real_names(case.query or {}), with_real_names(case.body)
                if case.media_type == "application/octet-stream":
                    case.body, case.query["name"] = encoded(scene(0)), "uploaded.png"
            response = case.call(base_url=server.origin, session=session)
            case.validate_response(response, checks=CHECKS)
            if response.status_code == 200:
                answered.add(operation.label)

        attempt()

    for operation in operations:
        fuzz(operation)
    assert "Traceback" not in server.output
    assert {"POST /api/v1/search", "POST /api/v1/uploads", "PATCH /api/v1/annotations"} <= answered
