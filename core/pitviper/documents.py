"""The JSON that the HTTP API answers with. The gateway writes it, /openapi.json describes it, and the client
reads it, all by these types.
"""

from typing import Literal, NotRequired

# Pydantic cannot describe the standard library's before Python 3.12.
from typing_extensions import TypedDict

PREFIX = "/api/v1"


class Error(TypedDict):
    """`error` is one line that names the cause. `kind` is the name of a class in `pitviper.errors`."""

    error: str
    kind: str


class Box(TypedDict):
    """Part of the upright picture, in fractions of its width and height."""

    left: float
    top: float
    width: float
    height: float


class Block(Box):
    share: float


class Pair(Box):
    """An object of the query, and the place of its partner in the result."""

    object: int
    partner: int
    share: float


class GroupShare(TypedDict):
    """What a feature group adds to a score, and what matched. `weight` is its share of all the weight."""

    group: str
    share: float
    weight: float
    blocks: list[Block]
    words: dict[str, float]
    measures: dict[str, float]
    pairs: list[Pair]


class SceneObject(Box):
    object: int
    colour: str
    weights: dict[str, float]


class Scene(TypedDict):
    """The query's objects, and the weights that the marks gave to them and to the whole."""

    objects: list[SceneObject]
    weights: dict[str, float]


class Image(TypedDict):
    """`id` names it in every request. `path` is for showing: a byte that is not UTF-8 is replaced there."""

    id: str
    collection: str
    path: str
    url: str
    thumbnail: str
    annotations: NotRequired[dict[str, list[str]]]


class Result(Image):
    score: float
    explanation: NotRequired[list[GroupShare]]


class Column(TypedDict):
    """One engine's list, which is the next `size` of the results."""

    collections: list[str]
    size: int


class Answer(TypedDict):
    """Best first, or so within each of the `columns`. `cursor` leads to the next page, if there is one."""

    results: list[Result]
    notices: list[str]
    cursor: str | None
    scene: Scene | None
    columns: NotRequired[list[Column]]


class Display(TypedDict):
    """Each `score` is the probability that this is the remembered picture. `unseen` counts the images
    that no step has shown, and `plausible` about how many of those are still in question.
    """

    results: list[Result]
    notices: list[str]
    unseen: int
    plausible: int


class Details(Image):
    """`bytes` is the size of the original. Without one that the server can read, `url` gives less."""

    bytes: int | None


class Collection(TypedDict):
    name: str
    images: int
    features: list[str]
    groups: list[str]


class Collections(TypedDict):
    """The default comes first."""

    collections: list[Collection]


class Choice(TypedDict):
    value: str
    title: str


class Property(TypedDict):
    """One of a search's `options`. `weights` maps some of its `choices` to numbers.

    One with the scope `method` may differ between the parts of a meta query.
    """

    name: str
    title: str
    description: str
    type: Literal["choice", "switch", "integer", "number", "weights"]
    scope: Literal["method", "results"]
    default: object
    minimum: float | None
    maximum: float | None
    choices: list[Choice]


class Algorithm(TypedDict):
    id: str
    title: str
    sheet: list[Property]


class Algorithms(TypedDict):
    algorithms: list[Algorithm]


class Me(TypedDict):
    """`name` is null without an account. `is_admin` allows uploads, edits and the cluster's status."""

    name: str | None
    is_admin: bool
    has_accounts: bool
