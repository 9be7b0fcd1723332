import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.bench.cases import choose_cases
from pitviper.bench.judges import judge_by_folders, judges_in, read_sources
from pitviper.bench.listing import Listing
from pitviper.bench.names import Images
from pitviper.bench.topics import Topic, read_topics, topics_in
from pitviper.bench.trec import escaped, read_qrels, unescaped
from pitviper.errors import InvalidRequest
from pitviper.gateway.meta.paths import Paths, Urls


def listing(root, *names):
    return Listing({root + name: root + name for name in names})


IMAGES = Images([listing("file:/srv/photos/", "red/a.jpg", "red/café 1.jpg", "blue/b.jpg", "blue/c  d.jpg")])


def judged(tmp_path, text, notices=None, encoding="utf-8"):
    (path := tmp_path / "anna.txt").write_bytes(text.encode(encoding))
    sources = read_sources([path], encoding if encoding.startswith("cp") else None)
    return judges_in(sources, IMAGES, set(), [] if notices is None else notices)


def relevant(judge, query="red/a.jpg"):
    return {image for image, grade in judge.grades(Topic(query, (query,))).items() if grade}


@pytest.mark.parametrize(
    "text",
    [
        "query,image\nred/a.jpg,red/café 1.jpg\n",
        "Judgments\r\n\r\nQuery;Result;Relevant?\r\na.jpg;RED\\Café 1.JPG;Yes\r\na.jpg;b.jpg;no\r\n;;\r\n",
        "query-id\tcorpus-id\tscore\na\tcafé 1\t2.0\na\tb\t-1\na\tred/a\t1\n",
        "query\trelevance\timage\tnote\nred/a.jpg\t0\tb.jpg\t1\nred/a.jpg\t1\tcafé 1.jpg\t0\n",
        '{"query": "a.jpg", "image": "C:/photos/red/café 1.jpg", "relevant": true}',
        "File,Class\nred/a.jpg,Warm\nred/café 1.jpg,warm. \nblue/b.jpg,cold\nblue/c  d.jpg,\n",
        "folder,filename,label\nred,a.jpg,1\nred,café 1.jpg,1\nblue,b.jpg,2\n",
        "red/a.jpg 0 red/café%201.jpg 1\nred/a.jpg 0 blue/b.jpg 0\n",
        "# typed\nqid iter docno rel\nred/a.jpg  Q0  red/café 1.jpg  1 # sure\n\n",
        "a\t0\tcafé 1\t1\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_judgments_mean_the_same_however_they_were_saved(tmp_path, text, encoding):
    notices = []
    assert relevant(judged(tmp_path, text, notices, encoding)["anna"]) == {"red/café 1.jpg"}
    assert not notices


@pytest.mark.parametrize(
    "text",
    [
        "judge,query,image,grade\nAnn,blue/c  d.jpg,a,1\nBob,blue/c  d.jpg,a,0\nbob,blue/c  d.jpg,b,1",
        "query,image,judge Ann,judge Bob\nblue/c  d.jpg,a.jpg,1,0\nblue/c  d.jpg,b.jpg,,1\n",
    ],
)
def test_judges_in_one_table_are_kept_apart(tmp_path, text):
    found = {name: relevant(judge, "blue/c  d.jpg") for name, judge in judged(tmp_path, text).items()}
    assert found == {"ann": {"red/a.jpg"}, "bob": {"blue/b.jpg"}}


def test_a_judge_may_sort_copies_into_folders_of_their_own(tmp_path):
    for path in ("mine/a.jpg", "mine/b.jpg", "mine/._a.jpg", "other/café 1.jpg", "@eaDir/a.jpg", "loose.jpg"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).touch()
    notices = []
    (judge,) = judges_in(read_sources([tmp_path]), IMAGES, set(), notices).values()
    assert (relevant(judge), notices) == ({"blue/b.jpg"}, [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("query,image,grade\na,b.jpg,0.5\n", "line 2 has the grade '0.5'"),
        ("query,image,verdict\na,b.jpg,0\n", "'verdict' may hold grades"),
        ("query,image,grade,score\na,b.jpg,0,1\n", "'grade' and 'score' mean the same"),
        ("query,image\na,b.jpg\n,a.jpg\n", "line 3 has nothing under 'query'"),
        ("path,caption\na.jpg,A bus\n", "no column is headed 'query' or 'class'"),
        ("a.jpg,b.jpg,1\n", "query,image,relevance"),
        ("query,image\n", "holds no judgments"),
        ("a 0 b 1\na 0 b 0\n", "line 2 gives blue/b.jpg the grade 0"),
        ("a 0 b 1\na b 1\n", "line 2 is not QUERY 0 IMAGE GRADE"),
        ("a 0 shot 0 b 1\n", "line 1 can be read in two ways"),
        ("a Q0 b 1 9.5 run\n", "query,image,relevance"),
        ("a 0 other/b.jpg 1\n", "names none of the server's images"),
    ],
)
def test_judgments_that_could_be_misread_are_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InvalidRequest, match=r"anna\.txt") as refusal:
        judged(tmp_path, text)
    assert cause in str(refusal.value)


def test_images_and_queries_that_the_server_lacks_are_named(tmp_path):
    notices = []
    judges = judged(tmp_path, "a 0 b 1\na 0 gone.jpg 1\n301 0 b 1\nb 0 a 0\n", notices)
    assert [case.topic.id for case in choose_cases(None, judges, IMAGES, None, notices)] == ["red/a.jpg"]
    assert "'gone.jpg' on line 2" in notices[0]
    assert "'301': it names no image" in notices[1]
    assert "'blue/b.jpg': no other image" in notices[2]


def test_queries_come_from_a_list_or_from_a_table_with_several_examples_and_words(tmp_path):
    def topics(text):
        (path := tmp_path / "queries").write_text(text)
        return topics_in(path, read_topics(path), IMAGES)

    assert topics("# mine\na.jpg\n\n") == topics("image\na.jpg\n") == [Topic("red/a.jpg", ("red/a.jpg",))]
    assert topics("topic,example,text\n1,a.jpg,bus\n1,b.jpg,bus\n2,,sea\n3,file:/new/x.png,\n") == [
        Topic("1", ("red/a.jpg", "blue/b.jpg"), "bus"),
        Topic("2", (), "sea"),
        Topic("3", ("file:/new/x.png",)),
    ]
    with pytest.raises(InvalidRequest, match=r"'gone\.jpg' on line 2: no such image"):
        topics("a.jpg\ngone.jpg\n")
    with pytest.raises(InvalidRequest, match="belongs in --judgments"):
        topics("query,image,relevance\n1,a.jpg,0\n")


def test_servers_that_keep_the_same_images_under_other_addresses_share_their_names():
    ours = listing("http://one/images/photos/", "red/a.jpg", "red/b.jpg", "blue/c.jpg", "blue/d.jpg")
    theirs = listing("http://two/show?file=red/", "A.jpg", "b.jpg")
    theirs.adopt_names(ours)
    assert theirs.name_of("http://two/show?file=red/A.jpg") == "red/a.jpg"
    images = Images([ours, listing("file:/x/", "red/a.jpg", "red/b.jpg", "green/e.jpg")])
    cases = choose_cases(None, judge_by_folders(images), images, None, [])
    assert [case.topic.id for case in cases] == ["red/a.jpg", "red/b.jpg"]


def test_the_folders_of_a_collection_that_a_gateway_relays_are_its_classes():
    urls = [Urls(f"http://far/{name}", "") for name in ("red/a.jpg", "red/b.jpg", "blue/c.jpg")]
    first, second, _ = names = [Paths(b"secret").path_of("far:photos", each).decode() for each in urls]
    (judge,) = judge_by_folders(Images([listing("http://near/images/far%3Aphotos/", *names)])).values()
    assert relevant(judge, first) == {second}


@given(st.binary(min_size=1), st.text(" \t\n\x85\u202f\ufeff%#/`,;02a", min_size=1))
def test_any_name_survives_a_line_of_qrels(raw, text):
    names = text, raw.decode(errors="surrogateescape")
    ((_, *written, _),) = read_qrels(f"{escaped(names[0])} 0 {escaped(names[1])} 1".encode().decode())
    assert tuple(map(unescaped, written)) == names
