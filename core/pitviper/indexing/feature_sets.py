"""The features that a writer extracts. They are the versions that the collection holds, or it is refused."""

from collections.abc import Iterable

from pitviper.features.groups import groups_of
from pitviper.index.manifest import FeatureSet, Group


def installed(names: Iterable[str], held: FeatureSet | None = None) -> FeatureSet:
    """Those that are held, and the named ones as this machine has them."""
    feature_set = held or FeatureSet(names=(), groups={})
    for name in names:
        groups = {g.name: Group(version=g.version, kind=g.kind, feature=name) for g in groups_of([name])}
        feature_set |= FeatureSet(names=(name,), groups=groups)
    return feature_set
