"""Create the secret, the sessions and the log."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    secret = op.create_table("secret", sa.Column("value", sa.LargeBinary, nullable=False))
    op.bulk_insert(secret, [{"value": secrets.token_bytes(32)}])
    op.create_table(
        "sessions",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("user_name", sa.Text, nullable=False),
        sa.Column("owner", sa.LargeBinary),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("settings", sa.Text, nullable=False),
        sa.Column("in_use", sa.Boolean, nullable=False),
        sa.Column("closed", sa.Boolean, nullable=False),
        sa.Column("last_used", sa.Double, nullable=False),
    )
    op.create_index("sessions_by_owner", "sessions", ["owner"])
    op.create_index("sessions_by_use", "sessions", ["in_use", "last_used"])
    op.create_table(
        "log",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("user_name", sa.Text, nullable=False),
        sa.Column("session", sa.Text, nullable=False),
        sa.Column("transaction", sa.Text, nullable=False),
        sa.Column("details", sa.Text, nullable=False),
        sa.Column("marks", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("log_by_time", "log", ["time"])
