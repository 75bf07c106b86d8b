"""Chooses the figures that suit a study's task, and saves them in a folder."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from gpulink.errors import InputError
from gpulink.experiments.studies.tables import StudyTables
from gpulink.reports import canvas, noise_figures, study_figures
from gpulink.reports.bands import measured_metrics
from gpulink.saving import PathLike


def draw(
    study: StudyTables, figure: str | None, metric: str | None, networks: Any, **reading: Any
) -> canvas.Figure:
    if study.settings["task"] == "robustness":
        return noise_figures.plot_noise_study(study, figure or "both", metric)
    return study_figures.plot_study(study, figure or "bounds", metric, networks, **reading)


def save_figures(
    study: StudyTables, out: PathLike, picture: str, networks: Any, **reading: Any
) -> pd.DataFrame:
    """Save each figure that the results allow. Return a row per figure: its file, or why it was left out."""
    canvas.picture_format(f"figure.{picture}")
    folder = Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {out}: {error.strerror}") from error
    outcomes: list[tuple[str, str | None, str | None]] = []
    for figure, metric in _figures_of(study):
        name = figure if metric is None else f"{figure}-{metric}".replace("@", "-at-")
        try:
            drawn = draw(study, figure, metric, networks, **reading)
        except InputError as lack:
            outcomes.append((name, None, str(lack)))
            continue
        canvas.save(drawn, folder / f"{name}.{picture}")
        outcomes.append((name, str(folder / f"{name}.{picture}"), None))
    return pd.DataFrame(outcomes, columns=["figure", "file", "left_out"])


def _figures_of(study: StudyTables) -> list[tuple[str, str | None]]:
    """Return each figure's name, with each metric that it can be drawn for."""
    if study.settings["task"] == "robustness":
        return [(figure, metric) for figure in noise_figures.NAMES for metric in study.settings["metrics"]]
    metrics: list[Any] = measured_metrics(study.table) or [None]
    return [
        (figure, metric)
        for figure in study_figures.NAMES
        for metric in (metrics if figure in study_figures.FOR_EACH_METRIC else [None])
    ]
