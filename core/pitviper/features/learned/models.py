"""Find a model's files, on the Hugging Face hub or in a folder, and pin it to one revision.

A pin is all that describing a group takes, so a collection is listed, rescanned and searched by its
own images without the files, the libraries or a network. Whatever runs the model gets the pinned
revision, or an error. Only weights and settings are fetched, never code.
"""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from pitviper.errors import InvalidRequest, NotFound, Unavailable

_FILES = ["*.json", "*.safetensors", "*.model"]
_PINNED = re.compile(r"(.+)@([0-9a-f]{32,40})/([1-9][0-9]{0,3})", re.DOTALL)
# transformers leaves a setting out of the file when it has this, its default, value.
_USUAL_WIDTH = 768


class Model(NamedTuple):
    source: str
    """Its name on the hub, or its folder's absolute path."""
    revision: str
    """A commit on the hub, or a digest of the folder's files."""
    dimensions: int

    def __str__(self) -> str:
        return f"{self.source}@{self.revision}/{self.dimensions}"

    @classmethod
    def parse(cls, setting: str) -> Model | None:
        found = _PINNED.fullmatch(setting)
        return cls(found[1], found[2], int(found[3])) if found else None


def pin(setting: str, types: Collection[str]) -> Model:
    """The setting is a folder, or a name on the hub with perhaps `@REVISION`. `types` are transformers'."""
    if os.path.isdir(source := os.path.abspath(os.path.expanduser(setting))) or setting[0] in "/.~":
        folder, revision = Path(source), _digest(source)
    else:
        source, _, asked = setting.partition("@")
        folder = _snapshot(source, asked or None)
        revision = folder.name
    config = settings_in(folder, "config.json")
    if (found := config.get("model_type")) not in types:
        raise InvalidRequest(f"the model {source} is of type {found}, and not {' or '.join(types)}")
    settings_in(folder, "preprocessor_config.json")
    if not any(folder.glob("*.safetensors")):
        raise InvalidRequest(
            f"the model {source} has no .safetensors weights, and no others are safe to load"
        )
    return Model(source, revision, config.get("vision_config", config).get("hidden_size", _USUAL_WIDTH))


@cache
def folder_of(model: Model) -> Path:
    """It downloads what is missing."""
    if not os.path.isabs(model.source):
        return _snapshot(model.source, model.revision)
    if (revision := _digest(model.source)) != model.revision:
        raise Unavailable(
            f"the model in {model.source} has changed: the collection was made with revision "
            f"{model.revision}, not {revision}"
        )
    return Path(model.source)


def settings_in(folder: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / name).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise InvalidRequest(f"cannot read the model's {folder / name}: {reason}") from error


def _digest(folder: str) -> str:
    if not os.path.isdir(folder):
        raise NotFound(f"the model's folder {folder} does not exist")
    digest = xxhash.xxh3_128()
    try:
        for path in sorted(path for pattern in _FILES for path in Path(folder).glob(pattern)):
            with path.open("rb") as file:
                while chunk := file.read(1 << 20):
                    digest.update(chunk)
    except OSError as error:
        raise Unavailable(f"cannot read the model's {error.filename}: {error.strerror}") from error
    return digest.hexdigest()


def _snapshot(name: str, revision: str | None) -> Path:
    """The cache comes first, so that a machine which has the model never asks the hub."""
    from huggingface_hub import snapshot_download

    try:
        with suppress(FileNotFoundError):
            cached = Path(
                snapshot_download(name, revision=revision, allow_patterns=_FILES, local_files_only=True)
            )
            # Another program may have fetched only some of its files.
            if any(cached.glob("*.safetensors")) and (cached / "preprocessor_config.json").exists():
                return cached
        return Path(snapshot_download(name, revision=revision, allow_patterns=_FILES))
    except Exception as error:  # The hub's client, its HTTP library and the disk each have their own types.
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise Unavailable(
            f"cannot get the model {name} from the Hugging Face hub, and no folder has that name: {reason}"
        ) from error
