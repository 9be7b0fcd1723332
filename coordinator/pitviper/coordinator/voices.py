"""One method's voices: a weighed query for each group that has anything to say, and for typed words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pitviper.coordinator.blend import Lesson, boost, fitting, learn, teachers, usual_weights
from pitviper.coordinator.collections.pools import PooledGroup, TermWeigher
from pitviper.coordinator.examples import Marked
from pitviper.coordinator.schemes import DEFAULT_SCHEME, scheme_named
from pitviper.coordinator.weighers.centred import VectorWeigher
from pitviper.coordinator.weighers.histograms import HistogramWeigher
from pitviper.coordinator.weighers.objects import ObjectWeigher, WeighedScene
from pitviper.coordinator.weighers.weighed import Pruning, Weighed
from pitviper.errors import InvalidRequest
from pitviper.features.colour import has_coloured_ground
from pitviper.features.kinds import Blocks, Vectors, Words
from pitviper.proto.v1 import coordinator_pb2 as wire

_Heard = Sequence[tuple[PooledGroup, Sequence[bytes]]]

_LONE = np.ones(1)
# For a photograph and for a drawing, where every other group weighs 1.
_OBJECTS_OUTSIDE_THE_BLEND = 0.3, 4.0
# However many groups of pictures a blend has, words keep their standing beside them all.
_WORDS_BESIDE_PICTURES, _TYPED_BESIDE_PICTURES = 0.25, 0.5


class Leaf(NamedTuple):
    method: wire.Method
    groups: Sequence[PooledGroup]


class Voice(NamedTuple):
    group: PooledGroup
    weighed: Weighed
    weight: float
    is_typed: bool = False


class Chorus:
    def __init__(
        self,
        leaf: Leaf,
        examples: Sequence[Marked],
        words: Sequence[wire.Words],
        objects: Sequence[int],
        features: int,
    ) -> None:
        self._method, self._words = leaf.method, words
        self._scheme = scheme_named(leaf.method.weighting)
        self._pruning = Pruning(leaf.method.percentage, features)
        # Another weighting is asked for to see what it does, so the blend then leaves it as it is.
        self._learns = leaf.method.blend and leaf.method.weighting == DEFAULT_SCHEME
        self._stated = {group.name: self._stated_weight(group) * group.favour for group in leaf.groups}
        groups = [group for group in leaf.groups if self._stated[group.name] and _can_hear(group, examples)]
        self._relevances = [example.relevance for example in examples]
        usual = usual_weights({group.name: group.kind for group in groups}, self._relevances)
        self._usual = {
            g.name: usual[g.name] if self._learns or isinstance(g.kind, Vectors) else 1 for g in groups
        }
        self.scenes: list[WeighedScene | None] = []
        """One if the method matches objects: None if its query is blank."""
        heard = [(group, [_row_of(example, group) for example in examples]) for group in groups if examples]
        voices = list(self._by_examples(heard, objects))
        if scene := next(filter(None, self.scenes), None):
            flatness = _flatness(scene, heard)
            voices = [self._fitted(voice, scene, flatness) for voice in voices]
        voices += self._typed(groups)
        if self._learns:
            voices = _beside_pictures(voices)
        voices = [voice._replace(weight=voice.weight * self._stated[voice.group.name]) for voice in voices]
        self.voices = _joined(voices) if self._scheme.joint else voices

    def _stated_weight(self, group: PooledGroup) -> float:
        return self._method.groups.get(
            group.name, float(self._method.blend or not isinstance(group.kind, Vectors))
        )

    def _weigher(self, group: PooledGroup) -> TermWeigher | ObjectWeigher:
        return (
            group.weigher.damped
            if self._learns and isinstance(group.weigher, HistogramWeigher)
            else group.weigher
        )

    def _lesson(self, heard: _Heard) -> Lesson:
        if not self._learns:
            return Lesson(self._scheme.factors(self._relevances), {})
        chosen, likenesses = teachers(self._relevances), {}
        for group, rows in heard if chosen else ():
            if not isinstance(weigher := self._weigher(group), ObjectWeigher | HistogramWeigher):
                likenesses[group.name] = weigher.likenesses([rows[number] for number in chosen])
        weights = {name: weight * self._stated[name] for name, weight in self._usual.items()}
        return learn(self._relevances, likenesses, weights)

    def _by_examples(self, heard: _Heard, objects: Sequence[int]) -> Iterator[Voice]:
        factors, boosts = self._lesson(heard)
        for group, rows in heard:
            weight, weigher = self._usual[group.name] * boosts.get(group.name, 1), self._weigher(group)
            if isinstance(weigher, ObjectWeigher):
                self.scenes.append(
                    scene := weigher.weigh(rows, self._relevances, self._method.descriptors, objects)
                )
                if scene:
                    learnt = boost(scene.learnt.first_scores, scene.learnt.grades) if self._learns else 1
                    yield Voice(group, scene.weighed, weight * learnt)
            elif (weighed := weigher.weigh(rows, factors, self._scheme, self._pruning)) and weighed.norm >= 1:
                yield Voice(group, weighed, weight)

    def _fitted(self, voice: Voice, scene: WeighedScene, flatness: float) -> Voice:
        if self._learns:
            return voice._replace(weight=voice.weight * fitting(voice.group.kind, flatness))
        if voice.weighed is scene.weighed:
            return voice._replace(weight=float(np.interp(flatness, (0, 1), _OBJECTS_OUTSIDE_THE_BLEND)))
        return voice

    def _typed(self, groups: Sequence[PooledGroup]) -> Iterator[Voice]:
        for typed in self._words:
            for group in groups:
                if (typed.group, typed.version) != (group.name, group.version) or not typed.typed:
                    continue
                if isinstance(group.weigher, ObjectWeigher) or not group.kind.is_row(typed.typed):
                    raise InvalidRequest(f"the typed words are not a row of {group.name}")
                if isinstance(group.weigher, VectorWeigher):
                    weighed = group.weigher.weigh_caption(typed.typed)
                else:
                    weighed = group.weigher.weigh([typed.typed], _LONE, self._scheme, self._pruning)
                if weighed and weighed.norm >= 1:
                    yield Voice(group, weighed, 1, is_typed=True)


def _can_hear(group: PooledGroup, examples: Sequence[Marked]) -> bool:
    """An example from a collection without objects still counts in the other groups."""
    return not isinstance(group.weigher, ObjectWeigher) or all(group.name in e.rows for e in examples)


def _flatness(scene: WeighedScene, heard: _Heard) -> float:
    """Objects are blind to the ground, so they must not drown the groups that see a coloured one."""
    colours = (
        group.kind.values_of(rows[scene.position])
        for group, rows in heard
        if group.name == "colour-blocks" and isinstance(group.kind, Blocks)
    )
    return scene.flatness / 2 if any(map(has_coloured_ground, colours)) else scene.flatness


def _is_of_pictures(voice: Voice) -> bool:
    return not (voice.is_typed or isinstance(voice.group.kind, Words))


def _beside_pictures(voices: Sequence[Voice]) -> list[Voice]:
    pictures = sum(voice.weight for voice in voices if _is_of_pictures(voice)) or 1.0
    standing = {False: _WORDS_BESIDE_PICTURES * pictures, True: _TYPED_BESIDE_PICTURES * pictures}
    return [v if _is_of_pictures(v) else v._replace(weight=v.weight * standing[v.is_typed]) for v in voices]


def _joined(voices: Sequence[Voice]) -> list[Voice]:
    """Blocks and histograms keep their weight beside the others, and divide it by the size of their sums."""
    joint = [voice for voice in voices if voice.group.kind.type in ("blocks", "histogram")]
    weight, mass = sum(v.weight for v in joint), sum(v.weight * v.weighed.mass for v in joint)
    others = [voice for voice in voices if not any(voice is other for other in joint)]
    return [*others, *(v._replace(weight=weight * (v.weight * v.weighed.mass / mass)) for v in joint)]


def _row_of(example: Marked, group: PooledGroup) -> bytes:
    version, row = example.rows.get(group.name, (None, b""))
    if version != group.version and isinstance(group.kind, Words):
        return b""
    if version != group.version or not group.kind.is_row(row):
        raise InvalidRequest(
            f"collection {group.collections[0]!r} holds {group.name} version {group.version}, "
            "and the example does not"
        )
    return row
