import sys

import click
import pytest
from click.testing import CliRunner

from pitviper.cli.commands.parameters import store_option
from pitviper.errors import Unavailable
from pitviper.extras import require_extra


def parse(*arguments):
    seen = []
    result = CliRunner().invoke(
        click.command("any")(store_option(lambda store: seen.append(store))), arguments
    )
    return seen[0] if seen else result.output


@pytest.mark.parametrize(
    ("typed", "size"), [("20GB", 20 * 10**9), ("1.5 kib", 1536), ("7m", 7 * 10**6), ("9", 9)]
)
def test_a_child_command_gets_the_same_store(tmp_path, typed, size):
    address = parse("--store=S3://bucket/my photos/", f"--cache={tmp_path}", f"--cache-size={typed}")
    assert (address.location, address.cache_bytes) == ("s3://bucket/my photos", size)
    assert parse(*address.arguments) == address


@pytest.mark.parametrize("typed", ["s3://", "s3://a//b", "gs://bucket", "http://localhost:9000/bucket"])
def test_another_url_is_never_taken_for_a_folder(typed):
    assert "s3://BUCKET/PREFIX" in parse(f"--store={typed}")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(Unavailable, match=r"--ray needs the ray extra: pip install 'pitviper\[ray\]'"):
        require_extra("ray", "--ray")
