import io
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from pitviper.errors import UnreadablePicture
from pitviper.features.groups import Box
from pitviper.gateway.pictures.decoders import IsolatedDecoders, extract_here
from tests.support.pictures import encoded, scene
from tests.support.processes import wait_for

PICTURE = encoded(scene(1))


def test_a_decoder_that_crashes_fails_only_its_own_picture():
    others = set(psutil.Process().children())
    with closing(IsolatedDecoders()) as decoders, ThreadPoolExecutor(1) as threads:

        def extract():
            return decoders.extract(io.BytesIO(PICTURE), ["viper"])

        def children():
            return [c for c in set(psutil.Process().children()) - others if "spawn_main" in str(c.cmdline())]

        # It is still loading its libraries when the signal comes.
        doomed = threads.submit(extract)
        for child in wait_for(children):
            child.send_signal(signal.SIGKILL)
        with pytest.raises(UnreadablePicture, match="the decoder crashed"):
            doomed.result()
        assert extract() == extract_here(io.BytesIO(PICTURE), ["viper"])
        with pytest.raises(UnreadablePicture, match="known format"):
            decoders.extract(io.BytesIO(b"not a picture"), ["viper"])


def test_a_picture_that_comes_again_is_not_decoded_again_unless_it_changed(tmp_path):
    file = tmp_path / "a.png"
    file.write_bytes(PICTURE)
    with closing(IsolatedDecoders()) as decoders:
        sent, stored = (decoders.extract(source, ["viper"]) for source in (io.BytesIO(PICTURE), bytes(file)))
        assert decoders.extract(io.BytesIO(PICTURE), ["viper"]) is sent
        assert decoders.extract(bytes(file), ["viper"]) is stored
        assert decoders.extract(io.BytesIO(PICTURE), ["viper"], Box(0, 0, 0.5, 0.5)).rows != sent.rows
        file.write_bytes(encoded(scene(2)))
        assert decoders.extract(bytes(file), ["viper"]).rows != stored.rows
