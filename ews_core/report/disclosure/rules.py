"""Which counts are hidden, where their students go, and how what is left is written."""

from dataclasses import dataclass

import numpy as np

from ews_core.auditing.counts import Array

SMALL = 10
HIDDEN = "hidden"


@dataclass(frozen=True)
class Rule:
    """How figures are written. Every rule hides the same cells first."""

    label: str
    # Counts are rounded to a multiple of this.
    step: int
    # The fewest students on whom a percentage is given.
    base: float
    # Decimal places of a percentage.
    digits: int

    def rounded(self, count: float) -> int:
        return int(count / self.step + 0.5) * self.step

    def count(self, least: float, most: float | None = None) -> str:
        """
        >>> RULES["standard"].count(1203), RULES["uk"].count(1203), RULES["uk"].count(0, 9)
        ('1,203', '1,205', '<10')
        >>> RULES["standard"].count(31, 40), RULES["standard"].count(0, 18)
        ('31–40', 'hidden')
        """
        most = least if most is None else most
        if least < SMALL and most:
            return f"<{SMALL}" if most < SMALL else HIDDEN
        return "–".join(dict.fromkeys(f"{self.rounded(end):,}" for end in (least, most)))

    def share(self, least: float, most: float | None = None) -> str:
        """
        >>> RULES["standard"].share(0.251), RULES["uk"].share(0.251, 0.3)
        ('25.1%', '25%–30%')
        """
        ends = (least,) if most is None else (least, most)
        return "–".join(dict.fromkeys(f"{end:.{self.digits}%}" for end in ends))


RULES = {
    "standard": Rule("Standard: counts under 10 are hidden", 1, SMALL, 1),
    "uk": Rule("UK: also counts rounded to 5, no percentage on fewer than 22.5", 5, 22.5, 0),
}


@dataclass(frozen=True, eq=False)
class Column:
    """Counts with a known total: the range told for each, and the cell its students are put in.

    In `into`, the place after the last cell stands for no cell at all.
    """

    least: Array
    most: Array
    into: Array


def hide(counts: Array) -> Column:
    """Pools the small cells, with the largest too where their own total would give one away.

    >>> column = hide(np.array([40, 3, 25]))
    >>> column.least.tolist(), column.most.tolist(), column.into.tolist()
    ([34, 0, 25], [43, 9, 25], [0, 0, 2])
    """
    small, total, top = counts < SMALL, int(counts.sum()), SMALL - 1
    least, most, into = counts.copy(), counts.copy(), np.arange(len(counts))
    if not (total and small.any()):
        return Column(least, most, into)
    pooled, cells = int(counts[small].sum()), int(small.sum())
    least[small], most[small], into[small] = 0, top, len(counts)
    # Any one of them could hold nobody, or nine, and leave this total as it is.
    if total < SMALL or SMALL <= pooled <= top * (cells - 1):
        return Column(least, most, into)
    largest = int(counts.argmax())
    together = pooled + int(counts[largest])
    if small[largest] or together < SMALL + top:
        # No cell has room for the small ones, so none is told, nor even which are small.
        least[:], most[:], into[:] = 0, min(total, 2 * top), len(counts)
        return Column(least, most, into)
    least[largest] = max(together - (top if pooled < SMALL else top * cells), SMALL)
    most[largest], into[small] = together, largest
    return Column(least, most, into)


def none_small(counts: Array) -> bool:
    """Whether a finer table on the axes (group, ...) can be told. Only an empty column may be 0."""
    return bool(((counts >= SMALL) | (counts.sum(0) == 0)).all())
