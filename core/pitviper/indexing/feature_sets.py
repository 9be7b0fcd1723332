"""The features that a writer extracts. They are the versions that the collection holds, or it is refused."""

import re
from collections.abc import Iterable

from pitviper.errors import InvalidRequest
from pitviper.features.groups import groups_of
from pitviper.index.manifest import FeatureSet, Group

# A group's name is typed in lists, and ends its files' names, where these two endings mean something else.
_GROUP_NAME = re.compile(r"(?!(upload|partial)$)[a-z][a-z0-9_-]{0,63}")


def installed(names: Iterable[str], held: FeatureSet | None = None) -> FeatureSet:
    """Those that are held, and the named ones as this machine has them."""
    feature_set = held or FeatureSet(names=(), groups={})
    for name in names:
        groups = {g.name: Group(version=g.version, kind=g.kind, feature=name) for g in groups_of([name])}
        _check_names(name, groups, feature_set)
        feature_set |= FeatureSet(names=(name,), groups=groups)
    return feature_set


def _check_names(feature: str, groups: Iterable[str], others: FeatureSet) -> None:
    for group in groups:
        if not _GROUP_NAME.fullmatch(group):
            raise InvalidRequest(
                f"the features {feature!r} cannot name a group {group!r}: a name has up to 64 small letters, "
                "digits, - and _, starts with a letter, and is neither upload nor partial"
            )
        owner = others.groups[group].feature if group in others.groups else ""
        if owner and owner.partition(":")[0] != feature.partition(":")[0]:
            raise InvalidRequest(f"the features {feature!r} and {owner!r} both have a group {group!r}")
