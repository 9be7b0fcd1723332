"""Logs for people or for machines. Every line that a query causes, in any role, carries that query's id."""

import json
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from pitviper.printable import printable

query_id: ContextVar[str] = ContextVar("query_id", default="")


@contextmanager
def serving_query(known_id: str = "") -> Iterator[None]:
    token = query_id.set(known_id or secrets.token_hex(8))
    try:
        yield
    finally:
        query_id.reset(token)


def fields(**values: object) -> dict[str, Any]:
    """For a logging call's `extra`."""
    return {"fields": values}


def configure_logs(role: str, level: str, *, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(role, as_json))
    logging.getLogger().addHandler(handler)
    logging.getLogger("pitviper").setLevel(level.upper())


class _Formatter(logging.Formatter):
    def __init__(self, role: str, as_json: bool) -> None:
        super().__init__()
        self._role, self._as_json = role, as_json

    def format(self, record: logging.LogRecord) -> str:
        query = {"query": query_id.get()} if query_id.get() else {}
        values = query | getattr(record, "fields", {})
        trace = self.formatException(record.exc_info) if record.exc_info else ""
        if not self._as_json:
            line = " ".join([record.getMessage(), *(f"{name}={value}" for name, value in values.items())])
            return f"pitviper: {printable(line)}\n{trace}".rstrip()
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {
            "time": time,
            "level": record.levelname.lower(),
            "role": self._role,
            "message": record.getMessage(),
        }
        return json.dumps(head | values | ({"trace": trace} if trace else {}), default=str)
