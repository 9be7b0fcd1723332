import pytest

from pitviper.errors import Unavailable
from pitviper.proto.transport import bind_server


def test_two_servers_cannot_share_a_port():
    first, port = bind_server(0, threads=1)
    first.start()
    try:
        with pytest.raises(Unavailable, match=f"port {port}"):
            bind_server(port, threads=1)
    finally:
        first.stop(None).wait()
