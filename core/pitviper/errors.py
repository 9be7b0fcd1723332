"""Every error that Pitviper raises on purpose. Each message is one line that names the cause."""


class PitviperError(Exception):
    """A failure that a user or an operator can act on."""


class InvalidRequest(PitviperError):
    """The input is malformed, out of range or past a limit."""


class UnreadablePicture(InvalidRequest):
    """A file or an upload cannot be decoded as a picture."""


class Expired(InvalidRequest):
    """The generation that was asked for is no longer on record."""


class Conflict(InvalidRequest):
    """It would overwrite or remove something that must stay."""


class NotFound(PitviperError):
    """A folder, collection, image or session does not exist."""


class UnknownCollection(NotFound):
    """The store has no such collection. The message may list those that it has."""


class FolderUnavailable(NotFound):
    """A collection's folder, or most of what it held, is gone, as when a drive has dropped out."""


class StoreError(PitviperError):
    """The store is damaged, too new, or cannot be read or written."""


class CommitConflict(StoreError):
    """Another writer created this manifest number first. Nothing visible has changed."""


class Outdated(PitviperError):
    """Another writer changed what this change was worked out from. Nothing visible has changed."""


class Unavailable(PitviperError):
    """A port, process or service that is needed cannot be had."""


class Unreachable(Unavailable):
    """A call to another role was lost, or never got there."""

    def __init__(self, message: str, *, was_sent: bool = False) -> None:
        super().__init__(message)
        self.was_sent = was_sent


class Late(Unreachable):
    """A call to another role ran out of time."""


class Overloaded(Unavailable):
    """There is no room for this request now. It was refused rather than queued."""


class Denied(PitviperError):
    """The credentials are missing or wrong, or do not allow this."""


class Throttled(Denied):
    """There have been too many wrong passwords, so this one was not tried."""
