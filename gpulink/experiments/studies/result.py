"""The result of `study`, just made or read back from its folder."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from gpulink.errors import notice
from gpulink.experiments.choices import choice_notes
from gpulink.experiments.compare import compare, mean_ranks
from gpulink.experiments.split_words import protocol_notes
from gpulink.experiments.studies.folder import StudyFolder
from gpulink.experiments.studies.tables import StudyTables
from gpulink.experiments.text_tables import grouped_html, grouped_text
from gpulink.graph.keywords import require_keywords
from gpulink.resources.guard import within_limits
from gpulink.saving import PathLike
from gpulink.text import counted, percent, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Study(StudyTables):
    """A study's tables, with methods to compare its indexes, to draw it and to print it."""

    compare = compare
    ranks = mean_ranks

    def plot(
        self,
        figure: str | None = None,
        metric: str | None = None,
        networks: Any = None,
        *,
        index: Any = None,
        against: Any = None,
        **reading: Any,
    ) -> Figure:
        """Draw one figure of the study.

        The figures of Ran et al. are bounds, lower-bounds, supervised-bounds, scaling, lift, clustering,
        supervised, closure and mapping. The last needs the `networks` that the study was given. A study of
        robustness has the figures curves, accuracy and both. Any study has critical-difference and paired,
        which compare `index` with the indexes of `against`.
        """
        from gpulink.reports.study_pictures import FigureOptions, draw

        require_keywords(self.plot, reading.keys() - {"network"})
        return draw(self, figure, metric, FigureOptions(index, against, networks, reading))

    def figures(
        self,
        out: PathLike,
        picture: str = "png",
        networks: Any = None,
        *,
        index: Any = None,
        against: Any = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """Save every figure that these results allow in the folder `out`, and list them."""
        from gpulink.reports.study_pictures import FigureOptions, save_figures

        require_keywords(self.figures, reading.keys() - {"network"})
        return save_figures(self, out, picture, FigureOptions(index, against, networks, reading))

    def notes(self) -> list[str]:
        repeats = self.settings["repeats"]
        if "cut" in self.networks and "runs" in self.tables:  # A split by time may need only one.
            repeats = int(self.runs["repeat"].max()) + 1
        lines = [
            f"means over {len(self.networks):,} networks, of {counted(repeats, 'repeat')} each",
            f"device: {'; '.join(self.devices)}",
        ]
        if "negatives_per_positive" in self.networks:
            ratio = self.networks["negatives_per_positive"].median()
            lines[0] += f"; negatives: {self.settings['negatives']} (median {ratio:,.1f} per positive)"
        if share := self.settings.get("train_share"):
            lines[0] += f"; {share:.0%} of the hidden links and negatives set aside for training"
        if "cut" in self.networks:
            unseen = percent(self.networks["unseen_share"].median())
            lines.insert(1, f"split by time; a median of {unseen} of the new links touch an unseen node")
        lines[1:1] = [*protocol_notes(self.settings, {}), *choice_notes(self.table, "network")]
        return lines + ([] if self.path is None else [f"saved in {self.path}"])

    def text(self, means: pd.DataFrame | None = None) -> str:
        """Return the `means`, by default those over all networks, as a table for a terminal."""
        means = self.means() if means is None else means
        if means.index.nlevels > 1:
            return "\n\n".join(
                f"{printable(group)}: {counted(int(rows['n'].iloc[0]), 'network')}\n"
                + self.text(rows.droplevel(0).drop(columns="n"))
                for group, rows in means.groupby(level=0, sort=False)
            )
        if self.settings["task"] == "evaluate":
            return grouped_text(means, [name for name in self.settings["metrics"] if name in means])
        return str(means.rename(index=printable).round(3).to_string())

    def __repr__(self) -> str:
        return "\n".join([self.text(), "", *map(printable, self.notes())])

    def _repr_html_(self) -> str | None:
        if self.settings["task"] != "evaluate":
            return None
        return grouped_html(self.means(), self.settings["metrics"], self.notes())


@within_limits()
def load_study(path: PathLike) -> Study:
    """Open the study that `study(..., out=path)` saved, finished or not."""
    folder = StudyFolder(path)
    manifest = folder.manifest()
    study = Study(manifest, folder.tables(), folder.read, folder.path)
    if unlisted := set(study.table["network"].tolist()) - study.fingerprints.keys():
        folder.report_damage(f'"networks" lacks {min(unlisted)!r}, whose results are there')
    if study.settings["task"] == "evaluate" and (absent := set(study.settings["metrics"]) - set(study.table)):
        folder.report_damage(f"the results lack its metric {min(absent)!r}")
    expected = {name for name, _ in manifest["networks"]} - {name for name, _ in manifest["failures"]}
    n_results = study.table["network"].value_counts()
    if missing := expected - set(n_results.index[n_results >= len(study.settings["indexes"])]):
        notice(f"this study is unfinished: {len(missing):,} of its {len(expected):,} networks are yet to run")
    return study
