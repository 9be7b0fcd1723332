"""File names and other users' text, made safe to show."""

import re

# Controls, line separators, changes of direction, stray bytes, and what XML cannot carry.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str | bytes) -> str:
    """With whatever could drive a terminal or break a line written as an escape."""
    decoded = text.decode(errors="backslashreplace") if isinstance(text, bytes) else text
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], decoded)
