"""The first paper's balancing: made-up students of the rarer outcome, for training only."""

import numpy as np
from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC
from sklearn import config_context

from ews_core.errors import InputError
from ews_core.models.learner import Sample

# SMOTE compares every pair of students with the rarer outcome; SMOTEN also holds every distance.
MOST_RARER, MOST_RARER_WITHOUT_NUMBERS = 100_000, 10_000


def balanced(train: Sample, seed: int) -> Sample:
    """The same students, followed by enough synthetic ones to even out the outcomes."""
    is_number = np.array([column.categories is None for column in train.columns])
    rarer = int(np.bincount(train.outcome).min())
    limit = MOST_RARER if is_number.any() else MOST_RARER_WITHOUT_NUMBERS
    if rarer > limit:
        raise InputError(
            f"SMOTE can balance up to {limit:,} students with the rarer outcome on these columns, "
            f"and there are {rarer:,}. Train without SMOTE, or on fewer cohorts."
        )
    numbers = train.values[:, is_number]
    centre, spread = np.nanmean(numbers, axis=0), np.nanstd(numbers, axis=0)
    spread[spread == 0] = 1
    # SMOTE takes no blanks. Were they filled, a blank would tell real students from made-up ones,
    # so whether a number is blank goes along as a category.
    blank = np.isnan(numbers)
    gappy = np.flatnonzero(blank.any(axis=0))
    categories = np.nan_to_num(train.values[:, ~is_number], nan=-1)
    table = np.hstack([np.nan_to_num((numbers - centre) / spread), categories, blank[:, gappy]])
    first_category, first_blank = numbers.shape[1], len(is_number)
    if first_category == table.shape[1]:
        sampler = SMOTE(random_state=seed)
    elif first_category == 0:
        sampler = SMOTEN(random_state=seed)
    else:
        sampler = SMOTENC(list(range(first_category, table.shape[1])), random_state=seed)
    # The search for neighbours would otherwise take its distances a gigabyte at a time.
    with config_context(working_memory=32):
        table, outcome = sampler.fit_resample(table, train.outcome)

    made = table[len(train.outcome) :].astype(np.float32)
    numbers = made[:, :first_category] * spread + centre
    numbers[:, gappy] = np.where(made[:, first_blank:] == 1, np.nan, numbers[:, gappy])
    categories = made[:, first_category:first_blank]
    values = np.empty((len(made), len(is_number)), dtype=np.float32)
    values[:, is_number] = numbers
    values[:, ~is_number] = np.where(categories < 0, np.nan, categories)
    weights = train.weights
    if weights is not None:
        weights = np.concatenate([weights, np.ones(len(made), dtype=np.float32)])
    return Sample(train.columns, np.vstack([train.values, values]), outcome, weights)
