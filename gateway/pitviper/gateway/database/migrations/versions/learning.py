"""Create the ledgers of long-term learning, and have the log say how each user's name was checked."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("log", sa.Column("proof", sa.Text, nullable=False, server_default=""))
    learning = op.create_table(
        "learning",
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(learning, [{"version": 0, "position": 0}])
    op.create_table(
        "ledgers",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("collection", "scope", "name", "proof", "domain")
        ),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("version", "people", "searches")),
        sa.Column("replaced", sa.Double),
        sa.Column("recent", sa.Text, nullable=False),
        sa.Column("tally", sa.LargeBinary, nullable=False),
    )
    op.create_index("ledgers_by_key", "ledgers", ["collection", "scope", "name", "proof"])
    op.create_table(
        "marked_images",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("content", sa.BigInteger, nullable=False),
    )
