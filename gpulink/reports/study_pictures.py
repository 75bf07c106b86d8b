"""Chooses the figures that suit a study's task, and saves them in a folder."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gpulink.errors import InputError, require_choice
from gpulink.experiments.studies.tables import StudyTables
from gpulink.reports import canvas, comparison_figures, noise_figures, study_figures
from gpulink.reports.bands import measured_metrics
from gpulink.saving import PathLike


class FigureOptions(NamedTuple):
    """What only some figures use: the indexes to compare, and the networks with the options to read them."""

    index_shown: Any
    against: Any
    networks: Any
    reading: dict[str, Any]


def draw(study: StudyTables, figure: str | None, metric: str | None, options: FigureOptions) -> canvas.Figure:
    is_of_noise = study.settings["task"] == "robustness"
    if figure is None:
        figure = "both" if is_of_noise else "bounds" if study.table["p1"].notna().any() else "paired"
    names = ("both", *noise_figures.NAMES) if is_of_noise else study_figures.NAMES
    if require_choice("figure", figure, (*names, *comparison_figures.FIGURES)) not in names:
        return comparison_figures.FIGURES[figure](study, metric, options.index_shown, options.against)
    if is_of_noise:
        return noise_figures.plot_noise_study(study, figure, metric)
    return study_figures.plot_study(study, figure, metric, options.networks, **options.reading)


def save_figures(study: StudyTables, out: PathLike, picture: str, options: FigureOptions) -> pd.DataFrame:
    """Save each figure that the results allow. Return a row per figure: its file, or why it was left out."""
    canvas.picture_format(f"figure.{picture}")
    if options.index_shown is not None or options.against is not None:
        # A misspelt index is an error, and not a reason to leave a figure out.
        comparison_figures.paired_with(study, None, options.index_shown, options.against)
    folder = Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {out}: {error.strerror}") from error
    outcomes: list[tuple[str, str | None, str | None]] = []
    for figure, metric in _figures_of(study):
        name = figure if metric is None else f"{figure}-{metric}".replace("@", "-at-")
        try:
            drawn = draw(study, figure, metric, options)
        except InputError as lack:
            outcomes.append((name, None, str(lack)))
            continue
        canvas.save(drawn, folder / f"{name}.{picture}")
        outcomes.append((name, str(folder / f"{name}.{picture}"), None))
    return pd.DataFrame(outcomes, columns=["figure", "file", "left_out"])


def _figures_of(study: StudyTables) -> list[tuple[str, str | None]]:
    """Return each figure's name, with each metric that it can be drawn for."""
    if study.settings["task"] == "robustness":
        names = (*noise_figures.NAMES, *comparison_figures.FIGURES)
        return [(figure, metric) for figure in names for metric in study.settings["metrics"]]
    metrics: list[Any] = measured_metrics(study.table) or [None]
    for_each_metric = (*study_figures.FOR_EACH_METRIC, *comparison_figures.FIGURES)
    return [
        (figure, metric)
        for figure in (*study_figures.NAMES, *comparison_figures.FIGURES)
        for metric in (metrics if figure in for_each_metric else [None])
    ]
