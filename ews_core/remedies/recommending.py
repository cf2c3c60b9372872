"""Which remedy to recommend, if any, and why."""

from collections.abc import Iterable
from dataclasses import dataclass

from ews_core.remedies.harms import NOTABLE
from ews_core.remedies.judging import Result
from ews_core.remedies.rule import UNLAWFUL
from ews_core.wording import counted, points

# The most reach that a recommended remedy may cost.
DEAREST = 0.03
# Remedies whose sure gaps add up to within this of the best are taken as equally good.
NEAR = 0.01
NONE = "None is clearly better than the tiers as they are"


@dataclass(frozen=True)
class Recommendation:
    """`name` is None where no remedy is clearly better. `caveats` belong beside the sentence."""

    name: str | None
    sentence: str
    caveats: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([self.sentence, *self.caveats])


def sure_gaps(result: Result) -> float:
    """The lower bounds of the reach gaps, added up: the part that chance does not explain."""
    return sum(_surely(result, name) for name in result.gaps)


def recommend(before: Result, results: Iterable[Result]) -> Recommendation:
    """A remedy is clearly better if, with the same places, it takes away a third or more of the
    sure gaps, costs little reach, and makes no gap or intersection a concern that was none.
    """
    if not before.has_reach:
        return Recommendation(
            None,
            "No remedy can be recommended: without outcomes, or scores that are chances, nobody "
            "can tell whom each would miss.",
        )
    present, tolerance = sure_gaps(before), before.audit.tolerances.rate
    if all(gaps["eod"].value is None for gaps in before.gaps.values()):
        return Recommendation(None, f"{NONE}: the groups are too small to compare their reach.")
    if present < tolerance / 5:
        return Recommendation(
            None, f"{NONE}: no reach gap is much wider than chance would make it."
        )

    def cost(result: Result) -> float:
        return before.reach - result.reach

    # Ties can keep a rule from filling exactly the same places.
    slack = 0.02 * before.tally().n_flagged.sum() + 1
    same = [each for each in results if abs(each.extra_places) <= slack]
    narrower = [each for each in same if sure_gaps(each) <= present * 2 / 3]
    if not narrower:
        return Recommendation(
            None, f"{NONE}: none narrows the reach gaps much with the same places."
        )
    sound = [
        each
        for each in narrower
        if cost(each) <= DEAREST and not any(warning.concern for warning in each.warnings)
    ]
    if not sound:
        best = min(narrower, key=sure_gaps)
        fault = f"costs {points(cost(best), 1)} of reach"
        fault = fault if cost(best) > DEAREST else str(best.warnings[0])
        return Recommendation(None, f"{NONE}: “{best.title}” narrows the gaps most, but {fault}.")
    least = min(map(sure_gaps, sound))
    best = min(
        (each for each in sound if sure_gaps(each) <= least + NEAR),
        key=lambda each: (each.uses_groups, sum(_gap(each, n) for n in each.gaps) + cost(each)),
    )
    return Recommendation(best.name, _reason(before, best), tuple(_caveats(before, best)))


def _gap(result: Result, attribute: str) -> float:
    return result.gaps[attribute]["eod"].value or 0


def _surely(result: Result, attribute: str) -> float:
    return (result.gaps[attribute]["eod"].interval or (0,))[0]


def _goes(before: Result, after: Result, attribute: str) -> str:
    verb = "goes" if after.measured else "is expected to go"
    return (
        f"reach gap by {before.audit.title(attribute)} {verb} from "
        f"{_gap(before, attribute) * 100:.0f} to {points(_gap(after, attribute))}"
    )


def _reason(before: Result, best: Result) -> str:
    name = max(before.gaps, key=lambda name: _surely(before, name) - _surely(best, name))
    return (
        f"“{best.title}” is recommended: with the same places, the {_goes(before, best, name)}, "
        f"and {best.change_in_reach}."
    )


def _caveats(before: Result, best: Result) -> Iterable[str]:
    if best.uses_groups:
        yield UNLAWFUL
    if best.warnings:
        yield f"Under it, {best.warnings[0]}."
    # A reader who sees a gap grow with no mark on it is owed the reason.
    notable = before.audit.tolerances.rate * NOTABLE
    for name, gaps in best.gaps.items():
        pair, grown = gaps["eod"].between, _gap(best, name) - _gap(before, name)
        if pair and grown > notable and not _surely(best, name):
            labels, was, now = (
                before.audit.attribute(name).labels,
                before.tally(name),
                best.tally(name),
            )
            at = min(map(labels.index, pair), key=now.at_risk.__getitem__)
            had, has = round(was.tp[at]), round(now.tp[at])
            change = f", of whom it reaches {has:,} rather than {had:,}" * (had != has)
            yield (
                f"The {_goes(before, best, name)}, which could be chance: “{labels[at]}” has only "
                f"{counted(now.at_risk[at], 'non-completer')}{change}."
            )
