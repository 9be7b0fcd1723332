"""From credentials to a viewer. A viewer's rights are those of the moment, however old its session is.

Accounts are read into memory, and one thread keeps them current, so a query reads none from the database.
"""

import hmac
import threading
import time
from contextlib import AbstractContextManager, suppress

from pitviper.background import in_background
from pitviper.errors import Denied, StoreError
from pitviper.gateway.accounts.credentials import PLACEHOLDERS, hash_token, token_id, user_name_of
from pitviper.gateway.accounts.directory import ADMIN, EDITOR, Credential, Directory, read_directory
from pitviper.gateway.accounts.passwords import Passwords
from pitviper.gateway.accounts.signatures import Signatures
from pitviper.gateway.accounts.viewer import OPERATOR, PUBLIC, Viewer
from pitviper.gateway.database.connection import Database
from pitviper.telemetry.metrics import REFUSALS

_FOLLOW_SECONDS = 0.5
_TRUSTED_SECONDS = 10


class Access:
    def __init__(self, database: Database, *, is_exposed: bool = False, is_public: bool = False) -> None:
        """`is_exposed` says that other machines can reach this gateway."""
        self._database, self._is_exposed, self._is_public = database, is_exposed, is_public
        self._passwords, self.signatures = Passwords(database), Signatures(database.secret)
        self._lock = threading.Lock()
        self._directory, self._checked = read_directory(database), time.monotonic()
        self.has_accounts = bool(self._directory.users)
        """If others can reach the gateway, it stays true when the last user is removed."""

    def anonymous(self) -> Viewer:
        if self.has_accounts or (self._is_exposed and not self._is_public):
            return Viewer(published=self._directory.published)
        return PUBLIC if self._is_public else OPERATOR

    def holder_of(self, credential: str) -> Viewer | None:
        """For an id that a session or a signature vouches for. None once it is revoked."""
        directory, found = self._find(credential)
        return _viewer(directory, found) if found else None

    def bearer_of(self, token: str) -> Viewer:
        if not self.has_accounts:
            return self.anonymous()
        if credential := token_id(token):
            directory, found = self._find(credential)
            if found and found.is_token and hmac.compare_digest(found.hash, hash_token(token)):
                return _viewer(directory, found)
        REFUSALS.labels("token").inc()
        raise Denied("the token is wrong, or has been revoked")

    def sign_in(self, name: str, password: str, address: str) -> Viewer:
        """A token needs no name. With no password, or a placeholder for a name, the viewer is anonymous."""
        if not password:
            return self.anonymous()
        directory, name = self.refresh(), user_name_of(name)
        if token_id(password):
            return self.bearer_of(password)
        if name in PLACEHOLDERS or not self.has_accounts:
            return self.anonymous()
        return _viewer(
            directory, self._passwords.check(name, password, directory.passwords.get(name), address)
        )

    def refresh(self) -> Directory:
        known, now = self._directory, time.monotonic()
        directory = read_directory(self._database, known)
        with self._lock:
            # Otherwise a slow reader could put back what has since been revoked.
            if directory.version > self._directory.version or self._directory is known:
                self._directory, self._checked = directory, now
                must_stay_closed = self.has_accounts and (self._is_exposed or self._is_public)
                self.has_accounts = bool(directory.users) or must_stay_closed
            return self._directory

    def kept(self) -> AbstractContextManager[None]:
        return in_background("accounts", self._follow)

    def _follow(self, stopping: threading.Event) -> None:
        while not stopping.wait(_FOLLOW_SECONDS):
            with suppress(StoreError):  # Requests with credentials will say so.
                self.refresh()

    def _find(self, credential: str) -> tuple[Directory, Credential | None]:
        directory = self._directory
        # One that is missing may be brand new. And a gateway that is cut off must not miss a revocation.
        if credential not in directory.credentials or time.monotonic() - self._checked > _TRUSTED_SECONDS:
            directory = self.refresh()
        return directory, directory.credentials.get(credential)


def _viewer(directory: Directory, credential: Credential) -> Viewer:
    user = directory.users[credential.user_name]
    is_admin = user.role == ADMIN
    return Viewer(
        user.name,
        credential.id,
        is_admin,
        is_admin,
        user.grants,
        directory.published,
        user.role == EDITOR,
        user.domain,
    )
