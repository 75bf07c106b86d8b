"""Ridge logistic regression with an offset per example, which scikit-learn's does not take."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

MOST_STEPS = 30
CLOSE_ENOUGH = 1e-3  # The regression stops once a step lowers the loss by less than this, per hidden link.

NewtonStep = Callable[[], np.ndarray]


def minimise(
    loss: Callable[[np.ndarray], tuple[float, NewtonStep]],
    terms: np.ndarray,
    close_enough: float,
    least: Any = -np.inf,
    most: Any = np.inf,
) -> np.ndarray:
    """Run Newton's method within bounds, halving any step that does not lower the loss.

    `loss(terms)` returns the loss, and a function that computes the step to subtract from those terms.
    """
    current, next_step = loss(terms)
    for _ in range(MOST_STEPS):
        step = next_step()
        while (reached := loss(moved := np.clip(terms - step, least, most)))[0] > current:
            step /= 2
        terms, gain, (current, next_step) = moved, current - reached[0], reached
        if gain < close_enough:
            break
    return terms


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + e^-x). SciPy's `expit` is slower, and takes long to import."""
    return np.asarray(1 / (1 + np.exp(-np.maximum(logits, -700))))


def fit_logistic(
    table: np.ndarray, linked: np.ndarray, penalty: float, offset: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return a coefficient per row of `table`, and the intercept. The penalty is on standardised inputs."""
    inputs = np.ones((len(table) + 1, len(linked)))
    inputs[:-1] = table
    mean = inputs[:-1].mean(axis=1)
    inputs[:-1] -= mean[:, None]
    spread = np.sqrt(np.einsum("ij,ij->i", inputs[:-1], inputs[:-1]) / len(linked)) + 1e-3
    ridge = np.append(penalty * spread**2, 1e-9)

    def loss(terms: np.ndarray) -> tuple[float, NewtonStep]:
        logit = terms @ inputs + offset
        chance = sigmoid(logit)

        def step() -> np.ndarray:
            scaled = inputs * np.sqrt(chance * (1 - chance))
            gradient = inputs @ (chance - linked) + ridge * terms
            return np.linalg.solve(scaled @ scaled.T + np.diag(ridge), gradient)

        surprise = np.maximum(logit, 0) - linked * logit - np.log(np.maximum(chance, 1 - chance))
        return surprise.sum() + ridge @ terms**2 / 2, step

    start = np.append(np.zeros(len(table)), np.log(linked.sum() / np.exp(offset[~linked]).sum()))
    terms = minimise(loss, start, CLOSE_ENOUGH * linked.sum())
    coefficients = terms[:-1]
    return coefficients, float(terms[-1] - coefficients @ mean)
