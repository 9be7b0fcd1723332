"""A gRPC server that does nothing, in a process of its own: the floor under any call to a worker."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import grpc

from pitviper.proto.links import open_channel
from pitviper.proto.ports import LOOPBACK
from pitviper.proto.security import Security


@contextmanager
def bare_round_trip() -> Iterator[Callable[[], object]]:
    with (
        subprocess.Popen(
            [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as server,
        open_channel(f"{LOOPBACK}:{int(server.stdout.readline())}", Security()) as channel,
    ):
        yield partial(channel.unary_unary("/bare/echo"), b"", timeout=10)


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(2))
    port = server.add_insecure_port(f"{LOOPBACK}:0")
    handler = grpc.unary_unary_rpc_method_handler(lambda request, _: request)
    server.add_registered_method_handlers("bare", {"echo": handler})
    server.start()
    print(port, flush=True)
    sys.stdin.read()
    server.stop(None).wait()
