"""OULAD to audited scores as an analyst would write it: `python pandas_oulad.py FOLDER`."""

import json
import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

DAY = 70
COURSE = ["code_module", "code_presentation"]
KEY = [*COURSE, "id_student"]
GROUPS = ["gender", "region", "imd_band", "age_band", "disability"]


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(sys.argv[1], f"{name}.csv"), na_values="?")


students = read("studentInfo").merge(read("studentRegistration"), on=KEY)
students = students[~(students.date_unregistration < DAY)].set_index(KEY)

clicks = read("studentVle")
clicks = clicks[clicks.date < DAY].merge(read("vle")[["id_site", "activity_type"]], on="id_site")
clicks["week"] = (clicks.date // 7).clip(lower=-1)
weekly = clicks.groupby([*KEY, "week"]).agg(
    clicks=("sum_click", "sum"),
    days=("date", "nunique"),
    rows=("date", "size"),
    kinds=("activity_type", "nunique"),
)
weekly = weekly.unstack().reindex(students.index).fillna(0)
summary = clicks.groupby([*KEY, "activity_type"]).sum_click.sum().unstack()
summary = summary.reindex(students.index).fillna(0)
summary["last_active"] = clicks.groupby(KEY).date.max()
for series in ("clicks", "days"):
    for weeks in (2, 4, 11):
        summary[f"{series}_last_{weeks}"] = weekly[series].iloc[:, -weeks:].sum(axis=1)
weekly.columns = [f"{series}_{week}" for series, week in weekly.columns]

calendar = read("assessments")
work = read("studentAssessment").merge(calendar, on="id_assessment")
work = work[work.date_submitted < DAY].sort_values("date")
work = work.assign(
    early=work.date - work.date_submitted,
    was_due=work.date < DAY,
    points=work.score * work.weight,
    standing=work.groupby("id_assessment").score.rank(pct=True),
)
summary = summary.join(
    work.groupby(KEY).agg(
        handed_in=("was_due", "sum"),
        points=("points", "sum"),
        early=("early", "mean"),
        standing=("standing", "mean"),
        **{f"mark_{how}": ("score", how) for how in ("mean", "min", "max", "std", "last")},
    )
)
due = calendar[calendar.date < DAY].groupby(COURSE).size().rename("due")
summary["missed"] = summary.join(due).due.fillna(0) - summary.handed_in.fillna(0)

inputs = pd.concat(
    [
        students[["num_of_prev_attempts", "studied_credits", "date_registration"]],
        students[[*GROUPS, "highest_education"]].astype("category"),
        weekly,
        summary,
        summary.groupby(COURSE).rank(pct=True).add_suffix("_standing"),
    ],
    axis=1,
)
inputs["module"] = pd.Categorical(students.index.get_level_values("code_module"))
at_risk = students.final_result.isin(["Fail", "Withdrawn"])
cohort = students.index.get_level_values("code_presentation")
validation, test = cohort == "2014B", cohort == "2014J"
train = ~(validation | test)

settings = {"learning_rate": 0.05, "max_depth": 4, "subsample": 0.8, "colsample_bytree": 0.5}
model = XGBClassifier(
    n_estimators=1000, early_stopping_rounds=25, enable_categorical=True, **settings
)
model.fit(
    inputs[train], at_risk[train], eval_set=[(inputs[validation], at_risk[validation])], verbose=0
)
model = XGBClassifier(n_estimators=model.best_iteration + 1, enable_categorical=True, **settings)
model.fit(inputs[~test], at_risk[~test])

audited = students[test].assign(score=model.predict_proba(inputs[test])[:, 1], left=at_risk[test])
audited["high"] = audited.score >= audited.score.quantile(0.77)
rates = {name: audited.groupby([name, "left"]).high.mean().unstack() for name in GROUPS}
gaps = {name: (found.max() - found.min()).tolist() for name, found in rates.items()}
print(json.dumps({"auc": roc_auc_score(audited.left, audited.score), "gaps": gaps}))
