"""The choices for training a replica."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from ews_core.errors import InputError
from ews_core.models import Activity
from ews_core.models.activity import ASSESSMENT_ROLES, LOG_ROLES, RECORD_ROLES
from ews_core.models.recipe import LAST_DAY
from pages.parts.model_bench import Bench
from pages.parts.text import note, plain
from pages.parts.uploads import held
from pages.parts.workspace import Workspace

PLAIN = {"smote": False, "grid_search": False}
MODELS: dict[str, tuple[dict[str, Any], str]] = {
    "XGBoost": ({"model": "boosted", **PLAIN}, "Quick, and its scores can be read as chances."),
    "The first paper’s recipe": (
        {"model": "boosted", "smote": True, "grid_search": True},
        "XGBoost with SMOTE and grid search. Slower, and it overstates risk.",
    ),
    "Logistic regression": ({"model": "logistic", **PLAIN}, "The plain baseline on its own."),
    "LSTM": ({"model": "lstm", **PLAIN}, "The second paper’s network. Needs an activity log."),
}
SPLITS = {
    "auto": "By cohort if there is one",
    "chronological": "By cohort",
    "random": "At random",
    "out_of_fold": "Out of fold, to audit everyone",
}


def show(work: Workspace, bench: Bench) -> None:
    """Every widget starts from the bench and writes to it, so a page change loses no choice."""
    roles, columns = bench.settings(work).roles, bench.records.table.columns

    def choice(widget: Callable[..., Any], field: str, label: str, *args: Any, **more: Any) -> None:
        key, value = f"recipe_{field}", getattr(bench.recipe, field)

        def remember() -> None:
            chosen = st.session_state[key]
            bench.recipe = bench.recipe.but(
                **{field: tuple(chosen) if isinstance(chosen, list) else chosen}
            )

        st.session_state[key] = list(value) if isinstance(value, tuple) else value
        widget(label, *args, key=key, on_change=remember, **more)

    def remember_model() -> None:
        bench.recipe = bench.recipe.but(**MODELS[st.session_state["recipe_model"]][0])

    left, right = st.columns(2, gap="large")
    with left:
        st.session_state["recipe_model"] = next(
            (name for name, (its, _) in MODELS.items() if bench.recipe.but(**its) == bench.recipe),
            "XGBoost",
        )
        captions = [caption for _, caption in MODELS.values()]
        st.radio("Model", MODELS, captions=captions, key="recipe_model", on_change=remember_model)
    with right:
        choice(
            st.toggle,
            "sensitive",
            "Let it read the sensitive attributes",
            help="The system that the first paper audited does. Turn this off to see what changes.",
        )
        if roles.population:
            choice(st.toggle, "per_population", plain(f"One model for each {roles.population}"))
        with st.expander("Activity log", expanded=bench.records.sample == "oulad"):
            activity = _activity(bench)
            if activity and isinstance(bench.recipe.day, int):
                choice(st.number_input, "day", "Predict on this day of the course", 1, LAST_DAY)
        with st.expander("Columns and split"):
            note("Ids, and columns that give the outcome away, are left out for you.")
            choice(st.multiselect, "exclude", "Leave out", columns)
            choice(st.multiselect, "include", "Put back", columns)
            choice(st.multiselect, "categories", "Numbers that are codes", columns)
            choice(st.selectbox, "split", "Split", SPLITS, format_func=SPLITS.get)
            for field, label in (
                ("split_column", "Or a column that says train, validation or test"),
                ("person", "The person, if one can have several ids"),
            ):
                choice(st.selectbox, field, label, columns, index=None, placeholder="None")
            choice(st.number_input, "seed", "Seed", 0, 2**31 - 1)
    st.button("Train the replica", type="primary", on_click=bench.train, args=(work, activity))
    if bench.replica:
        note("The new replica replaces this one, with any scenarios pinned on its scores.")


def _activity(bench: Bench) -> Activity | None:
    try:
        preset = bench.preset
    except InputError as error:
        st.error(plain(str(error)))
        return None
    if preset:
        note("This sample brings its own clicks and assessments.")
        return preset
    note("With a log, the model predicts part-way through the course. Without one, at intake.")
    log = held(bench.uploads, "log", "Log (student, date or day, and optionally kind and count)")
    if log is None:
        return None
    work = held(bench.uploads, "assessments", "Assessments (optional)")
    named = bench.activity_columns
    suggested = Activity.of(log, work).suggested(bench.records)

    def ask(title: str, roles: Mapping[str, tuple[str, str]], columns: list[str]) -> None:
        st.markdown(f"**{title}**")
        for role, (meaning, _) in roles.items():
            present = named.get(role, getattr(suggested, role))
            is_start = role == "start"
            options = (
                [*columns, present] if is_start and present not in ("", None, *columns) else columns
            )
            key = f"activity_{role}"

            def remember(role: str = role, key: str = key) -> None:
                named[role] = st.session_state[key] or ""

            if present not in ("", None, *options):
                del named[role]
                present = getattr(suggested, role)
            st.session_state[key] = present or None
            st.selectbox(
                meaning[0].upper() + meaning[1:],
                options,
                index=None,
                placeholder="A column, or a date such as 2024-09-03" if is_start else "None",
                accept_new_options=is_start,
                key=key,
                on_change=remember,
            )

    ask("In the log", LOG_ROLES, log.table.columns)
    if work is not None:
        ask("In the assessments", ASSESSMENT_ROLES, work.table.columns)
    ask("In the records", RECORD_ROLES, bench.records.table.columns)
    return Activity.of(log, work, **named)
