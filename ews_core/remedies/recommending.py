"""Which remedy to recommend, if any, and why."""

from collections.abc import Iterable
from dataclasses import dataclass

from ews_core.remedies.judging import Result
from ews_core.wording import points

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
    return sum(gaps["eod"].interval[0] for gaps in result.gaps.values() if gaps["eod"].interval)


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
        return before.figures["reached"] - result.figures["reached"]

    # Ties can keep a rule from filling exactly the same places.
    slack = 0.02 * before.tally().n_flagged.sum() + 1
    same = [each for each in results if abs(each.figures["extra_places"]) <= slack]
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
        key=lambda each: (each.uses_groups, _all_gaps(each) + cost(each)),
    )
    return Recommendation(best.name, _reason(before, best), tuple(_caveats(best)))


def _all_gaps(result: Result) -> float:
    return sum(gaps["eod"].value or 0 for gaps in result.gaps.values())


def _reason(before: Result, best: Result) -> str:
    def gap(result: Result, name: str) -> float:
        return result.gaps[name]["eod"].value or 0

    def surely(result: Result, name: str) -> float:
        return (result.gaps[name]["eod"].interval or (0,))[0]

    name = max(before.gaps, key=lambda name: surely(before, name) - surely(best, name))
    goes = "goes" if best.measured else "is expected to go"
    return (
        f"“{best.title}” is recommended: with the same "
        f"places, the reach gap by {name} {goes} from {gap(before, name) * 100:.0f} to "
        f"{points(gap(best, name))}, and {best.reach_against(before)}."
    )


def _caveats(best: Result) -> Iterable[str]:
    if best.uses_groups:
        yield "It uses a student's group to decide, which is unlawful in some places."
    if best.warnings:
        yield f"Under it, {best.warnings[0]}."
