"""The options of a search, checked once for every interface.

An option that was never set is left out of the JSON, so a part still inherits it after a round trip.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    Field,
    SerializerFunctionWrapHandler,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_serializer,
)

from pitviper.errors import InvalidRequest
from pitviper.gateway.definitions import DEFINITIONS, MAX_WEIGHT

MAX_DEPTH = 8
MAX_LEAVES = 16
MAX_COLLECTIONS = 64
MAX_GROUPS = 64
OTHER_GROUPS = "*"
"""In `groups`, it stands for all that are not named. Without it, they weigh 1."""

_INHERITED = frozenset({"algorithm", "weighting", "descriptors", "percentage", "collections"})
_Name = Annotated[str, Field(min_length=1, max_length=200)]
_Weight = Annotated[float, Field(ge=0, le=MAX_WEIGHT)]


def _defined(name: str, **limits: Any) -> Any:
    title, description, default, minimum, maximum, choices = DEFINITIONS[name]
    if choices:
        limits["json_schema_extra"] = {"enum": list(choices)}
    if default == {}:
        return Field(default_factory=dict, title=title, description=description, **limits)
    return Field(default, title=title, description=description, ge=minimum, le=maximum, **limits)


class Method(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """How images are scored. With `parts` it is a meta query, and each part inherits what it does not set."""

    algorithm: str = _defined("algorithm")
    weighting: str = _defined("weighting")
    descriptors: str = _defined("descriptors")
    percentage: float = _defined("percentage")
    groups: dict[_Name, _Weight] = _defined("groups", max_length=MAX_GROUPS)
    """By the name of a group, or of a feature such as `viper`. It may be given as the text of a list."""
    weight: float = _defined("weight")
    collections: tuple[_Name, ...] = _defined("collections", max_length=MAX_COLLECTIONS)
    parts: tuple[Method, ...] = _defined("parts")

    def changed(self, changes: Mapping[str, object], spellings: Mapping[str, str]) -> Self:
        """None changes nothing. An error calls an option by the caller's own spelling of it."""
        stated = {name: getattr(self, name) for name in self.model_fields_set}
        try:
            return self.model_validate(stated | {k: v for k, v in changes.items() if v is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name, reason = str(problem["loc"][0]), problem["msg"].removeprefix("Value error, ")
            refusal = "are refused" if name == "parts" else f"cannot be {repr(problem['input'])[:100]}"
            raise InvalidRequest(
                f"{spellings.get(name, name)} {refusal}: {reason[0].lower()}{reason[1:]}"
            ) from None

    def leaves(self) -> Iterator[Method]:
        """The methods that score, with all that they inherit. Their weights are in proportion."""
        if not self.parts:
            yield self
        total = sum(part.weight for part in self.parts)
        for part in (part for part in self.parts if part.weight):
            update = {name: getattr(self, name) for name in _INHERITED - part.model_fields_set}
            update["groups"] = part.groups if OTHER_GROUPS in part.groups else self.groups | part.groups
            update["weight"] = (self.weight or 1) * part.weight / total
            yield from part.model_copy(update=update).leaves()

    @field_validator("algorithm", "weighting", "descriptors", "learning", check_fields=False)
    @classmethod
    def _is_a_choice(cls, value: str, field: ValidationInfo) -> str:
        choices = DEFINITIONS[str(field.field_name)].choices or {}
        if value not in choices:
            kind = "scope" if field.field_name == "learning" else str(field.field_name).removesuffix("s")
            raise ValueError(f"the {kind}s are {', '.join(choices)}")
        return value

    @field_validator("groups", mode="before")
    @classmethod
    def _read_list(cls, groups: object) -> object:
        """A name without a weight selects, so the groups that the list leaves out are then off."""
        if not isinstance(groups, str):
            return groups
        items = [item.partition("=") for item in groups.lower().split(",") if item.strip()]
        others = {} if all(equals for _, equals, _ in items) else {OTHER_GROUPS: "0"}
        return others | {name.strip(): weight.strip() if equals else "1" for name, equals, weight in items}

    @field_validator("parts")
    @classmethod
    def _is_a_small_tree(cls, parts: tuple[Method, ...]) -> tuple[Method, ...]:
        depth, leaves = _extent_of(parts)
        if depth > MAX_DEPTH:
            raise ValueError(f"the tree is past the limit of {MAX_DEPTH} levels")
        if leaves > MAX_LEAVES:
            raise ValueError(f"the tree is past the limit of {MAX_LEAVES} leaves")
        if parts and not any(part.weight for part in parts):
            raise ValueError("every part has a weight of 0")
        return parts

    @model_serializer(mode="wrap")
    def _as_stated(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if name in self.model_fields_set}


class SearchOptions(Method, frozen=True):
    """The method, and what to return."""

    top: int = _defined("top")
    exact: bool = _defined("exact")
    learning: str = _defined("learning")
    cutoff: float | None = _defined("cutoff")
    time_limit: float | None = _defined("time_limit")
    """In seconds. 0 is no limit."""
    explain: bool = _defined("explain")
    annotations: bool = _defined("annotations")
    side_by_side: bool = _defined("side_by_side")


def _extent_of(parts: tuple[Method, ...]) -> tuple[int, int]:
    """The depth of a tree with these parts, and its number of leaves."""
    extents = [_extent_of(part.parts) for part in parts]
    return 1 + max((depth for depth, _ in extents), default=0), sum(leaves for _, leaves in extents) or 1
