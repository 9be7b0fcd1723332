"""Text for people at a terminal."""

import sys
from collections.abc import Sequence

from pitviper.printable import printable


def tell(*notices: str) -> None:
    """On standard error, so that what is piped holds only the answer."""
    for notice in notices:
        print(f"pitviper: {printable(notice)}", file=sys.stderr)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def print_table(headings: Sequence[str], alignments: str, rows: Sequence[Sequence[str]]) -> None:
    """`alignments` has a `<` or `>` for each column. No cell is cut or wrapped, so paths can be copied."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, *rows):
        cells = (f"{cell:{align}{width}}" for cell, align, width in zip(row, alignments, widths, strict=True))
        print("  ".join(cells).rstrip())
