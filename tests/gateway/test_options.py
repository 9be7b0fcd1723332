import pytest

from pitviper.errors import InvalidRequest
from pitviper.gateway.definitions import DEFINITIONS
from pitviper.gateway.options import MAX_DEPTH, MAX_LEAVES, SearchOptions


def options(**changes):
    return SearchOptions().changed(changes, {"percentage": "--percentage"})


def nested(levels):
    return [{"parts": nested(levels - 1)}] if levels > 1 else []


def test_a_part_inherits_what_it_does_not_set_also_after_being_stored():
    parts = [
        {"weight": 3, "groups": "text=2"},
        {"weighting": "classical-idf", "groups": "text", "parts": [{"percentage": 5}]},
    ]
    stated = options(
        weighting="paper", percentage=50, groups="viper=3", collections=["a"], parts=parts, top=7
    )
    stored = SearchOptions.model_validate_json(stated.model_dump_json())
    assert stored == stated
    assert [(m.weight, m.weighting, m.percentage, m.groups, m.collections) for m in stored.leaves()] == [
        (0.75, "paper", 50, {"viper": 3, "text": 2}, ("a",)),
        (0.25, "classical-idf", 5, {"*": 0, "text": 1}, ("a",)),
    ]


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("", {}),
        (" Text , viper=2,", {"*": 0, "text": 1, "viper": 2}),
        ("text=0.5,texture-blocks = 0", {"text": 0.5, "texture-blocks": 0}),
    ],
)
def test_a_list_of_groups_selects_by_bare_names_and_weighs_by_numbers(text, groups):
    assert options(groups=text).groups == groups


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"percentage": "0"}, "--percentage cannot be '0': input should be greater than or equal to 1"),
        ({"weighting": "bm25"}, "the weightings are classical-idf, paper"),
        ({"groups": "text=-1"}, "groups cannot be '-1'"),
        ({"groups": "text=nan"}, "groups cannot be 'nan'"),
        ({"cutoff": "inf"}, "finite"),
        ({"time_limit": -1}, "time_limit cannot be -1"),
        ({"parts": [{"weight": 0}]}, "every part has a weight of 0"),
        ({"parts": [{}] * (MAX_LEAVES + 1)}, "limit of 16 leaves"),
        ({"parts": nested(MAX_DEPTH + 1)}, "limit of 8 levels"),
    ],
)
def test_a_bad_value_is_refused_in_the_callers_spelling(changes, message):
    with pytest.raises(InvalidRequest, match=message):
        options(**changes)


def test_the_schema_carries_every_definition():
    schema = SearchOptions.model_json_schema()["properties"]
    assert {name: field["title"] for name, field in schema.items()} == {
        n: d.title for n, d in DEFINITIONS.items()
    }
    assert (schema["percentage"]["maximum"], schema["weighting"]["enum"][0]) == (100, "classical-idf")
