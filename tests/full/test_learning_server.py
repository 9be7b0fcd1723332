from tests.support.mrml import results, step, url
from tests.support.processes import Server, wait_for


def test_a_server_learns_by_itself_and_remembers_after_it_is_killed(library, tmp_path):
    def learnt(server):
        reply = server.send(step(url(liked[0]), size=3), server.open_session('user-name="ann"'))
        return reply.find("query-result").get("pv-learning-version") != "0" and results(reply)

    liked = [b"red/0.jpg", b"blue/0.jpg", b"blue/1.jpg"]
    options = ["--name", "scenes", "--database", tmp_path / "db", "--learning", "user", "--learn-every", 1]
    with Server(library / "store", *options) as server:
        server.send(step(*map(url, liked)), server.open_session('user-name="ann"'))
        answer = wait_for(lambda: learnt(server))
    assert {path for path, _ in answer} == set(liked)
    with Server(library / "store", *options) as server:
        assert learnt(server) == answer
