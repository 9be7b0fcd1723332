"""The tables as the newest migration leaves them. Times are seconds since 1970, in UTC."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

REVISION = 1
"""The number of the newest file in `migrations/versions`."""

metadata = MetaData()

# One row, made at random with the database. It salts passwords and keys the log's pseudonyms.
secret = Table("secret", metadata, Column("value", LargeBinary, nullable=False))

sessions = Table(
    "sessions",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("user_name", Text, nullable=False),
    # A hash of the user name and the password, or null where there was no password.
    Column("owner", LargeBinary),
    Column("name", Text, nullable=False),
    Column("settings", Text, nullable=False),
    Column("in_use", Boolean, nullable=False),
    Column("closed", Boolean, nullable=False),
    Column("last_used", Double, nullable=False),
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
    Index("log_by_time", "time"),
    # An id is never used again, so a reader can go on from the last that it saw.
    sqlite_autoincrement=True,
)
