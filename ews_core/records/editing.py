"""Changes to an attribute's groups that keep the rest of the settings in step."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict, replace

from ews_core.errors import InputError
from ews_core.records.attributes import grouping_of
from ews_core.records.spelling import key, tidy
from ews_core.settings import Grouping, Settings
from ews_core.wording import quoted


def regrouped(settings: Settings, name: str, **changes: Any) -> Settings:
    others = {
        other: found for other, found in settings.groupings.items() if key(other) != key(name)
    }
    changed = replace(grouping_of(settings, name), **changes)
    return replace(settings, groupings=others | {name: changed})


def original(grouping: Grouping) -> Grouping:
    return Grouping(age_on=grouping.age_on, title=grouping.title)


def retitled(settings: Settings, name: str, title: str) -> Settings:
    return regrouped(settings, name, title=tidy(title) or UNSET)


def restored(settings: Settings, name: str) -> Settings:
    """With the column's groups as they first were. An audit narrowed by them is widened again."""
    settings = regrouped(settings, name, **asdict(original(grouping_of(settings, name))))
    return replace(settings, only={c: v for c, v in settings.only.items() if key(c) != key(name)})


def band_starts(text: str) -> tuple[float, ...]:
    """
    >>> band_starts("19, 21 26")
    (19.0, 21.0, 26.0)
    """
    try:
        return tuple(float(start) for start in re.split(r"[,;\s]+", text) if start)
    except ValueError:
        raise InputError(
            f"Give the starts of bands as rising numbers, such as 19, 21, 26, not {quoted(text)}."
        ) from None


def banded(settings: Settings, name: str, text: str) -> Settings:
    """With new bands, or with none. Names given to the old bands lapse."""
    bands = band_starts(text)
    return regrouped(restored(settings, name), name, bands=bands, codes=not bands)


def renamed(settings: Settings, name: str, labels: Sequence[str], new: str) -> Settings:
    """With the groups now shown as `labels` under one new name, which merges them."""
    new, old = tidy(new), set(map(key, labels))
    if not (labels and new):
        raise InputError("Choose one group or more, and type the name to give them.")
    grouping = grouping_of(settings, name)

    def follow(label: str) -> str:
        return new if key(label) in old else label

    earlier = {value: follow(label) for value, label in grouping.rename.items()}
    taken = set(map(key, earlier))
    settings = regrouped(
        settings,
        name,
        rename=earlier | {label: new for label in labels if key(label) not in taken},
        order=tuple(dict.fromkeys(map(follow, grouping.order))),
        reference=grouping.reference and follow(grouping.reference),
    )
    only = {
        column: tuple(dict.fromkeys(map(follow, kept))) if key(column) == key(name) else kept
        for column, kept in settings.only.items()
    }
    return replace(settings, only=only)
