"""The rule of `hide`, applied first to everyone's outcomes and then to each attribute's groups."""

from dataclasses import dataclass

import numpy as np

from ews_core.auditing.counts import OUTCOMES, Array, Tally
from ews_core.records.students import UNKNOWN
from ews_core.report.disclosure.rules import SMALL, hide


@dataclass(frozen=True, eq=False)
class End(Tally):
    """One end of each count's range. Sizes can be known where the outcomes in them are not."""

    # On the axes (group, flagged).
    sizes: Array

    @property
    def n(self) -> Array:
        return self.sizes.sum(-1)

    @property
    def n_flagged(self) -> Array:
        return self.sizes[..., 1]


class Pooling:
    """The number of students and the number flagged are taken as public, unless under 10.

    So where few of all those flagged (or not flagged) have some outcome, they are given the
    commonest outcome instead. Arrays are on the axes (outcome, flagged).
    """

    def __init__(self, everyone: Tally) -> None:
        (cells,) = _cells(everyone)
        self.kept = (cells.sum(0) == 0) | (cells.sum(0) >= SMALL)
        self.outcome = np.repeat(np.arange(OUTCOMES, dtype=np.int8)[:, None], 2, axis=1)
        least, self._most = cells.copy(), cells.copy()
        for flagged in range(2):
            # An outcome that nobody has is no secret.
            present = np.flatnonzero(cells[:, flagged])
            column = hide(cells[present, flagged])
            least[present, flagged], self._most[present, flagged] = column.least, column.most
            self.outcome[present, flagged] = np.append(present, UNKNOWN)[column.into]
        # How many of a count, as pooled, may have had another outcome.
        self._doubt = np.where(least > 0, self._most - least, cells.sum())
        merged, left_out = self._merged(cells[None]), ~self.kept * (SMALL - 1)
        sizes = merged.sum(1) * self.kept
        self.everyone = _end(least[None], sizes), _end(self._most[None], sizes + left_out)

    def groups(self, tally: Tally) -> tuple[tuple[End, End], Array]:
        """Each group's range, and the group that each cell's students are put in.

        Both have one more group, for students who are put in none.
        """
        cells = self._merged(_cells(tally))
        pool, present = len(cells), np.flatnonzero(tally.n)
        least, most = np.zeros((2, pool + 1, OUTCOMES, 2), int)
        into = np.full(least.shape, pool, np.int32)
        for outcome, flagged in np.ndindex(OUTCOMES, 2):
            column, at = hide(cells[present, outcome, flagged]), (present, outcome, flagged)
            least[at], most[at] = column.least, column.most
            into[at] = np.append(present, pool)[column.into]
        fewest = np.maximum(least - self._doubt, 0)
        greatest = np.minimum(most[:, self.outcome, np.arange(2)], self._most)
        return (_end(fewest, least.sum(1)), _end(greatest, most.sum(1))), into

    def _merged(self, cells: Array) -> Array:
        merged = np.zeros_like(cells)
        for outcome, flagged in np.ndindex(OUTCOMES, 2):
            merged[:, self.outcome[outcome, flagged], flagged] += cells[:, outcome, flagged]
        return merged


def _cells(tally: Tally) -> Array:
    return np.stack([tally.total - tally.flagged, tally.flagged], axis=-1)


def _end(cells: Array, sizes: Array) -> End:
    return End(cells[..., 1], cells.sum(-1), sizes)
