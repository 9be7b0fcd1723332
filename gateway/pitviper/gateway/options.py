"""The options of a search, defined and checked once for every interface."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, Field, ValidationError, field_validator

from pitviper.errors import InvalidRequest

MAX_RESULTS = 10_000

ALGORITHMS = {
    "adefault": "The best that the collection's features allow",
    "viper": "Viper: colour and texture, with classical idf weights",
}


class SearchOptions(BaseModel, frozen=True, extra="forbid"):
    algorithm: str = "adefault"
    top: int = Field(default=20, ge=0, le=MAX_RESULTS)
    exact: bool = False
    cutoff: float | None = Field(default=None, allow_inf_nan=False)
    """The least score to return."""

    @field_validator("algorithm")
    @classmethod
    def _is_known(cls, algorithm: str) -> str:
        if algorithm not in ALGORITHMS:
            raise ValueError(f"the algorithms are {', '.join(ALGORITHMS)}")
        return algorithm

    def changed(self, changes: Mapping[str, object], spellings: Mapping[str, str]) -> Self:
        """None changes nothing. An error calls an option by the caller's own spelling of it."""
        try:
            return self.model_validate(vars(self) | {k: v for k, v in changes.items() if v is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name, reason = str(problem["loc"][0]), problem["msg"].removeprefix("Value error, ")
            raise InvalidRequest(
                f"{spellings.get(name, name)} cannot be {problem['input']!r}: {reason[0].lower()}{reason[1:]}"
            ) from None
