"""Create the users, their credentials and grants, the published collections, and the record of sign-ins."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    version = op.create_table("accounts_version", sa.Column("number", sa.BigInteger, nullable=False))
    op.bulk_insert(version, [{"number": 0}])
    op.add_column("sessions", sa.Column("credential", sa.Text, nullable=False, server_default=""))
    op.create_table(
        "users",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("domain", sa.Text, nullable=False),
    )
    op.create_table(
        "credentials",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("user_name", sa.Text, nullable=False),
        sa.Column("is_token", sa.Boolean, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
    )
    op.create_table(
        "grants",
        sa.Column("user_name", sa.Text, primary_key=True),
        sa.Column("collection", sa.Text, primary_key=True),
    )
    op.create_table("published", sa.Column("collection", sa.Text, primary_key=True))
    op.create_table(
        "sign_ins",
        sa.Column("name", sa.LargeBinary, nullable=False),
        sa.Column("address", sa.LargeBinary, nullable=False),
        sa.Column("succeeded", sa.Boolean, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
    )
    op.create_index("sign_ins_by_name", "sign_ins", ["name", "succeeded"])
    op.create_index("sign_ins_by_address", "sign_ins", ["address", "succeeded"])
