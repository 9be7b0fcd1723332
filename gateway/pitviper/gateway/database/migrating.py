"""Bring a database's tables up to date, in one transaction: all migrations are applied, or none."""

from pathlib import Path

from sqlalchemy import Connection, column, func, inspect, select, table

from pitviper.errors import StoreError
from pitviper.gateway.database.schema import REVISION

_VERSIONS = table("alembic_version", column("version_num"))
_ADVISORY_LOCK = int.from_bytes(b"pitviper")


def upgrade(connection: Connection, name: str) -> None:
    # Gateways that start together take turns. On SQLite, the transaction already sees to that.
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    found = "0"
    if inspect(connection).has_table(_VERSIONS.name):
        found = connection.scalar(select(_VERSIONS)) or found
    if not found.isdecimal():
        raise StoreError(f"the database {name} belongs to another program: choose another with --database")
    if int(found) > REVISION:
        raise StoreError(
            f"the database {name} is from a newer release: its schema is version {found}, and this "
            f"release reads up to {REVISION}"
        )
    if int(found) < REVISION:
        # Imported here, because it takes longer than all the rest of opening a database.
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        scripts = str(Path(__file__).with_name("migrations"))
        settings.set_main_option("script_location", scripts.replace("%", "%%"))
        command.upgrade(settings, "head")
