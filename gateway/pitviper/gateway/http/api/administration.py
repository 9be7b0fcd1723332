"""What admins watch: the cluster's health, and indexing wherever it runs."""

from typing import Any

from fastapi import APIRouter

from pitviper import documents
from pitviper.gateway.http.callers import Calling
from pitviper.gateway.status import status_as_json

router = APIRouter()


@router.get("/status")
def status(caller: Calling) -> dict[str, Any]:
    """List the workers, each collection's shards, and any faults, as `pitviper status --json` does."""
    caller.viewer.require_admin("see the status")
    with caller.turn() as service:
        return status_as_json(service.status())


@router.get("/indexing")
def indexing(caller: Calling) -> documents.Indexing:
    """Give each collection's latest run of `index` or of a watcher, with the files that failed."""
    with caller.turn():
        return {"runs": caller.backend.curator.notes(caller.viewer)}
