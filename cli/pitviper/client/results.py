"""A page of results, and the searches that follow from it. A page never changes."""

from collections.abc import Iterator, Sequence
from typing import overload

from pitviper import documents
from pitviper.client.connection import Connection
from pitviper.client.examples import Examples
from pitviper.client.gallery import grid_of
from pitviper.client.images import Result, result_in
from pitviper.client.steps import Step

_SHOWN_IN_A_NOTEBOOK = 100


class Listing(Sequence[Result]):
    """The images of one reply."""

    def __init__(self, reply: documents.Answer | documents.Display, connection: Connection) -> None:
        self._reply, self.notices = reply, reply["notices"]
        self._results = [result_in(result, connection) for result in reply["results"]]

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        return self._results[index]

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._results!r})"

    def _repr_html_(self) -> str:
        return self.html(_SHOWN_IN_A_NOTEBOOK)

    def html(self, most: int) -> str:
        """A grid of the first so many, with their thumbnails embedded."""
        by_id = {result.id: result for result in self._results}
        return grid_of(self._reply, lambda image: by_id[image].read_thumbnail(), most)


class Results(Listing):
    """Best first."""

    def __init__(self, step: Step) -> None:
        self._step, self.json = step, step.send()
        super().__init__(self.json, step.connection)
        self.scene, self.cursor = self.json["scene"], self.json["cursor"]
        self.learning = self.json.get("learning")

    def refine(self, like: Examples = (), unlike: Examples = (), **options: object) -> Results:
        """The same search with these marks too, each in place of any earlier one of its picture."""
        step = self._step.marked(like, unlike)
        return Results(step.changed(cursor=None, options=step.fields["options"] | options))

    def next_page(self) -> Results | None:
        return Results(self._step.changed(cursor=self.cursor)) if self.cursor else None

    def all(self) -> Iterator[Result]:
        """These and the results of every later page, which is fetched when it is reached."""
        page: Results | None = self
        while page:
            yield from page
            page = page.next_page()
