"""The options that `serve` shares with the roles of a cluster."""

import inspect
from collections.abc import Callable
from typing import Any

import click

from pitviper.cli.commands.database import database_option
from pitviper.cli.commands.log import DAYS
from pitviper.cli.commands.parameters import PATH, PORT, Decorator, option, together
from pitviper.gateway.definitions import LEARNING, OFF, USUAL
from pitviper.proto.ports import LOOPBACK


class _Addresses(click.ParamType[list[str]]):
    name = "host[:port],..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value.replace(",", " ").split() or self.fail("the list is empty", param, ctx)


def _homes(context: click.Context, param: click.Parameter, stated: tuple[str, ...]) -> dict[str, list[str]]:
    homes: dict[str, list[str]] = {}
    for collection, _, patterns in (placement.rpartition("=") for placement in stated):
        if not collection or not patterns.strip(", "):
            raise click.BadParameter("give a collection and workers' names, as in maps=big-*,spare-0")
        homes.setdefault(collection, []).extend(patterns.replace(",", " ").split())
    return homes


ADDRESSES = _Addresses()

token_option = option("--cluster-token", metavar="SECRET", help="What the roles share. Prefer its variable.")
trust_option = option("--tls-ca", type=PATH, metavar="FILE", help="Call other roles over TLS, trusting this.")

gateway_options = together(
    option("--mrml-port", type=PORT, default=12789, help="0 takes any free port."),
    option("--http-port", type=PORT, default=8080, help="0 takes any free port."),
    option(
        "--public", is_flag=True, help="While there are no accounts, let everyone search, off loopback too."
    ),
    option(
        "--public-url",
        metavar="URL",
        multiple=True,
        help="Where clients reach the HTTP port. Replies use the first. Repeatable.",
    ),
    option(
        "--allow-url", metavar="PREFIX", multiple=True, help="Fetch examples from under this URL. Repeatable."
    ),
    option(
        "--allow-folder", type=PATH, multiple=True, help="Open examples' file: URLs under this. Repeatable."
    ),
    option(
        "--engine",
        metavar="NAME=HOST:PORT?pictures=URL",
        multiple=True,
        help="Also offer this MRML server's collections, as NAME:COLLECTION. Repeatable.",
    ),
    option("--log-days", type=DAYS, default=365, help="Keep the log of searches this long. 0 logs nothing."),
    option(
        "--learning",
        type=click.Choice([scope for scope in LEARNING if scope != USUAL]),
        default=OFF,
        help="Whose earlier marks count, where a session does not say.",
    ),
    option(
        "--learn-every",
        type=click.IntRange(0, 86_400),
        default=60,
        metavar="SECONDS",
        help="Learn from the log this often. 0 leaves it to `pitviper learn update`.",
    ),
    database_option,
)


def layout_options(default_replicas: int | None) -> Decorator:
    replicas = "Workers that hold each shard." + ("" if default_replicas else "  [default: all]")
    return together(
        option("--replicas", type=click.IntRange(1), default=default_replicas, help=replicas),
        option(
            "--shard-by", type=click.Choice(["images", "features"]), default="images", help="What a shard is."
        ),
        option(
            "--place",
            "homes",
            metavar="NAME=WORKER,...",
            multiple=True,
            callback=_homes,
            help="Keep a collection to these workers, whose names may have a *. Repeatable.",
        ),
    )


def process_options(default_level: str) -> Decorator:
    levels = click.Choice(["debug", "info", "warning", "error"], case_sensitive=False)
    return together(
        option("--host", default=LOOPBACK, metavar="ADDRESS", help="Where to listen. 0.0.0.0 is everywhere."),
        option("--monitor-port", type=PORT, help="Serve /ready, /live and /metrics there."),
        token_option,
        option("--tls-cert", type=PATH, metavar="FILE", help="Take only TLS, on every port."),
        option("--tls-key", type=PATH, metavar="FILE", help="That certificate's key."),
        trust_option,
        option("--log-level", type=levels, default=default_level, help="At info, a line for each query."),
        option(
            "--log-format",
            type=click.Choice(["text", "json"]),
            default="text",
            help="For people or machines.",
        ),
    )


def taken[Bundle](bundle: Callable[..., Bundle], options: dict[str, Any]) -> Bundle:
    """A dataclass, made of the options that it has fields for. They leave `options`."""
    return bundle(
        **{name: options.pop(name) for name in inspect.signature(bundle).parameters if name in options}
    )
