"""`pitviper check`."""

import json
from collections.abc import Sequence

from pitviper.cli.terminal import counted
from pitviper.errors import NotFound, StoreError
from pitviper.index.address import StoreAddress
from pitviper.index.check import check_collection
from pitviper.index.store import Store
from pitviper.printable import printable


def run_check(address: StoreAddress, names: Sequence[str], *, as_json: bool) -> None:
    store, verdicts = Store(address), []
    if not (names := names or store.collections()):
        raise NotFound(f"there are no collections in {address}")
    for name in names:
        verdicts.append(verdict := check_collection(store, name))
        if not as_json:
            state = (
                counted(len(verdict.faults), "fault")
                if verdict.faults
                else f"sound, {counted(verdict.images, 'image')}"
            )
            print(
                f"{name}: {state}",
                *(f"  {printable(fault)}" for fault in verdict.faults),
                sep="\n",
                flush=True,
            )
    if as_json:
        listed = [{"name": name, "images": images, "faults": faults} for name, images, faults in verdicts]
        print(json.dumps({"collections": listed}))
    if failed := [repr(verdict.collection) for verdict in verdicts if verdict.faults]:
        raise StoreError(
            f"the check of {', '.join(failed)} failed: restore it from a backup, or remove it and index again"
        )
