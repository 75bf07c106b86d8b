"""Ridge logistic regression with an offset per example, which scikit-learn's does not take."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

MOST_STEPS = 30
CLOSE_ENOUGH = 1e-4  # Stop once a Newton step lowers the loss by less than this share.


def fit_logistic(
    table: np.ndarray, linked: np.ndarray, penalty: float, offset: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return a coefficient per row of `table`, and the intercept. The penalty is on standardised inputs."""
    mean, spread = table.mean(axis=1, dtype=np.float64), table.std(axis=1, dtype=np.float64) + 1e-3
    inputs = np.vstack([(table - mean[:, None]) / spread[:, None], np.ones(len(linked))])
    ridge = np.append(np.full(len(table), penalty), 1e-9)

    def loss(terms: np.ndarray) -> float:
        logit = terms @ inputs + offset
        return float(np.sum(np.logaddexp(0, logit) - linked * logit) + ridge @ terms**2 / 2)

    terms = np.zeros(len(inputs))
    terms[-1] = np.log(linked.sum() / np.exp(offset[~linked]).sum())
    current = loss(terms)
    for _ in range(MOST_STEPS):
        chance = expit(terms @ inputs + offset)
        scaled = inputs * np.sqrt(chance * (1 - chance))
        gradient = inputs @ (chance - linked) + ridge * terms
        step = np.linalg.solve(scaled @ scaled.T + np.diag(ridge), gradient)
        while (reached := loss(terms - step)) > current:
            step /= 2
        terms, gain, current = terms - step, current - reached, reached
        if gain < CLOSE_ENOUGH * current:
            break
    coefficients = terms[:-1] / spread
    return coefficients, float(terms[-1] - coefficients @ mean)
