import json
import random
from urllib.parse import quote

import pytest
import pytrec_eval
from click.testing import CliRunner
from lxml import html

from pitviper.cli.commands.bench import bench
from pitviper.errors import PitviperError
from pitviper.gateway.accounts.registry import Registry
from pitviper.index.store import Store
from tests.support.accounts import PASSWORD
from tests.support.gateway import database_in, gateway
from tests.support.mock_mrml import mock_mrml, result_list
from tests.support.pictures import ODD_NAMES
from tests.support.processes import run

NAMES = ["a/1 & 2.jpg", "a/3.jpg", "a/4.jpg", "b/5.jpg", "b/6.jpg", "b/7#?.jpg"]


def benched(*arguments):
    result = CliRunner().invoke(bench, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def means(system):
    return [each["means"]["average_precision"] for each in system["rounds"]]


def gift(names=NAMES, root="file:/home/gift/pictures/", sample=4, fails=lambda marks: False):
    """It ranks by name, but puts what is marked first or last. Like GIFT's, its count is not true."""
    urls, chance = [root + name for name in names], random.Random(0)

    def step(_, request):
        marks = {e.get("image-location"): int(e.get("user-relevance")) for e in request.iterfind("*/*")}
        if marks and fails(marks):
            return '<error message="no luck"/>'
        assert set(marks) <= set(urls)
        ranked = sorted(urls, key=lambda url: -marks.get(url, 0)) if marks else chance.sample(urls, sample)
        return result_list(*((url, "", 1) for url in ranked[: int(request.get("result-size"))]))

    return mock_mrml(query_step=step)


def test_a_server_like_gift_is_measured_through_standard_mrml_alone():
    with gift() as server:
        found = benched(f"{server.address}/photos", "--marked", 2, "--rounds", 1)
    (system,) = found["systems"]
    assert (system["images"], found["queries"]) == (6, 6)
    # For a query of b, the three of a come first. Feedback then sends two of those to the end.
    assert means(system) == pytest.approx([(1 + (1 / 4 + 2 / 5) / 2) / 2, (1 + (1 / 2 + 2 / 3) / 2) / 2])
    assert "said to have 3 images, but gave 6" in found["notices"][0]
    elements = [element for message in server.heard for element in message.iter()]
    assert not [name for e in elements for name in (e.tag, *e.attrib) if name.startswith("pv-")]
    assert {e.get("collection-id") for e in elements if e.tag == "algorithm"} == {"c-0-40"}
    assert server.heard[-1][0].tag == "delete-session"


def test_each_judge_gives_their_own_feedback_and_each_query_counts_once(tmp_path):
    (tmp_path / "ann.qrels").write_text("3 0 4 1\n5 0 1%20&%202 1\n")
    (tmp_path / "bob.qrels").write_text("3 0 4 1\n3 0 6 1\n")
    with gift() as server:
        judges = [f"--judgments={tmp_path / name}.qrels" for name in ("ann", "bob")]
        found = benched(
            server.address, *judges, "--marked", 4, "--rounds", 1, "--report", tmp_path / "report"
        )
    first, second = found["systems"][0]["rounds"]
    assert first["means"]["average_precision"] == pytest.approx((0.5 + 1) / 2)
    assert first["judges"]["bob"]["average_precision"] == pytest.approx(0.5)
    assert second["means"]["average_precision"] == 1
    assert found["overlap"] == 0.5
    assert "0.500 → 1.000" in (tmp_path / "report").read_text()


def test_a_failed_step_counts_as_an_empty_answer_but_a_server_that_keeps_failing_ends_the_run(tmp_path):
    with gift(fails=lambda marks: "file:/home/gift/pictures/a/3.jpg" in marks) as server:
        found = benched(server.address, "--rounds", 0, "--runs", tmp_path)
    assert found["systems"][0]["rounds"][0]["queries"]["a/3.jpg"]["average_precision"] == 0
    assert "failed 1 of its steps" in found["notices"][-1]
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with (
        gift(fails=lambda marks: "file:/home/gift/pictures/a/1 & 2.jpg" not in marks) as server,
        pytest.raises(PitviperError, match=r"failed on the query 'b/7.*no luck"),
    ):
        benched(server.address, "--rounds", 0, "--runs", tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_results_under_other_urls_than_the_samples_gave_are_not_passed_over_in_silence():
    def step(_, request):
        return result_list(*((f"file:/{name}{'?token' * len(request)}", "", 1) for name in NAMES))

    with mock_mrml(query_step=step) as server:
        assert "had not listed" in benched(server.address, "--rounds", 0)["notices"][-1]


def test_numbered_queries_send_their_examples_and_words(tmp_path):
    (tmp_path / "qrels").write_text("301 0 3.jpg 1\n301 0 5.jpg 1\n302 0 3.jpg 1\n")
    (tmp_path / "queries").write_text("query,example,text\n301,3.jpg,bus\n301,4.jpg,\n")
    with gift() as server:
        files = [f"--judgments={tmp_path}/qrels", f"--queries={tmp_path}/queries"]
        found = benched(server.address, *files, "--rounds", 0)
    step = server.heard[-2][0]
    assert (step.get("pv-text"), len(step[0])) == ("bus", 2)
    assert (found["queries"], means(found["systems"][0])) == (1, [0.5])
    assert "'302': it is judged, but --queries lacks it" in found["notices"][-1]


def test_an_attribute_that_changes_nothing_is_pointed_out():
    with gift() as server:
        found = benched(server.address, "--algorithm=adefault", "--algorithm=adefault?cui-wieght=2")
    assert "adefault cui-wieght=2 scored exactly as adefault did" in found["notices"][-1]


def test_two_algorithms_are_compared_and_the_trec_files_give_the_same_figures(server, tmp_path):
    address, runs = f"127.0.0.1:{server.mrml_port}", tmp_path / "runs"
    algorithms = ["--algorithm=viper?pv-features=texture-blocks", "--algorithm=viper"]
    found = benched(address, *algorithms, "--rounds", 1, "--marked", 5, "--runs", runs)
    texture, whole = found["systems"]
    assert found["queries"] == 24 + len(ODD_NAMES)
    assert means(texture)[0] < means(texture)[1] < means(whole)[1]
    assert whole["rounds"][0]["against_first"]["average_precision"]["p"] < 0.001
    qrels = pytrec_eval.parse_qrel((runs / "folders.qrels").read_text().splitlines())
    for turn, expected in enumerate(means(texture)):
        (file,) = runs.glob(f"*texture*round{turn}.run")
        again = pytrec_eval.RelevanceEvaluator(qrels, ["map"]).evaluate(
            pytrec_eval.parse_run(file.read_text().splitlines())
        )
        assert sum(each["map"] for each in again.values()) / len(again) == pytest.approx(expected)
    read_back = benched(address, algorithms[0], "--rounds", 0, "--judgments", runs / "folders.qrels")
    assert read_back["systems"][0]["rounds"][0]["queries"] == texture["rounds"][0]["queries"]


def test_a_protected_server_whose_urls_keep_changing_equals_an_open_one(server, library, tmp_path):
    with database_in(tmp_path) as database:
        Registry(database).add("ann", PASSWORD, collections=["scenes"])
        with gateway(Store(library / "store"), database) as protected:
            protected.backend.access.signatures.clock = lambda: random.uniform(1e9, 2e9)
            addresses = (
                f"127.0.0.1:{server.mrml_port}",
                f"ann:{quote(PASSWORD)}@127.0.0.1:{protected.mrml_port}",
            )
            found = benched(*addresses, "--every", 4, "--rounds", 1, "--marked", 3)
    one, other = found["systems"]
    assert (means(one), found["notices"]) == (means(other), [])
    assert "horse" not in json.dumps(found)


def test_the_report_needs_nothing_else_and_shows_a_name_as_text(tmp_path):
    names = [f"a/&lt;script src=x&gt;{n}.jpg" for n in range(2)] + ["b/1.jpg", "b/%FF%1B.jpg"]
    with mock_mrml(query_step=result_list(*((f"file:/{name}", "", 1) for name in names))) as server:
        result = run("bench", server.address, server.address, "--report", tmp_path / "report.html")
    assert "4 queries, judged by folders" in result.stdout
    page = html.parse(tmp_path / "report.html")
    assert "a/<script src=x>0.jpg" in page.xpath("//th/text()")
    assert not page.xpath("//script | //link | //@src | //@href")
    assert [len(plot.xpath("polyline")) for plot in page.xpath("//figure/svg")] == [2, 2, 2, 2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--collection=none"], "has no collection 'none'; it has scenes, Other & more"),
        (["--algorithm=none"], "unknown algorithm 'none'"),
        (["--algorithm=viper?exact"], "NAME=VALUE"),
        (["--judgments=none.csv"], "cannot read none.csv"),
        (["--report=none/report.html"], "a folder that exists"),
    ],
)
def test_a_mistake_is_named_before_any_search(server, arguments, cause):
    with pytest.raises(PitviperError, match=cause):
        benched(f"127.0.0.1:{server.mrml_port}", *arguments)
