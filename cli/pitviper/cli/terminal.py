"""Text for people at a terminal."""

import os
from collections.abc import Sequence


def printable(text: str | bytes) -> str:
    """With control characters and stray bytes escaped, so that a file name cannot drive the terminal."""
    decoded = os.fsencode(text).decode(errors="backslashreplace")
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in decoded)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_table(headings: Sequence[str], alignments: str, rows: Sequence[Sequence[str]]) -> None:
    """`alignments` has a `<` or `>` for each column. No cell is cut or wrapped, so paths can be copied."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, *rows):
        cells = (f"{cell:{align}{width}}" for cell, align, width in zip(row, alignments, widths, strict=True))
        print("  ".join(cells).rstrip())
