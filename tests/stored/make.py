"""Store a tiny collection in today's format: `python -m tests.stored.make`.

Run it when the format version rises. The archives of released formats are never made again.
"""

import json
import os
import tarfile
import tempfile
from pathlib import Path

import xxhash

from pitviper.index.garbage import collect_garbage
from pitviper.index.manifest import FORMAT_VERSION, Origin
from pitviper.index.store import Store
from pitviper.index.writer import Change, Writer
from tests.support.indexing import NAME, annotations_of, images_of, index, sidecar
from tests.support.pictures import THEMES, save, scene
from tests.support.processes import run

# Not `adefault`, which is free to get better.
SEARCHES = (
    ["--algorithm", "viper", "--like", "red/0.png", "--unlike", "blue/0.png"],
    ["--algorithm", "viper", "--text", "mills"],
    ["--algorithm", "objects", "--like", "green/1.png"],
)


def contents(store):
    """All that a user can get out of the collection."""
    answers = [
        run("search", NAME, *s, "--exact", "--json", "--store", store.root, check=True) for s in SEARCHES
    ]
    return {
        "thumbnails": {path: xxhash.xxh3_64_hexdigest(i.thumbnail) for path, i in images_of(store).items()},
        "annotations": annotations_of(store),
        "answers": [json.loads(answer.stdout)["results"] for answer in answers],
    }


def build(root):
    """It has two segments, a deleted row, and annotations from every source outside the pictures."""
    folder, store = root / NAME, Store(root / "store")
    for theme, ground in THEMES.items():
        for number in range(4):
            save(scene(f"{theme} {number}", ground, (40, 30)), folder / theme / f"{number}.png")
    sidecar(folder / "red/1.xmp", "mill", "Café")
    (folder / "page.html").write_text('<title>Mills</title><img src="green/0.png" alt="sails">')
    for path in folder.rglob("*"):
        os.utime(path, (10**9, 10**9))
    (root / "table.csv").write_text("path,title\nblue/1.png,Mill race\nyellow/3.png,Gone away\n")
    index(store, folder, annotations=root / "table.csv", segment_rows=8)
    (folder / "yellow/3.png").rename(root / "away.png")
    index(store, folder, segment_rows=8)
    Writer(store, NAME).commit(Change(origin=Origin(quoted_folder="/pictures")))
    collect_garbage(store, NAME, grace=0)
    (root / "contents.json").write_text(json.dumps(contents(store), indent=1))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    archive = Path(__file__).with_name(f"format-{FORMAT_VERSION}.tar.xz")
    with tempfile.TemporaryDirectory() as temporary, tarfile.open(archive, "w:xz") as tar:
        build(Path(temporary))
        for name in ("store", NAME, "away.png", "contents.json"):
            tar.add(Path(temporary) / name, name, filter=anonymous)
