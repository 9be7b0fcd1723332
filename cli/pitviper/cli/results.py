"""An answer, as a table or as JSON. Either shows only what was asked for."""

import json
import os
import sys
from collections.abc import Mapping
from itertools import islice
from typing import Any

from pitviper.cli.terminal import counted, print_table
from pitviper.features.groups import Box
from pitviper.gateway.queries import Answer, GroupShare, Result, Scene
from pitviper.printable import printable

_WORDS_SHOWN = 5


def print_json(answer: Answer, *, with_collections: bool, with_cursor: bool) -> None:
    document: dict[str, Any] = {"results": [_as_json(r, with_collections) for r in answer.results]}
    if answer.notices:
        document["notices"] = answer.notices
    if scene := answer.scene:
        objects = [
            {
                "object": number,
                "colour": colour,
                **_all_rounded(box._asdict()),
                "weights": _all_rounded(weights),
            }
            for number, box, colour, weights in scene.objects
        ]
        document["scene"] = {"objects": objects, "weights": _all_rounded(scene.weights)}
    if with_cursor:
        document["cursor"] = answer.cursor
    print(json.dumps(document))


def print_results(answer: Answer, *, with_collections: bool, with_cursor: bool) -> None:
    if answer.scene:
        _print_scene(answer.scene)
        if not answer.results:
            return
        print()
    rows = []
    for rank, result in enumerate(answer.results, 1):
        rows.append((str(rank), f"{result.score:z.4f}", result.collection, printable(result.path)))
        for share in result.explanation or ():
            rows.append(
                (
                    "",
                    f"{share.share:z.4f}",
                    "",
                    printable(f"  {share.group} (weight {share.weight:.2f}){_matched(share)}"),
                )
            )
        for name, values in (result.annotations or {}).items():
            rows.append(("", "", "", printable(f"  {name}: {'; '.join(values)}")))
    if with_collections:
        print_table(("rank", "score", "collection", "path"), ">><<", rows)
    else:
        print_table(("rank", "score", "path"), ">><", [(rank, score, path) for rank, score, _, path in rows])
    if with_cursor and answer.cursor:
        print(f"pitviper: for the next page, use --cursor {answer.cursor}", file=sys.stderr)


def _print_scene(scene: Scene) -> None:
    rows = [(str(o.number), o.colour, *(f"{100 * side:.0f}%" for side in o.box)) for o in scene.objects]
    print_table(("object", "colour", *Box._fields), "><>>>>", rows)
    print("weights:", ", ".join(f"{name} {weight:.2f}" for name, weight in scene.weights.items()))


def _matched(share: GroupShare) -> str:
    if share.pairs:
        return ": " + ", ".join(f"{pair.number} with {pair.partner}" for pair in share.pairs)
    if share.words:
        return f": {', '.join(islice(share.words, _WORDS_SHOWN))}"
    return f": {counted(len(share.blocks), 'tile')}" if share.blocks else ""


def _as_json(result: Result, with_collection: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"path": os.fsdecode(result.path), "score": _rounded(result.score)}
    if with_collection:
        fields["collection"] = result.collection
    if result.annotations is not None:
        fields["annotations"] = result.annotations
    if result.explanation is not None:
        fields["explanation"] = [
            {
                "group": group,
                "share": _rounded(share),
                "weight": _rounded(weight),
                "blocks": [{**box._asdict(), "share": _rounded(part)} for box, part in blocks.items()],
                "words": _all_rounded(words),
                "measures": _all_rounded(measures),
                "pairs": [
                    {
                        "object": number,
                        "partner": partner,
                        **_all_rounded(box._asdict()),
                        "share": _rounded(part),
                    }
                    for number, partner, box, part in pairs
                ],
            }
            for group, share, blocks, words, measures, pairs, weight in result.explanation
        ]
    return fields


def _all_rounded(values: Mapping[str, float]) -> dict[str, float]:
    return {name: _rounded(value) for name, value in values.items()}


def _rounded(score: float) -> float:
    return round(score, 6)
