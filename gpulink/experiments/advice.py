"""Advice for someone who wants a list: turns each feature's measured precision and ceiling into words."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from gpulink.text import percent

DROP, OTHER_INDEX, CLASSIFIER, KEEP = "drop", "try another index", "use a classifier", "keep"
SECOND_CHOICE = "second choice"

# These are shares of what the best index gains over a guess. Precision differs a hundredfold between
# networks, so no fixed difference could serve.
AS_GOOD = 0.9
NEGLIGIBLE = 0.2

LEAST_GAIN = 1.25  # An index is useful only if it finds this many times as many links as a guess.
# The best of some twenty useless indexes stays within this many standard deviations of chance.
NOISE_DEVIATIONS = 4


class Advice(NamedTuple):
    verdict: str
    words: str


@dataclass(frozen=True)
class PrecisionAdviser:
    measured: pd.DataFrame  # A row per index. The advice on a feature is about its first row.
    metric: str
    chance: float  # the precision of a random list
    n_listed: int  # how many distinct pairs the precision rests on, over all the repeats

    def headline(self) -> str:
        """Say where to start."""
        precision = self.measured[self.metric]
        best = precision.idxmax()
        how = f"{best}, at a precision of {percent(precision[best])}; a guess gets {percent(self.chance)}"
        if not self._any_beats_chance():
            return f"No single feature did much better than chance here; the best was {how}."
        return f"Start with the {self.measured['feature'][best]} feature: its best index is {how}."

    def advise(self, feature: str) -> Advice:
        rows = self.measured[self.measured["feature"] == feature]
        own, overall = rows[self.metric], self.measured[self.metric]
        in_use, best, ceiling = own.index[0], own.idxmax(), rows[f"{self.metric}_upper"].iloc[0]
        reached = f"{best}, reaches a precision of {percent(own.max())}"
        limit = f"No index of this feature can pass {percent(ceiling)}."
        rival = f"{overall.idxmax()} reaches {percent(overall.max())}"
        if not self._any_beats_chance():
            guess = f"which is not clearly better than a guess ({percent(self.chance)})"
            return Advice(DROP, f"Drop this feature: its best index, {reached}, {guess}. {limit}")
        share_of_best = self._gain(own.max()) / self._gain(overall.max())
        if ceiling < overall.max() and share_of_best < AS_GOOD:
            return Advice(DROP, f"Drop this feature and change to another: {rival}. {limit}")
        if share_of_best < NEGLIGIBLE:
            return Advice(DROP, f"Drop this feature: its best index, {reached}, while {rival}. {limit}")
        if self._gain(own[in_use]) < AS_GOOD * self._gain(own.max()):
            elsewhere = f" Of another feature, {rival}." if share_of_best < AS_GOOD else ""
            return Advice(
                OTHER_INDEX,
                f"Try another index of this feature: the best, {reached}, and {in_use} only "
                f"{percent(own[in_use])}. {limit}{elsewhere}",
            )
        if share_of_best < AS_GOOD:
            return Advice(SECOND_CHOICE, f"A second choice: its best index, {reached}, but {rival}. {limit}")
        return Advice(KEEP, f"Keep {in_use}: it reaches a precision of {percent(own[in_use])}. {limit}")

    def predicts(self, feature: str) -> bool:
        """Say whether the feature's best index is clearly better than a guess."""
        return self._beats_chance(
            float(self.measured[self.metric][self.measured["feature"] == feature].max())
        )

    def _gain(self, precision: float) -> float:
        return precision - self.chance

    def _any_beats_chance(self) -> bool:
        return self._beats_chance(float(self.measured[self.metric].max()))

    def _beats_chance(self, precision: float) -> bool:
        # The square root of a count of hits has a standard deviation of a half, however few they are.
        deviations = 2 * (math.sqrt(precision) - math.sqrt(self.chance)) * math.sqrt(self.n_listed)
        far_above = precision >= min(LEAST_GAIN * self.chance, (1 + self.chance) / 2)
        return far_above and deviations >= NOISE_DEVIATIONS * math.sqrt(1 - self.chance)
