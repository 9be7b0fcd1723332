"""The slow, obvious scorer. It shares no code with the product."""

import math
import struct
from collections import Counter, defaultdict
from typing import NamedTuple


def terms_of(kind, row):
    """{term: frequency from 0 to 1}."""
    if kind.type == "words":
        return {term: byte / 255 for term, byte in struct.iter_unpack("<QB", row)}
    if kind.type == "histogram":
        return {term: byte / 255 for term, byte in enumerate(row) if byte}
    values = list(row) if kind.values > 16 else [half for byte in row for half in (byte % 16, byte // 16)]
    return {
        position * kind.values + value: 1.0
        for position, value in enumerate(values[: kind.positions])
        if value >= kind.first_value
    }


def reference_scores(
    kinds, images, examples, weighting="classical-idf", percentage=100, groups=None, typed=b""
):
    """{path: score}, for `images` as {path: {group: row}} and `examples` as [(relevance, {group: row})]."""
    voices, pictures = [], []
    for group, kind in kinds.items():
        if weight := (groups or {}).get(group, 1):
            held = {path: terms_of(kind, rows[group]) for path, rows in images.items()}
            graded = [(relevance, terms_of(kind, rows[group])) for relevance, rows in examples]
            voice = _voice(kind.type, held, graded, weighting, percentage, weight)
            (voices if kind.type == "words" or weighting != "paper" else pictures).append(voice)
            if kind.type == "words":
                voices.append(_voice("words", held, [(1, terms_of(kind, typed))], weighting, 100, weight))
    if pictures := [voice for voice in pictures if voice.norm]:
        sums = {path: sum(voice.weight * voice.sums[path] for voice in pictures) for path in images}
        norm = sum(voice.weight * voice.norm for voice in pictures)
        voices.append(_Voice(sums, norm, sum(voice.weight for voice in pictures)))
    voices = [voice for voice in voices if voice.norm]
    total = sum(voice.weight for voice in voices)
    return {path: sum(v.weight / total * v.sums[path] / v.norm for v in voices) for path in images}


class _Voice(NamedTuple):
    sums: dict
    norm: float
    weight: float


def _voice(kind, held, graded, weighting, percentage, weight):
    holders = Counter(term for terms in held.values() for term in terms)
    sides, means = [], []
    for sign, strength in ((1, 1), (-1, 0.5)):
        marks = [(sign * relevance, terms) for relevance, terms in graded if sign * relevance > 0]
        if weighting == "paper":
            strength = sum(grade for grade, _ in marks) / max(1, len(graded))
        means.append(_mean(marks))
        sides.append(defaultdict(float, {term: strength * f for term, f in means[-1].items()}))

    def rarity(term):
        return _rarity(kind, weighting, holders[term] / len(held))

    def length(terms):
        if (kind, weighting) not in _BY_LENGTH:
            return 1
        return math.sqrt(sum(rarity(term) * d * d for term, d in terms.items())) or 1

    query = {t: sides[0][t] - sides[1][t] for t in {*sides[0], *sides[1]} if rarity(t)}
    heaviest = max(map(abs, query.values()), default=0) or 1
    worth = {t: rarity(t) * _emphasis(kind, weighting, abs(q), heaviest) for t, q in query.items()}
    if kind == "blocks":
        by_weight = sorted(
            query, key=lambda t: (-struct.unpack("f", struct.pack("f", abs(query[t]) * worth[t]))[0], t)
        )
        query = {term: query[term] for term in by_weight[: max(1, int(len(query) * percentage / 100))]}

    def score(q, terms):
        return sum(worth[t] * _match(kind, weighting, q[t], terms[t]) for t in query if t in terms)

    own, own_length = max(
        ((score(q, mean), length(mean)) for q, mean in zip(sides, means, strict=True)),
        key=lambda side: side[0],
    )
    return _Voice(
        {path: score(query, terms) / length(terms) for path, terms in held.items()}, own / own_length, weight
    )


_BY_LENGTH = {("blocks", "best-fully-weighted"), ("blocks", "standard-tf"), ("histogram", "standard-tf")}


def _mean(marks):
    mean = defaultdict(float)
    for grade, terms in marks:
        for term, frequency in terms.items():
            mean[term] += grade * frequency / sum(grade for grade, _ in marks)
    return dict(mean)


def _rarity(kind, weighting, cf):
    if kind == "histogram" and weighting != "paper":
        return 1
    if not cf:
        return 0
    if kind == "words":
        return math.log(1 + 1 / cf)
    if weighting in ("classical-idf", "paper", "best-fully-weighted"):
        return math.log(1 / cf) ** 2
    offset = {"binary-term": 0.9999, "best-probabilistic": 0.999}.get(weighting)
    return max(0, math.log(1 / cf - offset)) if offset else 1


def _emphasis(kind, weighting, q, heaviest):
    if weighting == "best-fully-weighted" and kind != "words":
        return 0.5 + 0.5 * q / heaviest
    return q if (kind, weighting) == ("blocks", "standard-tf") else 1


def _match(kind, weighting, q, d):
    if kind == "blocks" or (kind, weighting) == ("histogram", "probability"):
        return q
    if (kind, weighting) == ("histogram", "paper"):
        return q * d
    intersection = math.copysign(min(abs(q), d), q)
    return intersection * (0.5 + 0.5 * d if (kind, weighting) == ("histogram", "best-probabilistic") else 1)
