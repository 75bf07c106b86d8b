"""Turning the learners' logits into the chance that an unlinked pair is a missing link.

The learners tell hidden links from unlinked pairs, but the missing links are among those pairs. A pair that
is certain to be a link is therefore hidden in only about half of the cases, and is missing in the others.
If links are missing at random, then among pairs that look alike

    hidden links / unlinked pairs = chance * hidden links per missing link,

where `chance` is the share of those unlinked pairs that are missing links. This is learning from positive
and unlabelled examples. The chance is fitted by maximum likelihood under that equation, as a strictly
increasing function of the logit, so the order of the pairs stays as it was.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from gpulink.evaluation.link_order import cached_links
from gpulink.evaluation.missing import missing_per_known_link
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.examples import N_FOLDS, Examples
from gpulink.models.stacked.logistic import fit_logistic

MISSING_SHARE = 0.05  # The chances assume that this share of the true links is missing.

LEAST_ABOVE = 20  # Fewer hidden links above a knot would leave its height to noise.
FIRST_SHARE_ABOVE = 0.8  # This share of the hidden links lies above the second knot.
KNOT_RATIO = 2  # Each later knot has this many times fewer hidden links above it than the one before.
SLOPES = (0.1, 4.0)  # A flatter curve would tie scores, and a steeper one would round them to 1.
MOST_SHIFT = 5.0  # This bounds the shifts, which a tiny graph may not determine.
USUAL_SHIFT = 0.2  # The standard deviation of a normal prior on the shift from the folds to the whole graph.
STIFFNESS = 1.0  # The precision of a normal prior on each change in the logarithm of the slope.


def fit_odds(logits: np.ndarray, examples: Examples) -> tuple[float, float]:
    """Return the slope and shift that turn logits into the log odds of being a hidden link."""
    table, linked, offset = logits[None, :], examples.linked, -np.log(examples.chance)
    slope = max(fit_logistic(table, linked, 1.0, offset)[0][0], 0.1)
    return slope, fit_logistic(table[:0], linked, 0.0, offset + slope * logits)[1]


def fit_chances(log_odds: np.ndarray, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Return knots, and what to add to the log odds at each to get the logit of being a missing link.

    The shift is linear between the knots and constant beyond them. The knots crowd towards the top,
    where the correction is greatest and from where the lists are taken.
    """
    from scipy.optimize import minimize

    linked = examples.linked
    odds_per_chance = 1 / (examples.chance * missing_per_known_link(MISSING_SHARE) * N_FOLDS)
    knots = _knots(log_odds[linked])
    widths = np.diff(knots)
    # Each example lies a fraction of the way from one knot to the next.
    fraction, knot = np.modf(np.interp(log_odds, knots, np.arange(knots.size)))
    knot = knot.astype(np.int64)

    def shifts_of(terms: np.ndarray) -> np.ndarray:
        """The terms are the first knot's shift, and then the logarithm of each piece's slope."""
        return np.cumsum(np.append(terms[0], np.expm1(terms[1:]) * widths))

    def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
        shifts = shifts_of(terms)
        chance = expit(log_odds + shifts[knot] + fraction * np.diff(shifts, append=0)[knot])
        odds = chance * odds_per_chance  # of being a hidden link, among the examples
        bends = np.diff(terms[1:], prepend=0, append=0)
        value = np.log1p(odds).sum() - np.log(odds[linked]).sum() + STIFFNESS * np.sum(bends**2) / 2
        by_logit = (odds / (1 + odds) - linked) * (1 - chance)
        whole, part = (np.bincount(knot, weight, knots.size) for weight in (by_logit, by_logit * fraction))
        from_knot = np.cumsum(whole[::-1])[::-1]
        by_slope = np.exp(terms[1:]) * widths * (from_knot[1:] + part[:-1]) - STIFFNESS * np.diff(bends)
        return float(value), np.append(from_knot[0], by_slope)

    bounds = [(-MOST_SHIFT, MOST_SHIFT)] + [tuple(np.log(SLOPES))] * widths.size
    # The top pieces hold few examples, so they move the loss too little for the default tolerance.
    options = {"ftol": 1e-13, "maxcor": 30}
    with threadpool_limits(1, "blas"):
        best = minimize(
            loss, np.zeros(knots.size), jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
    return knots, shifts_of(best.x).round(4)  # This drops the digits in which builds of BLAS differ.


def shift_to_total(graph: GraphBatch, logits: np.ndarray, stands_for: np.ndarray) -> float:
    """Return the shift that makes the chances on the whole graph add up to its number of missing links.

    The folds differ from the whole graph. They are thinner, and on a small graph the trees notice which
    nodes are a link short, as none is once the links are back. The `logits` are those of a sample of the
    whole graph's unlinked pairs. The shift is shrunk towards 0 as far as that sample is noisy.
    """
    from scipy.optimize import brentq

    # The sample has no isolated nodes, so count only the links whose loss would isolate no node.
    a, b = cached_links(graph)
    n_missing = missing_per_known_link(MISSING_SHARE) * int(
        ((graph.degree[a] > 1) & (graph.degree[b] > 1)).sum()
    )

    def excess(shift: float) -> float:
        return float(np.sum(stands_for * expit(logits + shift))) - n_missing

    if not excess(-MOST_SHIFT) < 0 < excess(MOST_SHIFT):  # The graph is a star, or nearly complete.
        return 0.0
    shift = brentq(excess, -MOST_SHIFT, MOST_SHIFT)
    variance = np.sum(stands_for * (stands_for - 1) * expit(logits + shift) ** 2) / n_missing**2
    return round(float(shift * USUAL_SHIFT**2 / (USUAL_SHIFT**2 + variance)), 4)


def _knots(of_hidden: np.ndarray) -> np.ndarray:
    """Round the knots to hundredths, so that rounding the shifts cannot flatten a narrow piece."""
    descending, n_above = np.sort(of_hidden)[::-1], [len(of_hidden) - 1]
    share = FIRST_SHARE_ABOVE
    while (count := int(share * len(of_hidden))) >= LEAST_ABOVE:
        n_above.append(count)
        share /= KNOT_RATIO
    return np.unique(descending[n_above].round(2))
