"""Tickets, which let a client with no credentials fetch one protected image.

A ticket names the credential that it was given under, and is worth no more than that is when it is shown.
Its key is in the database, so every gateway takes it.
"""

import hmac
import time
from collections.abc import Callable
from hashlib import blake2b

from pitviper.gateway.queries import Indexed

PERIOD_SECONDS = 4 * 3600
"""A ticket stays the same for a period, so that browsers can cache it, and lasts through the next."""
TICKET = "[0-9a-f]{16}-[0-9]{1,12}-[0-9a-f]{24}"


class Signatures:
    def __init__(self, secret: bytes, clock: Callable[[], float] = time.time) -> None:
        self._secret, self.clock = secret, clock

    def signer(self, credential: str, collection: str) -> Callable[[bytes], str]:
        """A function from an image's path to its ticket."""
        return self._signer(
            credential, (int(self.clock()) // PERIOD_SECONDS + 2) * PERIOD_SECONDS, collection
        )

    def credential_of(self, ticket: str, image: Indexed) -> str | None:
        """Of a ticket in the form of TICKET. None if it has expired, or is not this image's."""
        credential, expires, _ = ticket.split("-")
        expected = self._signer(credential, int(expires), image.collection)(image.path)
        return credential if hmac.compare_digest(ticket, expected) and self.clock() < int(expires) else None

    def seal(self, text: str) -> str:
        """What only a gateway could have written beside this text."""
        return blake2b(text.encode(), digest_size=16, key=self._secret, person=b"cookies").hexdigest()

    def _signer(self, credential: str, expires: int, collection: str) -> Callable[[bytes], str]:
        terms = f"{credential}-{expires}-"
        # Quoted, so that no part of a path can pass for the end of a collection's name.
        begun = blake2b(
            f"{terms}{collection!a}".encode(), digest_size=12, key=self._secret, person=b"pictures"
        )

        def ticket_for(path: bytes) -> str:
            signature = begun.copy()
            signature.update(path)
            return terms + signature.hexdigest()

        return ticket_for
