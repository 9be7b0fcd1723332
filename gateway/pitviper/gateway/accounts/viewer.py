"""What one request may see."""

from typing import NamedTuple

from pitviper.errors import Denied

ACCOUNT, LOCAL = "account", "local"


class Person(NamedTuple):
    """Someone whose marks are learnt from. A name with another proof is another person."""

    name: str = ""
    proof: str = LOCAL
    """ACCOUNT. Or, on this machine while there are no accounts, a hash of the password, or LOCAL for none."""


class Viewer(NamedTuple):
    name: str = ""
    credential: str = ""
    """The id of the password or token that was given. Both are empty without an account."""
    is_admin: bool = False
    sees_all: bool = False
    grants: frozenset[str] = frozenset()
    published: frozenset[str] = frozenset()
    is_editor: bool = False
    domain: str = ""
    claim: Person = Person()
    """Who a session says that it is."""

    @property
    def person(self) -> Person | None:
        """None for a stranger, who could pose as any number of people."""
        if self.credential:
            return Person(self.name, ACCOUNT)
        return self.claim if self.is_admin else None

    @property
    def proof(self) -> str:
        return person.proof if (person := self.person) else ""

    def require_admin(self, deed: str) -> None:
        if not self.is_admin:
            raise Denied(f"only an admin may {deed}: sign in as one, or give an admin's token")

    def may_edit(self, collection: str) -> bool:
        """Its annotations. That a collection is published lets nobody change it."""
        return self.is_admin or (self.is_editor and collection in self.grants)

    def may_see(self, collection: str) -> bool:
        return self.sees_all or collection in self.published or collection in self.grants


OPERATOR = Viewer(is_admin=True, sees_all=True)
"""Whoever is on this machine, while there are no accounts."""
PUBLIC = Viewer(sees_all=True)
