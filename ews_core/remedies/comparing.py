"""Setting up a comparison: the choices, the held-out students and the tiers as they are."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, get_args

from ews_core.auditing import Audit
from ews_core.auditing.ledger import Ledger
from ews_core.auditing.scenarios import Scenario
from ews_core.errors import InputError
from ews_core.remedies import catalogue
from ews_core.remedies.comparison import Comparison, known_names, several
from ews_core.remedies.evidence import Choices, Evidence
from ews_core.remedies.holdout import JudgeOn, hold_out, read_earlier
from ews_core.remedies.judging import Result
from ews_core.remedies.replicas import Workshop, is_audit_of
from ews_core.remedies.rule import scores_of
from ews_core.settings import Settings, Tiers
from ews_core.study import Study

if TYPE_CHECKING:
    from ews_core.models import Recipe, Replica


def compare(
    audit: Audit,
    *,
    attribute: str | None = None,
    attributes: Iterable[str] | None = None,
    only: Iterable[str] | None = None,
    judge_on: JudgeOn = "finished",
    margin: float = 0.03,
    high_chance: float = 0.5,
    medium_chance: float = 0.25,
    trust_scores: bool = False,
    earlier: Any = None,
    replica: "Replica | None" = None,
    settings: Settings | None = None,
    retrain: bool = False,
    progress: Callable[[float, str], None] | None = None,
    threads: int = 0,
) -> Comparison:
    """Fits each remedy, and judges it on students whose outcomes it never saw.

    `attributes` are those that `joint` and `frontier` mend together (all, unless said), and
    `attribute` is the one that the others aim at (that with the surest reach gap, unless said).
    `only` names the remedies to try. `judge_on="current"` fits them for a cohort still under way.
    `margin` is the point on the frontier: how far a group's reach may stray from everyone's.
    `high_chance` and `medium_chance` are where the tiers start without a quota. With
    `trust_scores`, `joint` and expected figures take the scores as chances without calibrating.

    Given `earlier` records with outcomes, and the `settings` that read them as the audit's were
    read, remedies learn from those and are judged on everyone. If the audit is of a `replica`'s
    held-out students, its validation students serve so, and `retrain` adds the remedies that
    train another model. `progress` and `threads` are as in `models.train`.
    """
    scores_of(audit)
    if audit.ledger.priority is not None:
        audit = Audit(Ledger(audit.students), audit.tiers, audit.tolerances)
    together = tuple(dict.fromkeys(several(attributes or audit.students.attributes)))
    if not together:
        raise InputError("Remedies compare groups. Choose at least one attribute (--group).")
    for name in (*together, attribute):
        audit.attribute(name)
    if judge_on not in get_args(JudgeOn):
        raise InputError(f'Judge on "finished" or "current" cohorts, not "{judge_on}".')
    wanted = known_names(names(retrains=False) if only is None else only)
    wanted += names(retrains=True) if retrain else []
    workshop = None
    if replica is not None:
        settings = settings or replica.held_out()[1]
        workshop = Workshop(replica, audit, settings, threads)
        if earlier is None and replica.is_in("validation").any():
            earlier = replica.students("validation")[0]
            trust_scores |= has_learnt_from_validation(replica.card.recipe)
    choices = Choices(attribute, together, margin, high_chance, medium_chance, trust_scores)
    other = None if earlier is None else read_earlier(earlier, settings, audit.students)
    holdout = hold_out(audit, judge_on, other)
    evidence = Evidence(audit, holdout, choices, workshop)
    judged = audit if holdout.judged.all() else audit.among(holdout.judged)
    has_chances = holdout.learn is not None or audit.probability is not None
    expected = evidence.curve(audit) if has_chances and not holdout.measured else None
    baseline = Result(
        "baseline", "Tiers as they are", judged, Scenario(audit.tiers), expected, holdout.measured
    )
    comparison = Comparison(baseline, holdout, audit, evidence, settings)
    return comparison.trying(wanted, progress=progress)


def compare_study(study: Study, tiers: Tiers | None = None, **options: Any) -> Comparison:
    """`compare` for an audit in progress, setting aside any remedy that it has in use."""
    audit, replica = study.audit_of(Scenario(tiers or tiers_without_remedy(study))), study.replica
    replica = replica if replica and is_audit_of(replica, audit) else None
    return compare(audit, replica=replica, settings=study.settings, **options)


def tiers_without_remedy(study: Study) -> Tiers:
    """The tiers on show or, if a remedy has set the number of places, those it started from."""
    rule = study.policy and study.policy.rule and catalogue.read_rule(study.policy.rule)
    return rule.origin.tiers if rule and rule.sets_places else study.settings.tiers


def has_learnt_from_validation(recipe: "Recipe") -> bool:
    """If so, calibrating on the validation students would make the same correction twice.

    SMOTE's scores are inflated however they were fitted, so they are always calibrated.
    """
    return recipe.refit and not recipe.smote


def names(*, retrains: bool) -> list[str]:
    """The remedies that train another model, or those that work on scores alone."""
    return [name for name, remedy in catalogue.remedies().items() if remedy.retrains == retrains]
