"""Each way to configure a search over MRML gives what the search service gives for those options."""

import pytest
from lxml import etree

from pitviper.gateway.definitions import WEIGHTINGS
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query
from tests.support.mrml import configure, errors, results, step, url

MARKS = [("red/0.jpg", 1), ("blue/1.jpg", 0.5), ("green/2.jpg", -0.3)]
BOTH = '<pv-collection collection-id="museum"/><pv-collection collection-id="plain"/>'
RED = url("red/0.jpg", "museum")


def configured(museum, setup, **options):
    marks = [(url(path, "museum"), relevance) for path, relevance in MARKS]
    return museum.send("<open-session/>" + setup + step(*marks, size=20, **options))


def expected(museum, **options):
    query = Query(["museum"], [Example(Indexed("museum", path.encode()), r) for path, r in MARKS])
    answer = museum.backend.service.search(query, SearchOptions(**options))
    return [(result.path, round(result.score, 6)) for result in answer.results]


@pytest.mark.parametrize(
    ("attributes", "children", "options"),
    [
        ('cui-weighting-function="Coordination"', "", {"weighting": "coordination"}),
        ('cui-weighting-function="standard-tf"', "", {"weighting": "standard-tf"}),
        ('cui-pr-percentage-of-features="30"', "", {"percentage": 30}),
        ('cui-percentage-features="30" cui-pr-percentage-of-features=""', "", {"percentage": 30}),
        (
            'cui-block-color-blocks="T" cui-block-texture-blocks="1"',
            "",
            {"algorithm": "viper", "groups": "colour-blocks=0"},
        ),
        (
            'pv-features="viper" pv-weight-colour-blocks="3" pv-weight-text="1"',
            "",
            {"groups": "viper,colour-blocks=3"},
        ),
        ('result-cutoff="0.3"', "", {"cutoff": 0.3}),
        (
            'cui-base-type="multiple" cui-weighting-function="BinaryTerm" cui-block-color-blocks="yes"',
            '<algorithm cui-weight="3"/><algorithm algorithm-type="theirs" cui-base-type="multiple" '
            'cui-block-color-blocks="no"><algorithm cui-weighting-function="Probability"/></algorithm>',
            {
                "parts": [
                    {
                        "weight": 3,
                        "algorithm": "viper",
                        "weighting": "binary-term",
                        "groups": "colour-blocks=0",
                    },
                    {"weighting": "probability"},
                ]
            },
        ),
        (
            'cui-block-color-histogram="yes"',
            "".join(f'<algorithm algorithm-type="sub{number}"/>' for number in (1, 2, 3)),
            {"algorithm": "viper", "parts": [{"groups": "colour-blocks"}, {"groups": "texture-histogram"}]},
        ),
        ("", '<algorithm/><algorithm collection-id="plain"/>', {"parts": [{}, {"collections": ["plain"]}]}),
        ("", BOTH, {"collections": ["museum", "plain"]}),
    ],
    ids=range(11),
)
def test_attributes_become_options(museum, attributes, children, options):
    found = results(configured(museum, configure(attributes, children)))
    assert found == expected(museum, **options) != expected(museum)


@pytest.mark.parametrize(
    ("attributes", "children", "cause"),
    [
        ('cui-weighting-function="Best"', "", "cui-weighting-function cannot be 'Best'"),
        ('cui-percentage-features="101"', "", "cui-percentage-features cannot be '101'"),
        ('cui-pr-time-cutoff-point="soon"', "", "cui-pr-time-cutoff-point cannot be 'soon'"),
        ('pv-weight-text="-1"', "", "pv-weight-text cannot be '-1'"),
        ('pv-features="text" collection-id="plain"', "", "has no group 'text'"),
        ('pv-features="text" pv-block-text="yes"', "", "is turned off"),
        ('cui-base-type="perl"', "", "cui-base-type cannot be 'perl'"),
        ("", '<algorithm cui-weight="nan"/>', "cui-weight cannot be 'nan'"),
        ("", '<algorithm algorithm-type="absent"/>', "unknown algorithm 'absent'"),
        ("", "<algorithm/>" * 17, "limit of 16 leaves"),
        ("", "<algorithm>" * 8 + "</algorithm>" * 8, "limit of 8 levels"),
    ],
    ids=range(11),
)
def test_a_bad_configuration_is_named_and_leaves_the_last_one(museum, attributes, children, cause):
    reply = configured(museum, configure('pv-features="colour-blocks"') + configure(attributes, children))
    assert cause in errors(reply)[0]
    reply.remove(reply.find("error"))
    assert results(reply) == expected(museum, groups="colour-blocks")


def test_each_configured_algorithm_keeps_its_own_collection(museum):
    setup = "".join(
        configure(f'algorithm-id="{name}" collection-id="{name}"') for name in ("plain", "museum")
    )
    session = museum.send(f"<open-session/>{setup}").get("session-id")
    steps = [step(size=99, attributes=f'algorithm-id="{name}"') for name in ("plain", "museum", "a-cidf")]
    assert [len(results(museum.send(each, session))) for each in steps] == [4, 16, 16]


def test_all_that_a_sheet_offers_is_accepted(museum):
    sheet = museum.send('<get-property-sheet algorithm-id="adefault"/>').find("property-sheet")
    offered = [
        f'{entry.get("send-name")}="{entry.get(value)}"'
        for entry in sheet.iterfind(".//*[@send-type='attribute']")
        for value in ("send-value", "from", "to")
        if value in entry.attrib
    ]
    assert sum("cui-weighting-function" in each for each in offered) == len(WEIGHTINGS)
    assert 'cui-weighting-function="ClassicalIDF"' in offered
    assert all(results(configured(museum, configure(each))) for each in offered)
    ids = sheet.xpath("//@property-sheet-id")
    assert len(set(ids)) == len(ids)


def test_a_collection_advertises_only_its_own_groups_and_paradigms(museum):
    for name, has_text in (("museum", True), ("plain", False)):
        for request in ("get-algorithms", "get-property-sheet"):
            assert (
                b'text"' in etree.tostring(museum.send(f'<{request} collection-id="{name}"/>'))
            ) == has_text

    def names(request):
        return [each.get("collection-id") for each in museum.send(request)[0]]

    listed = "<get-collections><query-paradigm-list>{}</query-paradigm-list></get-collections>"
    assert names(listed.format("<query-paradigm/>")) == ["museum", "plain"]
    assert names(listed.format('<query-paradigm type="sql"/><query-paradigm type="pv-text"/>')) == ["museum"]
    assert names('<get-collections query-paradigm-id="sql"/>') == []
    assert set(names('<get-algorithms collection-id="plain" query-paradigm-id="inverted-file"/>')) == {
        "plain"
    }
    assert names('<get-algorithms collection-id="plain" query-paradigm-id="pv-text"/>') == []


def test_words_and_filters(museum):
    def paths(*marks, **options):
        return {path for path, _ in results(museum.send(step(*marks, **options)))}

    assert paths(size=2, attributes='pv-text="blue vases"') == {b"blue/1.jpg", b"blue/3.jpg"}
    folder = '<pv-folder path="%67reen"/>'
    assert paths(RED, attributes='pv-keywords="bowl"', children=folder) == {b"green/0.jpg", b"green/2.jpg"}
    assert paths(RED, children=f'<pv-only image-location="{url("blue/2.jpg", "museum")}"/>') == {
        b"blue/2.jpg"
    }


def test_pages_follow_one_another(museum):
    found, cursor = [], ""
    while cursor is not None:
        reply = museum.send(step(RED, size=7, attributes=f'pv-cursor="{cursor}"'))
        found, cursor = found + results(reply), reply[0].get("pv-cursor")
    assert found == results(museum.send(step(RED, size=16)))


def test_an_explanation_adds_up_and_names_blocks_and_words(museum):
    hit = museum.send(step(RED, attributes='pv-explain="yes"')).findall(".//query-result-element")[1]
    total = sum(float(group.get("share")) for group in hit.iterfind("pv-group"))
    assert total == pytest.approx(float(hit.get("calculated-similarity")), abs=1e-5)
    assert 0 < float(hit.find("pv-group[@name='colour-blocks']/pv-block").get("width")) <= 1
    assert "red" in hit.xpath("pv-group[@name='text']/pv-word/@word")


def test_annotations_stay_text(museum):
    reply = museum.send(step(size=1, attributes='pv-text="zebra" pv-annotations="yes"'))
    hit = reply.find(".//query-result-element")
    assert hit.get("thumbnail-location") == 'a"><error message="&'
    assert hit.find("pv-annotation[@name='title']").get("value").split() == [
        "<error",
        'message="x"/>',
        "&amp;",
        "zebra",
    ]
    assert reply.find(".//error") is None


def test_a_notice_is_not_an_error(museum):
    reply = museum.send(step(RED, url("gone.jpg", "museum")))
    assert "gone.jpg" in reply.find("query-result/pv-notice").get("message")
    assert results(reply) == results(museum.send(step(RED)))
