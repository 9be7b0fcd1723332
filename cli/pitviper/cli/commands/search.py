"""The command that searches."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from pitviper.cli.commands.database import database_option
from pitviper.cli.commands.parameters import PATH, Decorator, json_option, option, store_option
from pitviper.gateway.definitions import DEFINITIONS, OFF, USUAL
from pitviper.index.address import StoreAddress

_PATHS: dict[str, Any] = {"type": click.Path(readable=False), "multiple": True}
_REGIONS: dict[str, Any] = {"nargs": 2, "multiple": True, "metavar": "IMAGE BOX"}
START = "start"


def _defined(name: str, metavar: str | None = None, flag: str | None = None) -> Decorator:
    """Its value stays text here: the options that every interface shares read and check it."""
    _, description, default, minimum, maximum, choices = DEFINITIONS[name]
    if choices:
        description += f" One of {', '.join(choices)}."
    if maximum is not None:
        description += f" From {minimum} to {maximum:,}."
    if default:
        description += f"  [default: {default}]"
    return option(
        flag or f"--{name.replace('_', '-')}", name, metavar=metavar, is_flag=not metavar, help=description
    )


def _is_typed(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


@click.command()
@click.argument("name")
@option("--like", **_PATHS, metavar="IMAGE", help="A good example.")
@option("--unlike", **_PATHS, metavar="IMAGE", help="A bad example.")
@option("--like-region", **_REGIONS, help="Part of a good example.")
@option("--unlike-region", **_REGIONS, help="Part of a bad example.")
@option("--text", metavar="WORDS", help="Words to look for in the annotations.")
@option("--folder", **_PATHS, metavar="FOLDER", help="Return only images in this sub-folder.")
@option("--keyword", multiple=True, metavar="WORDS", help="Return only images that have all these words.")
@option("--only", **_PATHS, metavar="IMAGE", help="Return only this image, as to explain its score.")
@option("--also", **_PATHS, metavar="NAME", help="Search this collection too.")
@option("--objects", metavar="LIST", help="Look only for these objects of the first --like, as in 0,2.")
@option("--list-objects", is_flag=True, help="List the objects of the first --like, and search for nothing.")
@_defined("algorithm", "ID")
@_defined("weighting", "ID")
@_defined("descriptors", "ID")
@_defined("groups", "LIST")
@_defined("percentage", "P")
@_defined("time_limit", "SECONDS")
@_defined("cutoff", "SCORE")
@_defined("top", "K")
@option("--cursor", metavar="CURSOR", help=f"Page through the results: `{START}`, then what each page gives.")
@_defined("exact")
@_defined("learning", "SCOPE")
@option("--as-user", metavar="NAME", help="With --learning, the user whose marks and domain count.")
@database_option
@_defined("explain")
# Not --annotations, whose variable names the table of `index`.
@_defined("annotations", flag="--show-annotations")
@store_option
@option("--server", metavar="URL", help="Ask the gateway at this HTTP address, and read no store.")
@option("--token", metavar="TOKEN", help="An API token, if that gateway has accounts.")
@option("--tls-ca", type=PATH, metavar="FILE", help="Trust this certificate for that gateway.")
@json_option
@option("--open", "as_pictures", is_flag=True, help="Show the results as pictures too, in a browser.")
def search(
    store: StoreAddress,
    server: str | None,
    token: str | None,
    tls_ca: Path | None,
    as_json: bool,
    as_pictures: bool,
    **stated: Any,
) -> None:
    """Find images in the collection NAME. It needs no running server.

    IMAGE is any picture file, or a path as results show it. BOX is left,top,width,height in shares of the
    upright picture, as in 0.5,0,0.5,0.25. Examples, --folder, --keyword, --only and --also may be repeated.
    With no example and no --text, the results are a random sample.
    """
    from pitviper.cli.asked import Found, read_search
    from pitviper.cli.results import show

    if stated["cursor"] == START:
        stated["cursor"] = ""
    if stated.pop("list_objects"):
        if not (stated["like"] or stated["like_region"]):
            raise click.UsageError("--list-objects needs an example: add --like IMAGE")
        stated |= {"algorithm": "objects", "explain": True, "top": 0}
    asked, options = read_search(stated)
    if _is_typed("store"):
        if _is_typed("server"):
            raise click.UsageError("give --server or --store, and not both")
        server = None  # It may be in the environment, for other commands.
    if asked.as_user and (server or options.learning in (OFF, USUAL)):
        raise click.UsageError(
            "--as-user needs --learning and a store: at a server, the token names the user"
        )
    searching: AbstractContextManager[Found]
    if server:
        from pitviper.cli.remote_search import search_at

        searching = search_at(server, token, tls_ca, asked, options)
    else:
        from pitviper.cli.searching import search_in

        searching = nullcontext(search_in(store, asked, options))
    with searching as found:
        show(found, asked, as_json=as_json, as_pictures=as_pictures)
