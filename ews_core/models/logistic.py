"""Logistic regression, the baseline that any other model has to beat."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ews_core.models.learner import Sample, Tuning, Values, Work, expit
from ews_core.models.recipe import Recipe
from ews_core.models.scaling import Scaling

C, TOLERANCE, MOST_STEPS = 0.3, 1e-3, 100


@dataclass(frozen=True)
class Logistic:
    scaling: Scaling
    slopes: NDArray
    intercept: NDArray

    @classmethod
    def tune(
        cls, train: Sample, validation: Sample, recipe: Recipe, work: Work
    ) -> tuple[Self, Tuning]:
        return cls.fit(train, {}, recipe, work), {}

    @classmethod
    def fit(cls, train: Sample, tuning: Tuning, recipe: Recipe, work: Work) -> Self:
        scaling = Scaling.of(train)
        # One thread adds up in one order, so the scores are the same on any number of cores.
        with threadpool_limits(1, "blas"):
            found = regression(scaling(train.values), train.outcome, train.weights)
        return cls(scaling, found[:-1], found[-1:])

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        return cls(Scaling.from_arrays(arrays), arrays["slopes"], arrays["intercept"])

    def to_arrays(self) -> dict[str, NDArray]:
        return vars(self.scaling) | {"slopes": self.slopes, "intercept": self.intercept}

    def margin(self, values: Values) -> NDArray:
        return np.einsum("ij,j->i", self.scaling(values), self.slopes) + self.intercept

    def contributions(self, values: Values) -> NDArray:
        return self.scaling.by_column(self.scaling(values) * self.slopes)


def regression(terms: Values, outcome: NDArray, weights: NDArray | None) -> NDArray[np.float64]:
    """The slopes and then the intercept, as scikit-learn's `newton-cholesky` solver finds them.

    Importing that library would take longer than all the rest of training on a small college.
    """
    terms = np.hstack([terms, np.ones((len(terms), 1))])
    weights = np.ones(len(terms)) if weights is None else weights.astype(np.float64)
    shares = weights / weights.sum()
    ridge = np.append(np.full(terms.shape[1] - 1, 1 / (C * weights.sum())), 0)

    def loss(found: NDArray) -> float:
        margin = terms @ found
        return shares @ (np.logaddexp(0, margin) - outcome * margin) + ridge @ found**2 / 2

    found, gain = np.zeros(terms.shape[1]), np.inf
    for _ in range(MOST_STEPS):
        chance = expit(terms @ found)
        gradient = (shares * (chance - outcome)) @ terms + ridge * found
        if max(np.abs(gradient).max(), gain) <= TOLERANCE:
            break
        scaled = terms * np.sqrt(shares * chance * (1 - chance))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(ridge), gradient)
        gain, before = step @ gradient / 2, loss(found)
        while loss(found - step) > before:
            step /= 2
        found -= step
    return found
