"""Names, passwords and tokens: their forms, and their hashes. Only the hashes are ever stored."""

import hashlib
import re
import secrets
from unicodedata import normalize

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from pitviper.errors import InvalidRequest
from pitviper.gateway.accounts.viewer import LOCAL, Person
from pitviper.printable import printable

MIN_PASSWORD_LENGTH = 8
MAX_LENGTH = 255
PLACEHOLDERS = ("", "anonymous")
"""What clients send in place of a user's name."""

_TOKEN = re.compile("pv_([0-9a-f]{16})_[0-9a-f]{64}")
# Argon2id, at the least that OWASP recommends: a gateway hashes on the cores that answer its queries.
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 << 10, parallelism=1)


def user_name_of(typed: str) -> str:
    """Phones add a capital, and keyboards differ in how they write accents."""
    return normalize("NFKC", printable(typed.strip())).lower()


def person_called(name: str, proof: str = LOCAL) -> Person:
    name = user_name_of(name)
    return Person("" if name in PLACEHOLDERS else name, proof)


def new_id() -> str:
    return secrets.token_hex(8)


def hash_new_password(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_LENGTH:
        raise InvalidRequest(f"a password needs from {MIN_PASSWORD_LENGTH} to {MAX_LENGTH} characters")
    # MRML could not carry them.
    if printable(password) != password:
        raise InvalidRequest("a password must be one line of UTF-8 text, with no tab or control character")
    if token_id(password):
        raise InvalidRequest("a token cannot be a password")
    return _HASHER.hash(_encoded(password))


def is_password(password: str, stored: str | None) -> bool:
    """It takes as long where nothing is stored, so that time does not tell which names exist."""
    if stored is None:
        _HASHER.hash(_encoded(password))
        return False
    try:
        return _HASHER.verify(stored, _encoded(password))
    except VerifyMismatchError:
        return False


def new_token(credential: str) -> str:
    return f"pv_{credential}_{secrets.token_hex(32)}"


def token_id(text: str) -> str | None:
    match = _TOKEN.fullmatch(text.strip())
    return match[1] if match else None


def hash_token(token: str) -> str:
    """A fast hash will do, because nobody can guess 256 random bits."""
    return hashlib.sha256(token.strip().encode()).hexdigest()


def _encoded(password: str) -> bytes:
    return normalize("NFKC", password).encode(errors="surrogatepass")
