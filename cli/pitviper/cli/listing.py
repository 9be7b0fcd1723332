"""`pitviper collections`."""

import json
import os

from pitviper.cli.terminal import print_table
from pitviper.errors import StoreError
from pitviper.features.groups import unpinned
from pitviper.index.address import StoreAddress
from pitviper.index.manifest import Manifest, read_manifest
from pitviper.index.store import Store
from pitviper.printable import printable


def run_collections(address: StoreAddress, *, as_json: bool) -> None:
    store = Store(address)
    manifests: dict[str, Manifest] = {}
    faults = []
    for name in store.collections():
        try:
            manifests[name] = read_manifest(store, name)
        except StoreError as error:
            faults.append(str(error))
    if as_json:
        listed = [
            {
                "name": name,
                "images": m.images,
                "features": m.searchable.names,
                "folder": os.fsdecode(m.folder),
            }
            for name, m in manifests.items()
        ]
        print(json.dumps({"collections": listed}))
    elif manifests:
        rows = [
            (name, f"{m.images:,}", ",".join(map(unpinned, m.searchable.names)), printable(m.folder))
            for name, m in manifests.items()
        ]
        print_table(("name", "images", "features", "folder"), "<><<", rows)
    elif not faults:
        print(f"No collections in {printable(str(address))}. Add one with: pitviper index FOLDER")
    if faults:
        raise StoreError("; ".join(faults))
