"""The groups `dinov2`, for "the same thing", and `siglip`, whose vectors words can also be compared with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.errors import InvalidRequest
from pitviper.extras import require_extra
from pitviper.features.groups import LearnedGroup
from pitviper.features.kinds import Vectors
from pitviper.features.learned.models import Model, folder_of, pin, settings_in

if TYPE_CHECKING:
    from pitviper.features.picture import Picture


class _Family(NamedTuple):
    name: str
    default: str
    types: Sequence[str]
    picture_tower: str
    text_tower: str = ""


_DINOV2 = _Family("dinov2", "facebook/dinov2-small", ("dinov2", "dinov2_with_registers"), "AutoModel")
_SIGLIP = _Family(
    "siglip", "google/siglip-base-patch16-224", ("siglip",), "SiglipVisionModel", "SiglipTextModel"
)


def dinov2(setting: str) -> list[LearnedGroup]:
    return [_group(_DINOV2, setting)]


def siglip(setting: str) -> list[LearnedGroup]:
    return [_group(_SIGLIP, setting)]


def _group(family: _Family, setting: str) -> LearnedGroup:
    if not (model := Model.parse(setting)):
        require_extra("learned", f"the feature {family.name}")
        model = pin(setting or family.default, family.types)
    encoder = _Encoder(family, model, Vectors(model.dimensions))
    return LearnedGroup(
        family.name,
        f"1 {model.source}@{model.revision}",
        encoder.kind,
        lambda picture: encoder.rows([encoder.prepare(picture)])[0],
        pinned=f"{family.name}:{model}",
        fetch=encoder.fetch,
        prepare=encoder.prepare,
        extract_batch=encoder.rows,
        extract_text=encoder.row_of_text if family.text_tower else None,
    )


@dataclass(frozen=True)
class _Encoder:
    family: _Family
    model: Model
    kind: Vectors

    def fetch(self) -> None:
        require_extra("learned", f"the feature {self.family.name}")
        folder_of(self.model)

    def prepare(self, picture: Picture) -> NDArray[np.uint8]:
        """The whole picture, squashed: a crop would lose the ends of a logo or a panorama."""
        from PIL.Image import Resampling

        return np.asarray(picture.image.resize(self._size, Resampling.BICUBIC))

    def rows(self, pixels: Sequence[NDArray[np.uint8]]) -> list[bytes]:
        from pitviper.features.learned.networks import embed_pictures

        return list(map(self.kind.row, embed_pictures(self.model, self.family.picture_tower, pixels)))

    def row_of_text(self, text: str) -> bytes:
        self.fetch()
        from pitviper.features.learned.networks import embed_text

        return self.kind.row(embed_text(self.model, self.family.text_tower, text.lower()))

    @cached_property
    def _size(self) -> tuple[int, int]:
        self.fetch()
        settings = settings_in(folder_of(self.model), "preprocessor_config.json")
        size = settings.get("crop_size") or settings.get("size")
        if not (isinstance(size, dict) and size.keys() >= {"width", "height"}):
            raise InvalidRequest(f"the model {self.model.source} states no width and height for its pictures")
        return size["width"], size["height"]
