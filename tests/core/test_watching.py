import threading
from types import SimpleNamespace

from pitviper.indexing import watching


def test_only_rounds_with_nothing_to_do_space_out_the_rescans(tmp_path, monkeypatch):
    now, pauses = [0], []

    class Unnoticed(threading.Event):
        def wait(self, seconds):
            pauses.append(seconds)
            return False

    monkeypatch.setattr(watching, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(watching, "threading", SimpleNamespace(Event=Unnoticed, Thread=threading.Thread))
    monkeypatch.setattr(watching, "_listen", lambda *_: None)
    rounds = watching.occasions(tmp_path, tmp_path / "store", None, 30)
    next(rounds)
    pauses.clear()
    for seconds in (1000, 2, 500):
        now[0] += seconds
        next(rounds)
    assert pauses == [30, 100, 100]
