"""How much a request may hold."""

from pitviper.gateway.admission.memory import Reserve
from pitviper.mrml.reader import MessageReader

MAX_REQUEST_BYTES = 64 << 20
MAX_MARKUP = 200_000


class RequestReader(MessageReader):
    def __init__(self, reserve: Reserve) -> None:
        super().__init__("the request", MAX_REQUEST_BYTES, MAX_MARKUP, reserve)
