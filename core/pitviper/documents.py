"""The JSON that the HTTP API answers with. The gateway writes it, /openapi.json describes it, and the client
reads it, all by these types.

An image's id is its collection and its path, percent-encoded and joined by a slash. So it is ASCII whatever
bytes a file's name holds, and it is how the image's URLs end.
"""

from typing import Literal, NotRequired, TypedDict
from urllib.parse import quote, unquote_to_bytes

PREFIX = "/api/v1"


def id_of(collection: str, path: bytes) -> str:
    return f"{quote(collection, safe='', errors='replace')}/{quote(path)}"


def path_of(image_id: str) -> bytes:
    return unquote_to_bytes(image_id.partition("/")[2])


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


class Learning(TypedDict):
    """The narrowest scope of long-term learning that applied, and its version. 0 is nothing learnt yet."""

    scope: str
    version: int


class Answer(TypedDict):
    """Best first, or so within each of the `columns`. `cursor` leads to the next page, if there is one."""

    results: list[Result]
    notices: list[str]
    cursor: str | None
    scene: Scene | None
    learning: NotRequired[Learning]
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
    """`engine` is null, unless it is another server's. Such a one cannot be browsed or changed here."""

    name: str
    engine: str | None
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
    """`name` is null without an account. `is_admin` allows uploads, the cluster's status and all edits.

    `editable` lists the collections whose annotations an editor may change.
    """

    name: str | None
    is_admin: bool
    editable: list[str]
    has_accounts: bool


class Change(TypedDict):
    """It is durable. Unless `is_searchable`, the cluster is slow or down, and searches will see it later."""

    is_searchable: bool


class Uploaded(Image, Change):
    """Unless `is_new`, the collection had this very picture under this name already."""

    is_new: bool


class Annotations(TypedDict):
    """`annotations` is `original` with the `edited` fields in place of their namesakes.

    An edited field with no values hides its namesake. Only those who may edit are told of edits.
    """

    annotations: dict[str, list[str]]
    edited: dict[str, list[str]]
    original: dict[str, list[str]]
    may_edit: bool
    is_upload: bool


class Edited(Annotations, Change):
    pass


class FailedFile(TypedDict):
    path: str
    reason: str


RunState = Literal["scanning", "indexing", "finished", "failed", "interrupted"]


class Run(TypedDict):
    """Of `index`, or of a watcher. Times are seconds since 1970. `total` counts new and changed files.

    `error` says why a whole run failed. `failed` has the first 1,000 of the `failures`. `skipped` counts the
    files that are not pictures, by kind.
    """

    collection: str
    state: RunState
    machine: str
    started: float
    updated: float
    done: int
    total: int
    error: str
    failures: int
    failed: list[FailedFile]
    skipped: dict[str, int]


class Indexing(TypedDict):
    runs: list[Run]


class Copy(Image):
    """`identical_to` is the id of the first file of its group with the same bytes, if that is another."""

    bytes: int
    identical_to: str | None


class Copies(TypedDict):
    """`images` has the first 200 of the `size`, best first."""

    size: int
    images: list[Copy]


DuplicatesState = Literal["waiting", "reading", "comparing", "done"]


class Duplicates(TypedDict):
    """`done` and `total` count the thumbnails read. Until `state` is `done`, the rest is any earlier result.

    Pages with the same `version` fit together. Groups whose spare copies take the most room come first.
    """

    state: DuplicatesState
    done: int
    total: int
    version: str | None
    images: int
    group_count: int
    spare_bytes: int
    groups: list[Copies]
