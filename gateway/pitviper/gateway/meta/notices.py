"""What a meta search tells beside its results. Only admins hear an engine's address or its own errors."""

import logging

from pitviper.errors import Late, Overloaded, PitviperError, Unreachable
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.mrml.client import Refused
from pitviper.mrml.exchange import BadReply

_CAUSES = {
    Late: "it did not answer in time",
    Overloaded: "it is busy",
    Unreachable: "it cannot be reached",
    Refused: "it refused the query",
    BadReply: "its reply cannot be used",
}
_log = logging.getLogger(__name__)


class Notices:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self.told: list[str] = []

    def add(self, notice: str) -> None:
        if notice not in self.told:
            self.told.append(notice)

    def add_failure(self, effect: str, error: PitviperError) -> None:
        _log.warning("%s: %s", effect, error)
        rough = _CAUSES.get(type(error), "the server's log has the cause")
        self.add(f"{effect}: {error if self._viewer.is_admin else rough}")
