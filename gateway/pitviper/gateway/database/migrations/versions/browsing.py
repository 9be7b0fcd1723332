"""Give each session a place for its trail of browsing."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("browsing", sa.LargeBinary))
