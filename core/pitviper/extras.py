"""The libraries that only some users need."""

from importlib.util import find_spec

from pitviper.errors import Unavailable

_MODULES = {
    "learned": ("torch", "transformers"),
    "postgres": ("psycopg",),
    "ray": ("ray",),
    "s3": ("obstore",),
}


def require_extra(extra: str, needed_by: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise Unavailable(f"{needed_by} needs the {extra} extra: pip install 'pitviper[{extra}]'")
