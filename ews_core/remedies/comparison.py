"""Every remedy on equal terms: the same students, groupings and places."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from ews_core.auditing import Audit
from ews_core.auditing.tables import Row
from ews_core.errors import InputError
from ews_core.remedies import catalogue
from ews_core.remedies.applying import origin_of
from ews_core.remedies.catalogue.joint import weighted
from ews_core.remedies.evidence import Choices, Evidence
from ews_core.remedies.holdout import Holdout
from ews_core.remedies.judging import Result
from ews_core.remedies.placing import audit_of, scenario_of
from ews_core.remedies.recommending import Recommendation, recommend
from ews_core.remedies.replicas import Retrained
from ews_core.remedies.rule import Rule
from ews_core.settings import Settings
from ews_core.wording import counted

if TYPE_CHECKING:
    import pandas as pd


MARGINS = (0.15, 0.10, 0.07, 0.05, 0.03, 0.02, 0.01, 0.0)


@dataclass(frozen=True, eq=False)
class Comparison:
    """`comparison["joint"]` is one remedy's `Result`; iterating gives them all."""

    # The tiers as they are, on the judged students.
    baseline: Result
    holdout: Holdout
    _audit: Audit = field(repr=False)
    _evidence: Evidence = field(repr=False)
    _settings: Settings | None = field(repr=False)
    results: dict[str, Result] = field(default_factory=dict)
    # The remedies that these records do not allow, each with what it lacks.
    unavailable: dict[str, str] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results.values())

    def __getitem__(self, name: str) -> Result:
        (name,) = known_names(name)
        if name in self.unavailable:
            raise InputError(f'The remedy "{name}" cannot be tried. {self.unavailable[name]}')
        if name not in self.results:
            raise InputError(f'"{name}" was not compared. Choose from {", ".join(self.results)}.')
        return self.results[name]

    def __repr__(self) -> str:
        return f"{self.recommendation} {self.terms}"

    @property
    def attribute(self) -> str:
        """What the remedies for one attribute aim at."""
        return self._evidence.attribute

    @property
    def choices(self) -> Choices:
        return self._evidence.choices

    @cached_property
    def recommendation(self) -> Recommendation:
        return recommend(self.baseline, self)

    @property
    def terms(self) -> str:
        """Who was learnt from and who was judged, in a sentence or two."""
        holdout = self.holdout
        who = "" if holdout.judged_on == "everyone" else f"{holdout.judged_on}, "
        text = f"Fitted to {holdout.fitted_to}; judged on {who}{counted(holdout.judged.sum())}."
        if holdout.measured:
            return text
        if self.baseline.has_reach:
            return (
                f"{text} Reach, false alarms and their gaps are expected from the scores, not "
                "measured."
            )
        return f"{text} Only flagging can be compared."

    def rows(self) -> list[Row]:
        """One row for each remedy, after one for the tiers as they are."""
        return [
            {
                "remedy": result.name,
                "title": result.title,
                "uses_groups": result.uses_groups,
                "basis": "measured" if result.measured else "expected",
                **result.figures,
            }
            for result in (self.baseline, *self)
        ]

    def table(self) -> "pd.DataFrame":
        """`rows`, with every attribute's gaps as "ATTRIBUTE: METRIC", and what each harms."""
        import pandas as pd

        rows = self.rows()
        for row, result in zip(rows, (self.baseline, *self), strict=True):
            for name, gaps in result.gaps.items():
                for metric, gap in gaps.items():
                    row[f"{name}: {metric}"] = gap.value
                    row[f"{name}: {metric}_interval"] = gap.interval
            row["warnings"] = "; ".join(map(str, result.warnings))
        return pd.DataFrame(rows).set_index("remedy")

    def moves(self) -> "pd.DataFrame":
        """For each remedy and group, how many students gain a flag and how many lose one."""
        import pandas as pd

        return pd.DataFrame(
            {"remedy": result.name, "attribute": name, **row}
            for result in self
            for name in result.gaps
            for row in result.moves(name)
        )

    def frontier(self) -> list[Row]:
        """Reach and the reach gaps as they are, then as the margin tightens."""
        if not self.baseline.has_reach:
            return []
        return self._evidence.present.ledger.keep("frontier", self._frontier)

    def _frontier(self) -> list[Row]:
        rows = []
        for margin in (None, *MARGINS):
            result = self.baseline
            if margin is not None:
                result = self._judge("frontier", "", weighted(self._evidence, margin))
            gaps = {name: result.gaps[name]["eod"] for name in self.choices.attributes}
            rows.append(
                {"margin": margin, "reached": result.figures["reached"]}
                | {"non_completers_reached": float(result.tally().tp.sum())}
                | {"gaps": {name: gap.value for name, gap in gaps.items()}}
            )
        return rows

    def to_dict(self) -> dict[str, Any]:
        """What `ews-audit remedies --json` prints."""
        found = {}
        for row, result in zip(self.rows(), (self.baseline, *self), strict=True):
            found[row.pop("remedy")] = row | {
                "attributes": {
                    name: {
                        "gaps": {metric: asdict(gap) for metric, gap in gaps.items()},
                        "groups": {move.pop("group"): move for move in result.moves(name)},
                    }
                    for name, gaps in result.gaps.items()
                },
                "opened": [asdict(each) for each in result.opened],
                "harmed": [asdict(each) for each in result.harmed],
                "rule": result.rule
                and {"text": result.rule.describe(), "table": result.rule_rows()},
            }
        return {
            "students": int(self.holdout.judged.sum()),
            "held_out": self.holdout.method,
            "basis": "measured" if self.holdout.measured else "expected",
            "terms": self.terms,
            "attribute": self.attribute,
            "recommendation": asdict(self.recommendation),
            "baseline": found.pop(self.baseline.name),
            "remedies": found,
            "unavailable": self.unavailable,
        }

    def trying(
        self,
        only: Iterable[str],
        *,
        progress: Callable[[float, str], None] | None = None,
        **changes: float,
    ) -> "Comparison":
        """This comparison with these remedies fitted too, or again with other choices."""
        evidence, known = copy(self._evidence), catalogue.remedies()
        evidence.choices = replace(evidence.choices, **changes)  # type: ignore[arg-type]
        wanted, results, unavailable = known_names(only), dict(self.results), dict(self.unavailable)
        margin = f"±{evidence.choices.margin * 100:g}"
        slow = [name for name in wanted if known[name].retrains]
        for name in wanted:
            title = known[name].title.format(attribute=evidence.attribute, margin=margin)
            if evidence.workshop and progress and name in slow:
                evidence.workshop.report(progress, title, slow.index(name), len(slow))
            try:
                rule = known[name].fit(evidence)
            except InputError as error:
                unavailable[name] = str(error)
            else:
                results[name] = self._judge(name, title, rule)
        results = {name: results[name] for name in known if name in results}
        return replace(self, _evidence=evidence, results=results, unavailable=unavailable)

    def everyone(self, name: str) -> Audit:
        """The remedy on all the students, judged or not, with one set of cut-offs."""
        result = self[name]
        assert result.rule is not None
        if self.holdout.method == "current_cohort":
            # These are the tiers that people will act on, so they are exactly those judged.
            return result.audit
        return audit_of(scenario_of(result.rule, self._audit, None, result.scored), self._audit)

    def _judge(self, name: str, title: str, rule: Rule) -> Result:
        audit, judged, workshop = self._audit, self.baseline.audit, self._evidence.workshop
        scored = None
        if workshop and isinstance(rule, Retrained):
            scored = workshop.scored(rule, judged)
        fitted_to = "the replica's training students" if scored else self.holdout.fitted_to
        origin = origin_of(rule, audit, self._settings, title, fitted_to)
        rule = msgspec.structs.replace(rule, origin=origin)
        scenario = scenario_of(rule, audit, judged.students.selected, scored)
        return replace(
            self.baseline,
            name=name,
            title=title,
            audit=audit_of(scenario, audit),
            scenario=scenario,
            rule=rule,
            before=self.baseline,
            scored=scored,
        )


def known_names(given: Iterable[str]) -> list[str]:
    """In the catalogue's order, however they were spelt."""
    known = catalogue.remedies()
    wanted = [name.strip().lower().replace("-", "_") for name in several(given)]
    if strange := [name for name in wanted if name not in known]:
        raise InputError(f'There is no remedy "{strange[0]}". Choose from {", ".join(known)}.')
    return [name for name in known if name in wanted]


def several(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
