from functools import partial

import pytest
from lxml import etree

from pitviper.gateway.log.history import read_log
from pitviper.index.store import Store
from tests.support.gateway import gateway
from tests.support.mrml import configure, errors, results, step, url
from tests.support.processes import Server, is_gone, wait_for


def browse(*marks, size=3, attributes="", children=""):
    return step(*marks, size=size, attributes=f'algorithm-id="browse" {attributes}', children=children)


class Person:
    def __init__(self, client, collection="museum", session=None):
        self.client, self._collection, self.session = client, collection, session or client.open_session()

    def send(self, like=(), unlike=(), attributes="", **more):
        marks = [
            (url(path, self._collection), grade) for grade, own in ((1, like), (-1, unlike)) for path in own
        ]
        attributes += f' collection-id="{self._collection}"'
        self.reply = self.client.send(browse(*marks, attributes=attributes, **more), self.session)
        return [path for path, _ in results(self.reply)]

    @property
    def progress(self):
        return [int(self.reply.find("query-result").get(name)) for name in ("pv-steps", "pv-unseen")]

    @property
    def notices(self):
        return [notice.get("message") for notice in self.reply.iter("pv-notice")]


def test_each_step_carries_the_picks_until_all_was_shown_and_one_without_marks_starts_afresh(museum):
    person = Person(museum)
    seen = shown = person.send()
    while shown := person.send(shown[:1]):
        seen = seen + shown
        assert person.progress == [(len(seen) - 1) // 3, 16 - len(seen) + len(shown)]
    assert len(seen) == len(set(seen)) == 16
    assert person.notices == ["every image has been shown"]
    assert (len(person.send()), person.progress) == (3, [0, 16])


def test_picks_lead_to_the_theme_in_mind(museum):
    person = Person(museum)
    shown = person.send(attributes='pv-seed="1"', size=4)
    theme = shown[0].split(b"/")[0]
    assert person.send([path for path in shown if path.startswith(theme)], size=2)[0].startswith(theme)


def test_undo_a_repeated_step_and_resent_marks_all_keep_one_history(museum):
    person = Person(museum)
    first = person.send()
    second = person.send(first[:1])
    assert person.send(first[:1]) == second
    third = person.send(first[:1] + second[:1])
    assert (person.progress, person.notices) == ([2, 10], [])
    assert person.send(attributes='pv-browse="undo"') == second
    assert person.send(second[:1]) == third
    person.send(first[1:2])
    assert person.progress == [1, 13]
    assert person.send(attributes='pv-browse="undo"') == person.send(attributes='pv-browse="undo"') == first
    assert person.notices == ["there is no step to undo"]


def test_negative_marks_alone_say_that_none_is_close(museum):
    person = Person(museum)
    first = person.send(attributes='pv-seed="7"')
    second = person.send(unlike=first[:1])
    assert person.send(attributes='pv-seed="7"') == first
    assert person.send(attributes='pv-browse="none"') == second
    assert not set(first) & set(second)


def test_any_gateway_goes_on_with_a_history_of_any_names_and_logs_no_picks(library, database, same_database):
    store = Store(library / "store")
    with gateway(store, database) as one, gateway(store, same_database) as other:
        people = [Person(one, "scenes")]
        people.append(Person(other, "scenes", people[0].session))
        seen = shown = people[0].send(size=9)
        while shown := people[len(seen) // 9 % 2].send(shown, size=9):
            seen = seen + shown
    assert sorted(seen) == sorted(
        bytes(f.relative_to(library / "scenes")) for f in library.glob("scenes/**/*.*")
    )
    assert {(entry.details["algorithm-type"], len(entry.marks)) for entry in read_log(database)} == {
        ("browse", 0)
    }


def test_filters_and_the_size_of_a_display_apply(museum):
    person = Person(museum)
    shown = person.send(attributes='pv-keywords="vase"', children='<pv-folder path="red"/>', size=500)
    assert (sorted(shown), person.notices) == (
        [b"red/1.jpg", b"red/3.jpg"],
        ["a display has at most 50 images"],
    )


def test_the_advertised_algorithm_can_be_sent_back_with_its_sheets_values(museum):
    session = museum.open_session()
    offered = museum.send('<get-algorithms collection-id="museum"/>').find(
        "*/algorithm[@algorithm-id='browse']"
    )
    sent = {own.get("send-name"): own.get("send-value") for own in offered.iterfind(".//*[@send-name]")}
    assert sent == {"result-size": "9", "pv-annotations": "yes"}
    echoed = etree.Element(
        "algorithm", {**offered.attrib, **sent, "algorithm-id": "mine", "result-size": "4"}
    )
    requests = '<query-step algorithm-id="mine"/><get-property-sheet algorithm-id="mine"/>'
    reply = museum.send(
        f"<configure-session>{etree.tostring(echoed).decode()}</configure-session>{requests}", session
    )
    assert len(results(reply)) == len(reply.findall(".//query-result-element[pv-annotation]")) == 4
    assert len(reply.findall("property-sheet//*[@send-name]")) == 2


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (browse(url("none.jpg", "museum"), "data:image/png;base64,"), "no marked image has been shown"),
        (browse(attributes='pv-browse="undo" collection-id="plain"'), "not browsing that collection"),
        (browse(attributes='pv-browse="back"'), "pv-browse must be none or undo"),
        (browse(attributes='pv-seed="x"'), "pv-seed must be a whole number"),
        (browse(attributes='pv-text="vase"'), "takes no pv-text"),
        (browse(size=1), "from 2 to 50 images"),
        (
            browse(children='<pv-collection collection-id="museum"/><pv-collection collection-id="plain"/>'),
            "one collection",
        ),
        (configure(children='<algorithm algorithm-type="browse"/>'), "cannot be part of another"),
        (configure(children="<algorithm/>", template="browse"), "takes no nested algorithms"),
    ],
)
def test_a_bad_step_names_its_cause_and_loses_no_history(museum, request_, cause):
    person = Person(museum)
    second = person.send(person.send()[:1])
    (error,) = errors(museum.send(request_, person.session))
    assert cause in error
    person.send(second[:1])
    assert person.progress == [2, 10]


def test_browsing_needs_a_session(museum):
    assert "send open-session first" in errors(museum.send(browse()))[0]


def test_browsing_goes_on_unchanged_as_each_worker_is_killed(library):
    def displays(victims):
        person = Person(server, "scenes")
        shown = person.send(attributes='pv-seed="3"', size=2)
        for victim in [None] * 7 + victims:
            if victim:
                victim.kill()
                wait_for(partial(is_gone, victim))
                # On a busy machine, a restart may take longer than a step waits for a worker.
                wait_for(lambda: not errors(server.send(step(url("red/0.jpg")))))
            shown = person.send(shown[:1], size=2)
            yield results(person.reply)

    with Server(library / "store", "--shard-by", "features") as server:
        workers = [child for child in server.children() if "worker" in child.cmdline()]
        assert list(displays([None, None])) == list(displays(workers))
