"""What each judge holds relevant. Judges differ, so their judgments are never merged."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pitviper.bench.listing import name_bytes
from pitviper.bench.names import Images
from pitviper.bench.statements import Classed, Graded, read_statements
from pitviper.bench.topics import Topic
from pitviper.errors import InvalidRequest
from pitviper.gateway.meta.paths import shown_path

Sources = dict[Path, Sequence[Graded | Classed]]


class Judge:
    def __init__(self) -> None:
        self.graded: dict[str, dict[str, int]] = defaultdict(dict)
        """By query, which is an image's name where it names one, then by image."""
        self.classes_of: dict[str, set[str]] = defaultdict(set)
        self._members: dict[str, set[str]] = defaultdict(set)

    def classify(self, image: str, name: str) -> None:
        self.classes_of[image].add(name)
        self._members[name].add(image)

    def grades(self, topic: Topic) -> dict[str, int]:
        """Without the examples, which are left out of their own answer."""
        classes = self.classes_of.get(topic.examples[0], ()) if topic.examples else ()
        grades = {image: 1 for name in classes for image in self._members[name]}
        grades |= self.graded.get(topic.id, {})
        return {image: grade for image, grade in grades.items() if image not in topic.examples}


def read_sources(paths: Sequence[Path], encoding: str | None = None) -> Sources:
    return {path: read_statements(path, encoding) for path in paths}


def judge_by_folders(images: Images) -> dict[str, Judge]:
    judge = Judge()
    for image in images.names:
        # A gateway puts a seal of its own before each image of another engine.
        if folder := posixpath.dirname(shown_path(name_bytes(image))):
            judge.classify(image, os.fsdecode(folder))
    if not judge.classes_of:
        raise InvalidRequest("the server's images are not in sub-folders, so give --judgments")
    return {"folders": judge}


def judges_in(sources: Sources, images: Images, ids: set[str], notices: list[str]) -> dict[str, Judge]:
    """`ids` are of queries that are defined elsewhere, and so name no image."""
    judges: dict[str, Judge] = defaultdict(Judge)
    stems = [path.resolve().stem for path in sources]
    for (path, statements), stem in zip(sources.items(), stems, strict=True):
        unnamed = stem if stems.count(stem) == 1 else str(path)
        found = images.find((statement.image for statement in statements), path)
        asked = images.find((s.query for s in statements if isinstance(s, Graded)), path).names
        if lost := next((s for s in statements if s.image in found.reasons), None):
            first = f"{lost.image[0]!r}{f' on line {lost.line}' if lost.line else ''}"
            cause = f"{first}: {found.reasons[lost.image]}"
            if not found.names:
                raise InvalidRequest(
                    f"{path} names none of the server's images, such as {min(images.names)!r}; {cause}"
                )
            notices.append(f"{path}: left out {len(found.reasons):,} of its images, such as {cause}")
        for said in statements:
            if (image := found.names.get(said.image)) is None:
                continue
            judge = judges[_folded(said.judge) or unnamed]
            if isinstance(said, Classed):
                judge.classify(image, _folded(said.name))
                continue
            query = next((text for text in said.query if text in ids), asked.get(said.query, said.query[0]))
            if (earlier := judge.graded[query].setdefault(image, said.grade)) != said.grade:
                raise InvalidRequest(
                    f"{path}: line {said.line} gives {image} the grade {said.grade} for {query}, but it "
                    f"already has {earlier}; give each judge a file, or add a column 'judge'"
                )
    return dict(judges)


def _folded(name: str) -> str:
    """One judge or class, typed in two ways, must not become two."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(". ") or name
