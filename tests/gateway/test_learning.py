import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select, update

from pitviper.errors import Expired, InvalidRequest, Unavailable
from pitviper.gateway.accounts.access import Access
from pitviper.gateway.accounts.registry import Registry
from pitviper.gateway.accounts.viewer import ACCOUNT
from pitviper.gateway.database.schema import ledgers
from pitviper.gateway.learning.consensus import agreed_in, votes_of
from pitviper.gateway.learning.forgetting import erase, reset, retire
from pitviper.gateway.learning.learner import Learner
from pitviper.gateway.learning.ledgers import Key, read_headings
from pitviper.gateway.log.history import read_log
from pitviper.index.store import Store
from pitviper.indexing.indexer import IndexOptions, index_folder
from pitviper.proto.tallies import AGAINST, FOR, summed, table_of
from tests.support.accounts import PASSWORD, signed
from tests.support.corpus import local_coordinator
from tests.support.gateway import gateway
from tests.support.learning import School
from tests.support.mrml import configure, errors, results, step, url
from tests.support.processes import wait_for

REDS = "red/1 red/2 red/3"
BLUES = "red/0 blue/0 blue/1 blue/2"
GREENS = "red/0 green/0 green/1 green/2"


@pytest.fixture
def school(library, database):
    return School(Store(library / "store"), database)


def marked(liked, unliked=""):
    sides = (liked, 1), (unliked, -1)
    return step(*((url(f"{path}.jpg"), grade) for paths, grade in sides for path in paths.split()))


def learn_through(client, school, entries):
    wait_for(lambda: len(list(read_log(school.database))) >= entries)
    school.learn()
    client.shelf.refresh()


def learnt_in(reply):
    return tuple(reply.find("query-result").get(name) for name in ("pv-learning", "pv-learning-version"))


@pytest.mark.parametrize("algorithm", ["viper", "adefault"])
def test_two_users_with_opposed_tastes_each_get_their_own(school, algorithm):
    before = school.answer("ann", "off", algorithm=algorithm)
    school.mark("ann", BLUES, "green/0 green/1")
    school.mark("bob", GREENS, "blue/0 blue/1")
    school.learn()
    for name, own, other in (("ann", "blue/5", "green/5"), ("bob", "green/5", "blue/5")):
        ranking = school.ranking(name, "user", algorithm=algorithm)
        assert ranking.index(own) < ranking.index(other)
    assert school.answer("ann", "off", algorithm=algorithm) == before
    assert school.answer("ann", "default", algorithm=algorithm) == before


def test_the_weights_of_features_and_groups_reach_an_example_that_nobody_marked(school):
    for liked in ("red/1 red/2 red/3", "red/2 red/4 red/5", "red/3 red/4 red/1"):
        school.mark("ann", liked, "blue/0 green/0 yellow/0 blue/1", session=liked)
    school.learn()
    before, after = (
        school.answer("ann", scope, algorithm="viper", explain=True) for scope in ("off", "user")
    )
    assert after.results[0][1:3] == (b"red/0.jpg", pytest.approx(1))
    assert after.results[1].score > before.results[1].score
    weights = {share.group: share.weight for share in after.results[0].explanation}
    assert weights["colour-histogram"] > 0.25 > weights["texture-blocks"]
    only_blocks = [school.answer("ann", s, groups="colour-blocks").results[1].score for s in ("off", "user")]
    assert only_blocks[1] > 1.1 * only_blocks[0]


def test_words_that_positives_share_gain_on_those_that_negatives_share(archive, database):
    school = School(archive, database, "museum")
    school.mark("ann", "red/1 green/1 green/3 blue/1", "red/0 red/2 green/0 blue/0")
    school.learn()
    ranking = {scope: school.ranking("ann", scope, "red/3", groups="text") for scope in ("off", "user")}
    assert ranking["off"].index("red/0") < ranking["off"].index("yellow/1")
    assert ranking["user"].index("red/0") > ranking["user"].index("yellow/1")


def test_a_search_counts_once_with_its_last_marks_however_the_steps_are_batched(school, database):
    school.mark("ann", BLUES, REDS)
    school.mark("ann", "yellow/0 yellow/1", "green/0")
    school.learn()
    expected = school.ledgers()
    for learns_between in (False, True):
        reset(database, relearns=False)
        for liked, unliked in [
            ("red/0", ""),
            ("red/0 blue/0 red/1", "red/2"),
            ("yellow/0 yellow/1", "green/0"),
            ("red/0 blue/0 blue/1", "red/1 red/2"),
            (BLUES, REDS),
            (BLUES, REDS),
            ("yellow/0 yellow/1", ""),
            ("yellow/0 yellow/1", "green/0"),
        ]:
            school.mark("ann", liked, unliked, session="one")
            if learns_between:
                school.learn()
        school.mark("ann", BLUES, REDS, session="another")
        school.learn()
        assert school.ledgers() == expected


def test_a_later_negative_takes_a_companion_back(school):
    school.mark("ann", "red/0 blue/0", session="first")
    school.learn()
    assert "blue/0" in school.ranking("ann", "user")[:7]
    school.mark("ann", "red/0", "blue/0", session="second")
    school.learn()
    assert "blue/0" not in school.ranking("ann", "user")[:6]


def test_what_two_agree_on_reaches_everyone_and_a_flooder_changes_no_direction(school):
    plain = school.answer("eve", "off").results
    school.mark("ann", BLUES, REDS)
    school.learn()
    assert school.answer("eve", "all").results == plain
    school.mark("bob", BLUES, REDS)
    school.learn()
    taught = school.answer("eve", "user")
    assert taught.learnt == ("all", 2)
    assert set(school.ranking("eve", "all")[:4]) == set(BLUES.split())
    for number in range(6):
        school.mark("mallory", f"{GREENS} yellow/{number}", "blue/0 blue/1 blue/2", session=str(number))
    school.learn()
    assert set(school.ranking("eve", "all")[:4]) == set(BLUES.split())


@settings(max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 500), st.integers(0, 500)).filter(any), min_size=1, max_size=6))
def test_one_person_can_only_second_what_the_others_say(counts):
    one = np.zeros(1)
    votes = [votes_of({"t": table_of(one, 0, one + liked, one + unliked)}) for liked, unliked in counts]
    (line,) = agreed_in(summed(votes)).get("t", np.zeros((1, 4)))
    lean = (line[FOR] - line[AGAINST]) / 4096
    others = [liked - unliked for liked, unliked in counts[1:]]
    assert sum(min(each, 0) for each in others) <= lean <= sum(max(each, 0) for each in others)


def test_erasing_a_user_leaves_exactly_what_the_others_taught(school, database):
    school.mark("ann", BLUES, REDS)
    school.mark("bob", BLUES, "red/1")
    school.learn()
    expected, answer = school.ledgers(), school.answer("eve", "all")
    school.mark("Mallory", BLUES, "yellow/0")
    school.mark("mallory", GREENS, REDS, proof="a password")
    school.learn()
    page = school.answer("eve", "all", top=3)
    school.mark("mallory", GREENS)
    assert erase(database, "MALLORY") == (3, 2)
    assert school.ledgers() == expected
    assert len(database.read(select(ledgers.c.id))) == len(expected)
    assert {entry.user_name for entry in read_log(database)} == {"ann", "bob"}
    with pytest.raises(Expired):
        school.answer("eve", "all", cursor=page.cursor)
    # This gateway has not noticed yet, and its coordinator has restarted.
    school.coordinator = local_coordinator(school.coordinator._generations._store)
    assert school.answer("eve", "all").results == answer.results


def test_a_removed_users_marks_pass_to_nobody_even_if_the_log_is_read_afresh(school, database):
    school.mark("ann", BLUES, REDS)
    school.learn()
    expected = school.ledgers()
    school.mark("bob", BLUES, REDS)
    school.learn()
    school.mark("bob", GREENS)
    retire(database, "Bob")
    school.learn()
    assert school.ledgers() == expected
    reset(database, relearns=True)
    school.learn()
    assert school.ledgers() == expected
    assert [entry.user_name for entry in read_log(database)].count("bob") == 2


def test_those_who_gave_no_name_are_erased_only_by_the_name_anonymous(school, database):
    school.mark("", BLUES)
    school.mark("anonymous", GREENS)
    school.learn()
    with pytest.raises(InvalidRequest, match="name is empty"):
        erase(database, "")
    assert (erase(database, "anonymous"), school.ledgers()) == ((2, 2), {})


def test_a_cursor_keeps_its_version_and_its_user(school, library, database, same_database):
    school.mark("ann", BLUES, REDS)
    school.learn()
    whole, first = school.answer("ann", "user"), school.answer("ann", "user", top=4)
    school.mark("ann", "red/0 green/0 green/1 green/2 green/3", "blue/0 blue/1", session="later")
    school.learn()
    assert school.answer("ann", "user").learnt == ("user", 2)
    elsewhere = School(Store(library / "store"), same_database, workers=2)
    rest = elsewhere.answer("ann", "user", cursor=first.cursor)
    assert (first.results + rest.results, rest.learnt) == (whole.results, ("user", 1))
    for name, scope in (("bob", "user"), ("ann", "off"), ("ann", "all")):
        with pytest.raises(InvalidRequest, match="not from this search"):
            elsewhere.answer(name, scope, cursor=first.cursor)
    with database.writing() as connection:
        connection.execute(update(ledgers).where(ledgers.c.replaced > 0).values(replaced=1))
    elsewhere.learn()
    with pytest.raises(Expired, match="search again"):
        elsewhere.answer("ann", "user", cursor=first.cursor)


def test_a_lesson_crosses_the_wire_once_and_none_does_while_learning_is_off(school):
    school.mark("ann", BLUES, REDS)
    school.learn()
    search, sent = school.coordinator.search, []
    school.coordinator.search = lambda request: sent.append(request.ByteSize()) or search(request)
    for scope in ("user", "user", "user", "off"):
        school.answer("ann", scope)
    assert [size > 200 for size in sent] == [False, True, False, False, False]
    assert sent[-1] < sent[-2]


def test_gateways_that_learn_at_once_count_each_search_once(school, library, database, same_database):
    for number in range(20):
        school.mark(f"user {number}", f"red/0 blue/{number % 6}", "green/0")
    other = School(Store(library / "store"), same_database, workers=2)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(School.learn, [school, other]))
    together = school.ledgers()
    assert together[Key("scenes", "all")][:2] == (20, 20)
    assert school.learner.searches + other.learner.searches == 20
    reset(database, relearns=True)
    school.learn()
    assert school.ledgers() == together


def test_marks_wait_while_no_coordinator_answers_and_a_removed_collection_holds_up_none(school, database):
    def unavailable(_):
        raise Unavailable("no coordinator is up")

    school.mark("ann", BLUES)
    school.collection = "removed"
    school.mark("ann", BLUES)
    with pytest.raises(Unavailable):
        Learner(database, unavailable).step()
    school.learn()
    assert {(h.key.collection, h.searches) for h in read_headings(database)} == {("scenes", 1)}


def test_a_moved_file_keeps_its_marks_even_when_the_log_is_learnt_again(library, database, tmp_path, decoded):
    folder, store = tmp_path / "scenes", Store(tmp_path / "store")
    shutil.copytree(library / "Other & more", folder)
    options = IndexOptions(features=["viper"], grace=0)
    index_folder(store, folder, options)
    school = School(store, database)
    school.mark("ann", "red/0 blue/0 blue/1", "red/1")
    school.learn()
    expected, scores = school.ledgers(), [result.score for result in school.answer("ann", "user").results]
    for old, new in (("red", "crimson"), ("blue", "navy")):
        (folder / old).rename(folder / new)
        index_folder(store, folder, options)
    school = School(store, database)
    assert [result.score for result in school.answer("ann", "user", "crimson/0").results] == scores
    reset(database, relearns=True)
    school.learn()
    assert school.ledgers() == expected
    (folder / "navy/0.jpg").unlink()
    index_folder(store, folder, options)
    answer = School(store, database).answer("ann", "user", "crimson/0")
    assert (len(answer.results), answer.notices) == (7, [])


def test_a_domain_shares_its_marks_and_a_user_takes_theirs_along(school, library, database):
    registry = Registry(database)
    for name, domain in (("ann", "maps"), ("bob", "maps"), ("cat", "maps"), ("dan", "logos")):
        registry.add(name, PASSWORD, domain=domain, collections=["scenes"])
    school.mark("ann", BLUES, REDS, proof=ACCOUNT)
    school.mark("bob", BLUES, REDS, proof=ACCOUNT)
    school.learn()
    with gateway(Store(library / "store"), database, default="scenes", learning="user") as client:
        sessions = {name: client.open_session(signed(name)) for name in ("ann", "cat", "dan")}
        scopes = {name: learnt_in(client.send(marked("red/0"), id_))[0] for name, id_ in sessions.items()}
        assert scopes == {"ann": "user", "cat": "domain", "dan": "all"}
        registry.change("bob", domain="logos")
        learn_through(client, school, 2)
        assert learnt_in(client.send(marked("red/0"), sessions["cat"]))[0] == "all"
    people = {h.key.name: h.people for h in read_headings(database) if h.key.scope == "domain"}
    assert people == {"maps": 1, "logos": 1}


def test_a_session_turns_it_on_and_nobody_teaches_under_anothers_name(school, library, database):
    with gateway(Store(library / "store"), database, default="scenes") as client:
        ann, impostor = client.open_session(signed("Ann")), client.open_session('user-name="ann"')
        client.send(marked(BLUES, REDS), ann)
        client.send(marked(GREENS, "blue/0 blue/1 blue/2"), impostor)
        learn_through(client, school, 2)
        ann = client.open_session(signed("Ann"))
        assert learnt_in(client.send(marked("red/0"), ann)) == (None, None)
        reply = client.send(configure('pv-learning="User"') + marked("red/0"), ann)
        assert learnt_in(reply) == ("user", "1")
        assert {path.decode()[:-4] for path, _ in results(reply)[:4]} == set(BLUES.split())
        assert learnt_in(client.send(step(url("red/0.jpg"), attributes='pv-learning="off"'), ann))[0] is None
        assert "the scopes are" in errors(client.send(step(attributes='pv-learning="mine"')))[0]


def test_strangers_teach_nothing_whatever_names_they_give(school, library, database):
    access = Access(database, is_exposed=True, is_public=True)
    with gateway(Store(library / "store"), database, default="scenes", access=access) as client:
        for name in ("ann", "bob", "cat"):
            client.send(marked(GREENS, REDS), session := client.open_session(signed(name)))
        learn_through(client, school, 3)
        reply = client.send(step(url("red/0.jpg"), attributes='pv-learning="user"'), session)
    assert learnt_in(reply) == ("user", "0")
    assert "nothing has been learnt" in reply.find(".//pv-notice").get("message")
    assert not read_headings(database)


def test_marks_made_over_http_are_learnt_from(school, library, database):
    def search(liked, **options):
        examples = [{"image": f"scenes/{path}.jpg"} for path in liked.split()]
        return client.http.post("/api/v1/search", json={"examples": examples, "options": options}).json()

    with gateway(Store(library / "store"), database, default="scenes", http=True) as client:
        assert "learning" not in search(BLUES)
        learn_through(client, school, 1)
        answer = search("red/0", learning="user", top=4)
    assert answer["learning"] == {"scope": "user", "version": 1}
    assert {result["path"][:-4] for result in answer["results"]} == set(BLUES.split())
