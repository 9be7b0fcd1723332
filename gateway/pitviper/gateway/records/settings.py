"""What a session remembers. It keeps no marks: clients send them all again at each step."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Self

from pydantic import BaseModel, ValidationError

from pitviper.errors import InvalidRequest, StoreError
from pitviper.gateway.options import SearchOptions

MAX_ALGORITHMS = 32
MAX_SETTINGS_BYTES = 32 << 10


class Configured(BaseModel, frozen=True):
    options: SearchOptions
    collections: tuple[str, ...] = ()
    is_browsing: bool = False


class Settings(BaseModel, frozen=True):
    collections: tuple[str, ...] = ()
    """The last that were configured, for an algorithm that names none."""
    algorithms: Mapping[str, Configured] = {}
    """By the ids that the client gave them."""
    transaction: str = ""
    """The one that has begun and not ended."""

    def configured(self, algorithms: Sequence[tuple[str, Configured]]) -> Self:
        """Past the limit, the algorithm that was first configured gives way."""
        kept = dict([*self.algorithms.items(), *algorithms])
        named = [self.collections, *(a.collections for _, a in algorithms if a.collections)]
        newest = dict(list(kept.items())[-MAX_ALGORITHMS:])
        return self.model_copy(update={"algorithms": newest, "collections": named[-1]})


def encode_settings(settings: Settings) -> str:
    text = settings.model_dump_json()
    if len(text.encode()) > MAX_SETTINGS_BYTES:
        raise InvalidRequest(f"the session's settings are past the limit of {MAX_SETTINGS_BYTES >> 10} KiB")
    return text


@lru_cache(512)
def decode_settings(text: str) -> Settings:
    try:
        return Settings.model_validate_json(text)
    except ValidationError:
        raise StoreError("this release cannot read the session's settings: open a new session") from None
