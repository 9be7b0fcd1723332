"""File names and other users' text, made safe to show."""

import os


def printable(text: str | bytes) -> str:
    """With control characters and stray bytes escaped: they could drive a terminal, and XML has none."""
    decoded = os.fsencode(text).decode(errors="backslashreplace")
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in decoded)
