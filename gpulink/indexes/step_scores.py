"""Registers indexes whose formula follows from what they declare: a sum over steps, or a product of ends."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gpulink.counts.pairs import PairCounts
from gpulink.counts.steps import SMALLEST_SUM, sums_of
from gpulink.device import Array
from gpulink.indexes.registry import family
from gpulink.indexes.spec import Explanation, StepScore


class StepFamily:
    """Indexes whose other `IndexSpec` fields default to `shared`."""

    def __init__(self, **shared: Any) -> None:
        self.register = family(**shared)

    def two_steps(self, name: str, score: Callable[..., StepScore], *texts: str, **own: Any) -> None:
        self._steps(name, score, *texts, reach=2, **own)

    def three_steps(self, name: str, score: Callable[..., StepScore], *texts: str, **own: Any) -> None:
        explanation = Explanation(lengths=(3,))
        self._steps(name, score, *texts, reach=3, crosses_sides=True, explanation=explanation, **own)

    def _steps(self, name: str, score: Callable[..., StepScore], *texts: str, **own: Any) -> None:
        def formula(counts: PairCounts, **parameters: Any) -> Array:
            declared = score(counts.batch, **parameters)
            return declared.divide(counts.xp, sums_of(counts, declared.sum), counts.a, counts.b)

        self.register(name, formula, *texts, step_score=score, **own)

    def end_product(
        self, name: str, ends: Callable[..., tuple[Array, Array]], *texts: str, **own: Any
    ) -> None:
        def formula(counts: PairCounts, **parameters: Any) -> Array:
            of_a, of_b = ends(counts.batch, **parameters)
            product = of_a.take(counts.a) * of_b.take(counts.b)
            return product * (product >= SMALLEST_SUM)

        self.register(name, formula, *texts, end_product=ends, crosses_sides=True, **own)
