"""The tables as the newest migration leaves them. Times are seconds since 1970, in UTC."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

REVISION = 4
"""The number of the newest file in `migrations/versions`."""

metadata = MetaData()

# One row, made at random with the database. It keys pseudonyms and the signatures of URLs.
secret = Table("secret", metadata, Column("value", LargeBinary, nullable=False))

sessions = Table(
    "sessions",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("user_name", Text, nullable=False),
    # What lists it: its credential, or else a hash of the name and password. Null with no password.
    Column("owner", LargeBinary),
    Column("name", Text, nullable=False),
    Column("settings", Text, nullable=False),
    Column("in_use", Boolean, nullable=False),
    Column("closed", Boolean, nullable=False),
    Column("last_used", Double, nullable=False),
    # The id of the password or token whose rights it has. Empty for one that has no account.
    Column("credential", Text, nullable=False, server_default=""),
    # The displays that it has browsed, and the picks. Null until it browses.
    Column("browsing", LargeBinary),
    Index("sessions_by_owner", "owner"),
    Index("sessions_by_use", "in_use", "last_used"),
)

log = Table(
    "log",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("time", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("user_name", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("transaction", Text, nullable=False),
    # Both are JSON. With the marks in their step's row, a batch is one statement and needs no ids back.
    Column("details", Text, nullable=False),
    Column("marks", Text, nullable=False),
    # How the user's name was checked. Empty for a stranger, from whom nothing is learnt.
    Column("proof", Text, nullable=False, server_default=""),
    Index("log_by_time", "time"),
    # An id is never used again, so a reader can go on from the last that it saw.
    sqlite_autoincrement=True,
)

# One row. Every change to the ledgers adds one to the version. They hold the log up to the id `position`.
learning = Table(
    "learning",
    metadata,
    Column("version", BigInteger, nullable=False),
    Column("position", BigInteger, nullable=False),
)

ledgers = Table(
    "ledgers",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    *(Column(name, Text, nullable=False) for name in ("collection", "scope", "name", "proof", "domain")),
    *(Column(name, BigInteger, nullable=False) for name in ("version", "people", "searches")),
    # Null for the one row of each key that is live.
    Column("replaced", Double),
    Column("recent", Text, nullable=False),
    Column("tally", LargeBinary, nullable=False),
    Index("ledgers_by_key", "collection", "scope", "name", "proof"),
)

# The log names images by path. This has the content that was last seen at each, for after a file has moved.
marked_images = Table(
    "marked_images",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("content", BigInteger, nullable=False),
)

# One row. Every change to the next four tables adds one, so a gateway need read only this to stay current.
accounts_version = Table("accounts_version", metadata, Column("number", BigInteger, nullable=False))

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("domain", Text, nullable=False),
)

# A user's one password, and any tokens. A new password has a new id.
credentials = Table(
    "credentials",
    metadata,
    Column("id", Text, primary_key=True),
    Column("user_name", Text, nullable=False),
    Column("is_token", Boolean, nullable=False),
    Column("hash", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("created", Double, nullable=False),
)

grants = Table(
    "grants",
    metadata,
    Column("user_name", Text, primary_key=True),
    Column("collection", Text, primary_key=True),
)

published = Table("published", metadata, Column("collection", Text, primary_key=True))

sign_ins = Table(
    "sign_ins",
    metadata,
    # Both are keyed hashes: people type their passwords where the name goes.
    Column("name", LargeBinary, nullable=False),
    Column("address", LargeBinary, nullable=False),
    Column("succeeded", Boolean, nullable=False),
    Column("expires", Double, nullable=False),
    Index("sign_ins_by_name", "name", "succeeded"),
    Index("sign_ins_by_address", "address", "succeeded"),
)
