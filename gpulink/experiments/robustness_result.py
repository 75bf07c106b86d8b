"""The result of `robustness`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from gpulink.experiments.evaluation_result import Evaluation
from gpulink.experiments.text_tables import notebook_html
from gpulink.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Robustness(Evaluation):
    """`table` has a row per index, and `runs` one per index, noise, level and repeat."""

    curves: pd.DataFrame  # a row per index, noise and level: means over the repeats

    def plot(self, figure: str = "both", metric: str | None = None) -> Figure:  # type: ignore[override]
        """Draw the metric against noise ("curves"), R against the metric ("accuracy"), or "both"."""
        from gpulink.reports.noise_figures import plot_robustness

        return plot_robustness(self.table, self.curves, self.settings, figure, metric)

    def notes(self) -> list[str]:
        levels = ", ".join(f"{100 * level:g}%" for level in self.settings["levels"])
        lines = [f"R: the mean of metric(q) / metric(0), where q = {levels} of the training links change"]
        if self.settings["folds"] is not None:
            lines.append(f"each repeat is a {self.settings['folds']}-fold cross-validation")
        return lines + super().notes()

    def text(self) -> str:
        table = self.table.rename(index=printable).rename_axis(index=None, columns="index")
        return str(table.to_string(float_format="{:.3f}".format, na_rep="n/a"))

    def _repr_html_(self) -> str:
        table = self.table.reset_index().to_html(
            index=False, border=0, float_format="{:.3f}".format, na_rep="n/a"
        )
        return notebook_html(table, self.notes())
