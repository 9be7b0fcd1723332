"""The slow, obvious scorer. It shares no code with the product."""

import math
from collections import Counter, defaultdict


def terms_of(kind, row):
    """{term: frequency from 0 to 1}."""
    if kind.type == "histogram":
        return {term: byte / 255 for term, byte in enumerate(row) if byte}
    values = list(row) if kind.values > 16 else [half for byte in row for half in (byte % 16, byte // 16)]
    return {
        position * kind.values + value: 1.0
        for position, value in enumerate(values[: kind.positions])
        if value >= kind.first_value
    }


def reference_scores(kinds, images, examples):
    """{path: score}, for `images` as {path: {group: row}} and `examples` as [(relevance, {group: row})]."""
    by_group = []
    for group, kind in kinds.items():
        held = {path: terms_of(kind, rows[group]) for path, rows in images.items()}
        holders = Counter(term for terms in held.values() for term in terms)
        if kind.type == "histogram":
            rarity = defaultdict(lambda: 1.0)
        else:
            rarity = defaultdict(float, {t: math.log(len(images) / n) ** 2 for t, n in holders.items()})
        liked = _mean(kind, [(r, rows[group]) for r, rows in examples if r > 0])
        unliked = _mean(kind, [(-r, rows[group]) for r, rows in examples if r < 0])
        query = {term: liked[term] - 0.5 * unliked[term] for term in {*liked, *unliked}}
        norm = max(
            sum(f * rarity[t] for t, f in liked.items()), sum(f * rarity[t] for t, f in unliked.items()) / 2
        )
        if norm:
            by_group.append({path: _match(query, terms, rarity) / norm for path, terms in held.items()})
    return {path: sum(scores[path] for scores in by_group) / max(1, len(by_group)) for path in images}


def _mean(kind, graded_rows):
    mean = defaultdict(float)
    for grade, row in graded_rows:
        for term, frequency in terms_of(kind, row).items():
            mean[term] += grade * frequency / sum(grade for grade, _ in graded_rows)
    return mean


def _match(query, terms, rarity):
    shared = (term for term in terms if term in query)
    return sum(math.copysign(min(abs(query[t]), terms[t]), query[t]) * rarity[t] for t in shared)
