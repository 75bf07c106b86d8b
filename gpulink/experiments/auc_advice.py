"""Turns a feature's bounds and measured AUCs into advice, as in the Applications of Ran et al."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from gpulink.experiments.advice import CLASSIFIER, DROP, KEEP, OTHER_INDEX, Advice

NEAR_CHANCE = 0.6  # The paper gives up a feature whose ceiling is 0.57.
WORTHWHILE = 0.02  # This is the least gain in AUC that is worth a change.
OUTCLASSED = 0.05  # A feature is dropped if its ceiling is this far below another feature's measured AUC.
LOOSE = 0.5  # If p1·p2 is above this, the bounds are so far apart that only measured AUCs can guide.


class _BestResult(NamedTuple):
    feature: str
    words: str
    auc: float


class AucAdviser(NamedTuple):
    measured: pd.DataFrame  # A row per index. The advice on a feature is about its first row.

    def headline(self) -> str:
        """Say where to start."""
        best = _best(self.measured)
        how = f"{best.words}, at an AUC of {best.auc:.3f}"
        if best.auc < NEAR_CHANCE:
            return f"No single feature did much better than chance here; the best was {how}."
        return f"Start with the {best.feature} feature: the best of the indexes tried was {how}."

    def advise(self, feature: str) -> Advice:
        own = self.measured[self.measured["feature"] == feature]
        bounds_say_little = own["p1"].iloc[0] * own["p2"].iloc[0] > LOOSE
        return _from_measurements(own) if bounds_say_little else _from_bounds(own, _best(self.measured))

    def predicts(self, feature: str) -> bool:
        """Say whether the feature's best index is clearly better than a guess."""
        return bool(self.measured["auc"][self.measured["feature"] == feature].max() >= NEAR_CHANCE)


def _from_bounds(measured: pd.DataFrame, best: _BestResult) -> Advice:
    name, row = measured.index[0], measured.iloc[0]
    auc, upper, lifted = row["auc"], row["auc_upper"], row["auc_upper_supervised"]
    held = f"{row['p1']:.1%} of hidden links and {row['p2']:.1%} of unlinked pairs have it"
    outclassed = best.auc >= max(lifted + OUTCLASSED, NEAR_CHANCE)
    if lifted < NEAR_CHANCE or outclassed:
        instead = f" {best.words} already reaches {best.auc:.3f}." if outclassed else ""
        return Advice(
            DROP,
            f"Drop this feature and change to another: {held}, so none of its indexes can pass an AUC of "
            f"{upper:.3f}, or {lifted:.3f} with a classifier.{instead}",
        )
    forest = f"a forest on {name} reached {row['auc_supervised']:.3f}"
    headroom, lift = max(upper - auc, 0), lifted - upper
    if lift >= WORTHWHILE and (upper < NEAR_CHANCE or row["auc_supervised"] - auc >= WORTHWHILE):
        return Advice(
            CLASSIFIER,
            f"Use a classifier: {name} reaches an AUC of {auc:.3f} and no index alone can pass {upper:.3f}, "
            f"but a classifier lifts that ceiling by {lift:.3f}, and {forest}.",
        )
    classifier = f"A classifier would raise that ceiling by {lift:.3f}" + (
        f"; {forest}." if lift >= WORTHWHILE else "."
    )
    if headroom >= WORTHWHILE:
        better = measured["auc"].idxmax()
        action, shown = (
            ("try another index of it", f"{better} reaches {measured['auc'].max():.3f}.")
            if better != name
            else ("look for a new index of it", "None of the built-in ones does better.")
        )
        return Advice(
            OTHER_INDEX,
            f"Keep this feature and {action}: {name} reaches an AUC of {auc:.3f}, and the "
            f"ceiling of {upper:.3f} leaves up to {headroom:.3f} to gain. {shown} {classifier}",
        )
    if upper < NEAR_CHANCE:
        return Advice(
            DROP, f"Drop this feature: none of its indexes can pass an AUC of {upper:.3f}. {classifier}"
        )
    return Advice(
        KEEP,
        f"Keep {name}: it reaches an AUC of {auc:.3f}, and no index of this feature can pass {upper:.3f}. "
        f"{classifier}",
    )


def _from_measurements(measured: pd.DataFrame) -> Advice:
    auc, mapped = measured["auc"], measured["auc_supervised"]
    name, best, worst = measured.index[0], auc.idxmax(), auc.idxmin()
    loose = f"Most pairs have it, so its ceiling of {measured['auc_upper'].iloc[0]:.3f} says little."
    forest = f"a forest on {mapped.idxmax()} reached {mapped.max():.3f}"
    if max(auc.max(), mapped.max()) < NEAR_CHANCE:
        return Advice(
            DROP,
            f"Drop this feature: at best, {best} reaches an AUC of {auc.max():.3f}, and {forest}. {loose}",
        )
    weak = ""
    if auc.max() - auc.min() >= WORTHWHILE and worst != name and len(auc) > 2:
        weak = f" The index matters: if you use {worst} ({auc.min():.3f}), try another index."
    if mapped.max() - auc.max() >= WORTHWHILE:
        return Advice(
            CLASSIFIER,
            f"Keep this feature and use a classifier: at best, {best} reaches an AUC of {auc.max():.3f}, and "
            f"{forest}, a gain of {mapped.max() - auc.max():.3f}.{weak} {loose}",
        )
    rest = f"{weak} A classifier adds little or nothing: {forest}. {loose}"
    if auc.max() - auc[name] >= WORTHWHILE:
        return Advice(
            OTHER_INDEX,
            f"Keep this feature and try another index of it: {best} reaches an AUC of {auc.max():.3f}, "
            f"{auc.max() - auc[name]:.3f} more than {name}.{rest}",
        )
    others = "" if len(auc) == 1 else f", and no other index of it gained {WORTHWHILE}"
    return Advice(KEEP, f"Keep this feature: {name} reaches an AUC of {auc[name]:.3f}{others}.{rest}")


def _best(measured: pd.DataFrame) -> _BestResult:
    """Return the best result. A classifier's counts only if it gains enough to be worth the trouble."""
    auc, mapped = measured["auc"], measured["auc_supervised"]
    scores, how = (mapped, " with a classifier") if mapped.max() - auc.max() >= WORTHWHILE else (auc, "")
    return _BestResult(measured["feature"][scores.idxmax()], f"{scores.idxmax()}{how}", scores.max())
