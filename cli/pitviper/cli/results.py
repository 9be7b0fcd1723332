"""An answer, as a table, as JSON or as pictures. Each shows only what was asked for."""

import json
import os
import tempfile
import webbrowser
from itertools import islice
from pathlib import Path
from typing import Any

from pitviper import documents
from pitviper.cli.asked import Asked, Found
from pitviper.cli.terminal import counted, print_table, tell
from pitviper.documents import path_of
from pitviper.printable import printable

_WORDS_SHOWN = 5
_PICTURES_SHOWN = 1000
_SIDES = "left", "top", "width", "height"


def show(found: Found, asked: Asked, *, as_json: bool, as_pictures: bool) -> None:
    tell(*found.answer["notices"])
    print_answer = _print_json if as_json else _print_results
    print_answer(found.answer, len(asked.collections) > 1, asked.cursor is not None)
    if as_pictures:
        _open(found, asked)


def _open(found: Found, asked: Asked) -> None:
    from pitviper.client.gallery import page_of

    sought = [
        f"{'like' if relevance > 0 else 'unlike'} {image[:200]}" for image, relevance, _ in asked.examples()
    ]
    sought += [f"“{asked.text}”"] if asked.text else []
    title = f"{', '.join(asked.collections)}: {', '.join(sought) or 'a random sample'}"
    # It outlives the command, because the browser reads it later.
    with tempfile.NamedTemporaryFile(prefix="pitviper-", suffix=".html", delete=False) as file:
        file.write(page_of(title, found.grid(_PICTURES_SHOWN)).encode())
    tell(f"the pictures are in {file.name}")
    webbrowser.open(Path(file.name).as_uri())


def _print_json(answer: documents.Answer, with_collections: bool, with_cursor: bool) -> None:
    kept = ["score", *(["collection"] if with_collections else []), "annotations", "explanation"]
    results = [
        {"path": os.fsdecode(path_of(result["id"]))}
        | {name: value for name, value in result.items() if name in kept}
        for result in answer["results"]
    ]
    document: dict[str, Any] = {"results": results}
    if answer["notices"]:
        document["notices"] = answer["notices"]
    if answer["scene"]:
        document["scene"] = answer["scene"]
    if "learning" in answer:
        document["learning"] = answer["learning"]
    if with_cursor:
        document["cursor"] = answer["cursor"]
    print(json.dumps(document))


def _print_results(answer: documents.Answer, with_collections: bool, with_cursor: bool) -> None:
    if answer["scene"]:
        _print_scene(answer["scene"])
        if not answer["results"]:
            return
        print()
    rows = []
    for rank, result in enumerate(answer["results"], 1):
        path = printable(path_of(result["id"]))
        rows.append((str(rank), f"{result['score']:z.4f}", result["collection"], path))
        for share in result.get("explanation", ()):
            about = f"  {share['group']} (weight {share['weight']:.2f}){_matched(share)}"
            rows.append(("", f"{share['share']:z.4f}", "", printable(about)))
        for name, values in result.get("annotations", {}).items():
            rows.append(("", "", "", printable(f"  {name}: {'; '.join(values)}")))
    if with_collections:
        print_table(("rank", "score", "collection", "path"), ">><<", rows)
    else:
        print_table(("rank", "score", "path"), ">><", [(rank, score, path) for rank, score, _, path in rows])
    if (learning := answer.get("learning")) and learning["version"]:
        tell("with learning of the scope {scope}, version {version}".format(**learning))
    if with_cursor and answer["cursor"]:
        tell(f"for the next page, use --cursor {answer['cursor']}")


def _print_scene(scene: documents.Scene) -> None:
    rows = [
        (
            str(o["object"]),
            o["colour"],
            *(f"{side:.0%}" for side in (o["left"], o["top"], o["width"], o["height"])),
        )
        for o in scene["objects"]
    ]
    print_table(("object", "colour", *_SIDES), "><>>>>", rows)
    print("weights:", ", ".join(f"{name} {weight:.2f}" for name, weight in scene["weights"].items()))


def _matched(share: documents.GroupShare) -> str:
    if share["pairs"]:
        return ": " + ", ".join(f"{pair['object']} with {pair['partner']}" for pair in share["pairs"])
    if share["words"]:
        return f": {', '.join(islice(share['words'], _WORDS_SHOWN))}"
    return f": {counted(len(share['blocks']), 'tile')}" if share["blocks"] else ""
