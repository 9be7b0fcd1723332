"""From a path that a user typed to an image's, or a sub-folder's, name in its collection."""

import os


def relative_path(path: bytes, folder: bytes) -> bytes:
    """As results show it, or else as a shell completes it. The folder need not be there any more."""
    is_relative = not os.path.isabs(path) and os.path.lexists(os.path.join(folder, path))
    return (not is_relative and path_within(path, folder)) or os.path.normpath(path)


def path_within(path: bytes, folder: bytes) -> bytes | None:
    """As a shell completes it, or None if it lies elsewhere."""
    if not folder:
        return None
    parent, name = os.path.split(os.path.abspath(path))
    full = os.path.join(os.path.realpath(parent), name)
    return os.path.relpath(full, folder) if os.path.commonpath([full, folder]) == folder else None
