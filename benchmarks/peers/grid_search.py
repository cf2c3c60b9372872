"""The first paper's recipe in imbalanced-learn and GridSearchCV: `python grid_search.py FILE GRID`.

It has our split, with the validation cohort as its only fold, and a model for each residency.
"""

import json
import sys

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTENC
from imblearn.pipeline import Pipeline
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import OrdinalEncoder, StandardScaler
from xgboost import XGBClassifier

UNUSED = [
    "Student",
    "Intake year",
    "Residency",
    "Advisor",
    "Risk score",
    "Final average",
    "Outcome",
]

records, grid = pd.read_csv(sys.argv[1]), json.loads(sys.argv[2])
grid["n_estimators"] = grid.pop("trees")
at_risk, test = records["Outcome"] != "Completed", records["Intake year"] == 2019
for _, students in records.groupby("Residency"):
    inputs = students.drop(columns=UNUSED).dropna(axis=1, thresh=len(students) // 2)
    words = list(inputs.select_dtypes(exclude="number"))
    numbers = Pipeline([("fill", SimpleImputer()), ("scale", StandardScaler())])
    kinds = ["c"] * len(words) + ["q"] * (inputs.shape[1] - len(words))
    pipeline = Pipeline(
        [
            ("encode", make_column_transformer((OrdinalEncoder(), words), remainder=numbers)),
            ("smote", SMOTENC(list(range(len(words))), random_state=0)),
            ("model", XGBClassifier(feature_types=kinds, enable_categorical=True)),
        ]
    )
    learn, held_out = students.index[~test[students.index]], students.index[test[students.index]]
    search = GridSearchCV(
        pipeline,
        {f"model__{name}": values for name, values in grid.items()},
        scoring="roc_auc",
        cv=PredefinedSplit(np.where(records.loc[learn, "Intake year"] == 2018, 0, -1)),
        n_jobs=-1,
    ).fit(inputs.loc[learn], at_risk[learn])
    records.loc[held_out, "score"] = search.predict_proba(inputs.loc[held_out])[:, 1]
print(json.dumps({"auc": roc_auc_score(at_risk[test], records.loc[test, "score"])}))
