"""Turning the learners' logits into the chance that an unlinked pair is a missing link.

The learners tell hidden links from unlinked pairs, but the missing links are among those pairs. A pair that
is certain to be a link is therefore hidden in only about half of the cases, and is missing in the others.
If links are missing at random, then among pairs that look alike

    hidden links / unlinked pairs = chance * hidden links per missing link,

where `chance` is the share of those unlinked pairs that are missing links. This is learning from positive
and unlabelled examples. The chance is fitted by maximum likelihood under that equation, as a strictly
increasing function of the logit, so the order of the pairs stays as it was.

A forecast has no wrong labels, since a pair either was linked within its window or was not.
"""

from __future__ import annotations

import numpy as np

from gpulink.evaluation.link_order import cached_arcs
from gpulink.evaluation.missing import missing_per_known_link
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.examples import N_FOLDS, Examples
from gpulink.models.stacked.logistic import NewtonStep, fit_logistic, minimise, sigmoid

MISSING_SHARE = 0.05  # The chances assume that this share of the true links is missing.

ODDS_SAMPLE = 40_000  # This many examples are enough for a straight line, which the curve then corrects.
LEAST_ABOVE = 20  # Fewer hidden links above a knot would leave its height to noise.
FIRST_SHARE_ABOVE = 0.8  # This share of the hidden links lies above the second knot.
KNOT_RATIO = 2  # Each later knot has this many times fewer hidden links above it than the one before.
SLOPES = (0.1, 4.0)  # A flatter curve would tie scores, and a steeper one would round them to 1.
MOST_SHIFT = 5.0  # This bounds the shifts, which a tiny graph may not determine.
USUAL_SHIFT = 0.2  # The standard deviation of a normal prior on the shift from the folds to the whole graph.
CLOSE_ENOUGH = 0.01  # The fit stops once a step raises the log-likelihood by less than this.
STIFFNESS = 1.0  # The precision of a normal prior on each change in the logarithm of the slope.


def fit_odds(logits: np.ndarray, examples: Examples) -> tuple[float, float]:
    """Return the slope and shift that turn logits into the log odds of being a hidden link."""
    some = slice(None, None, 1 + logits.size // ODDS_SAMPLE)
    table, linked, offset = logits[None, some], examples.linked[some], -np.log(examples.chance[some])
    slope = max(fit_logistic(table, linked, 1.0, offset)[0][0], 0.1)
    return slope, fit_logistic(table[:0], linked, 0.0, offset + slope * table[0])[1]


def fit_chances(log_odds: np.ndarray, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Return knots, and what to add to the log odds at each to get the logit of being a missing link.

    For a forecast, it is the logit of becoming a link.

    The shift is linear between the knots and constant beyond them. The knots crowd towards the top,
    where the correction is greatest and from where the lists are taken.
    """
    linked, forecast = examples.linked, examples.forecast
    odds_per_chance = 1 / (
        examples.chance if forecast else examples.chance * missing_per_known_link(MISSING_SHARE) * N_FOLDS
    )
    knots = _knots(log_odds[linked])
    widths = np.diff(knots)
    # Each example lies a fraction of the way from one knot to the next.
    fraction, knot = np.modf(np.interp(log_odds, knots, np.arange(knots.size)))
    knot = knot.astype(np.int64)

    def shifts_of(terms: np.ndarray) -> np.ndarray:
        """The terms are the first knot's shift, and then the logarithm of each piece's slope."""
        return np.cumsum(np.append(terms[0], np.expm1(terms[1:]) * widths))

    bends = np.diff(np.eye(knots.size)[1:], axis=0, prepend=0, append=0)
    prior = STIFFNESS * bends.T @ bends
    least = np.append(-MOST_SHIFT, np.full(widths.size, np.log(SLOPES[0])))
    most = np.append(MOST_SHIFT, np.full(widths.size, np.log(SLOPES[1])))

    def loss(terms: np.ndarray) -> tuple[float, NewtonStep]:
        shifts = shifts_of(terms)
        logits = log_odds + shifts[knot] + fraction * np.diff(shifts, append=0)[knot]
        chance = sigmoid(logits)
        # These are the odds of being a hidden link, among the examples.
        odds = (np.exp(logits.clip(-300, 300)) if forecast else chance) * odds_per_chance

        def step() -> np.ndarray:
            """Return a step of Fisher scoring, in the terms that are not pressing against their bounds."""
            share, rest = odds / (1 + odds), 1.0 if forecast else 1 - chance
            # In each piece, the derivative of an example's logit by the terms is at_knot + fraction * along.
            along = np.diag(np.exp(terms[1:]) * widths, 1)
            at_knot = along.cumsum(axis=0) - along + np.eye(knots.size)[0]
            slope = moments((share - linked) * rest, 2)
            weight = moments(share * (1 - share) * rest**2, 3)[:, :, None]
            gradient = slope[0] @ at_knot + slope[1] @ along + prior @ terms
            information = at_knot.T @ (weight[0] * at_knot + weight[1] * along) + prior
            information += along.T @ (weight[1] * at_knot + weight[2] * along) + 1e-6 * np.eye(knots.size)
            free = np.where(gradient > 0, terms > least, terms < most)
            steps = np.zeros(knots.size)
            steps[free] = np.linalg.solve(information[np.ix_(free, free)], gradient[free])
            return steps

        return np.log1p(odds).sum() - np.log(odds[linked]).sum() + terms @ prior @ terms / 2, step

    def moments(values: np.ndarray, count: int) -> np.ndarray:
        return np.array([np.bincount(knot, values * fraction**power, knots.size) for power in range(count)])

    best = minimise(loss, np.zeros(knots.size), CLOSE_ENOUGH, least, most)
    return knots, shifts_of(best).round(4)  # This drops the digits in which builds of BLAS differ.


def missing_links(graph: GraphBatch) -> float:
    """Return the number of missing links to expect between nodes that have links."""
    a, b = cached_arcs(graph)
    keeps_link = (graph.degree[a] > 1) & (graph.degree[b] > 1)  # Its loss would isolate no node.
    if graph.directed:
        keeps_link |= graph.has_arc(b, a)
    return missing_per_known_link(MISSING_SHARE) * int(keeps_link.sum())


def shift_to_total(total: float, logits: np.ndarray, stands_for: np.ndarray) -> float:
    """Return the shift that makes the chances on the whole graph add up to this number of links.

    The folds differ from the whole graph. They are thinner, and on a small graph the trees notice which
    nodes are a link short, as none is once the links are back. The `logits` are those of a sample of the
    whole graph's unlinked pairs. The shift is shrunk towards 0 as far as that sample is noisy.
    """

    def excess(shift: float) -> float:
        return float(np.sum(stands_for * sigmoid(logits + shift))) - total

    if not excess(-MOST_SHIFT) < 0 < excess(MOST_SHIFT):  # The graph is a star, or nearly complete.
        return 0.0
    shift = 0.0
    for halving in range(1, 18):  # Bisection, to within 0.0001.
        shift -= np.sign(excess(shift)) * MOST_SHIFT / 2**halving
    variance = np.sum(stands_for * (stands_for - 1) * sigmoid(logits + shift) ** 2) / total**2
    return round(float(shift * USUAL_SHIFT**2 / (USUAL_SHIFT**2 + variance)), 4)


def _knots(of_hidden: np.ndarray) -> np.ndarray:
    """Round the knots to hundredths, so that rounding the shifts cannot flatten a narrow piece."""
    descending, n_above = np.sort(of_hidden)[::-1], [len(of_hidden) - 1]
    share = FIRST_SHARE_ABOVE
    while (count := int(share * len(of_hidden))) >= LEAST_ABOVE:
        n_above.append(count)
        share /= KNOT_RATIO
    return np.unique(descending[n_above].round(2))
