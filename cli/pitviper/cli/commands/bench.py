"""The command that measures MRML servers."""

from typing import Any

import click

from pitviper.cli.commands.parameters import PATH, encoding_option, json_option, option
from pitviper.gateway.definitions import MAX_RESULTS


@click.command()
@click.argument("servers", nargs=-1, metavar="[SERVER]...", envvar="PITVIPER_BENCH_SERVERS")
@option("--collection", default="", show_default=False, metavar="NAME", help="[default: each server's first]")
@option(
    "--algorithm",
    "algorithms",
    multiple=True,
    metavar="ID[?NAME=VALUE&...]",
    help="With attributes to configure. Repeat it to compare.  [default: adefault]",
)
@option(
    "--judgments",
    type=PATH,
    multiple=True,
    metavar="FILE|DIR",
    help="A table, TREC qrels or sorted folders. Repeat it for more judges.  [default: the server's folders]",
)
@option(
    "--queries", type=PATH, metavar="FILE", help="A list of images, or a table of query, example and text."
)
@encoding_option
@option(
    "--every",
    type=click.IntRange(1),
    metavar="N",
    help="Run every Nth query.  [default: all, or 200 from classes]",
)
@option("--rounds", type=click.IntRange(0, 20), default=2, help="Of feedback, after the first answer.")
@option("--marked", type=click.IntRange(1, 1000), default=20, help="Results that each round marks.")
@option("--depth", type=click.IntRange(1, 100_000), default=MAX_RESULTS, help="Results to measure.")
@option(
    "--timeout", type=click.FloatRange(0.01, 86_400), default=60, metavar="SECONDS", help="For each answer."
)
@option("--report", type=PATH, metavar="FILE", help="Write an HTML report.")
@option("--runs", type=PATH, metavar="DIR", help="Write TREC runs and qrels.")
@json_option
def bench(servers: tuple[str, ...], **options: Any) -> None:
    """Measure how well MRML servers rank, over rounds of simulated feedback.

    SERVER is [USER:PASSWORD@]HOST[:PORT][/COLLECTION[/ALGORITHM]], after mrmls:// for TLS. The default is
    the one on this machine. Each server and algorithm is compared with the first.
    """
    from pitviper.cli.benching import run_bench

    run_bench(servers or ("127.0.0.1",), **options)
