"""What every figure shares: its look, its words for metrics, and how it is saved."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.backend_bases import FigureCanvasBase

from gpulink.errors import InputError
from gpulink.saving import PathLike, saved_whole
from gpulink.text import printable

INK, FAINT = "#1f2933", "#7b8794"
BLUE, ORANGE, PALE_BLUE, PALE_ORANGE = "#0b5fa5", "#d55e00", "#c3ddf2", "#fbe3c8"
LONGEST_LABEL = 40

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name such as "$x$" is shown as it was typed
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9.5,
    "axes.titlesize": 10,
    "figure.titlesize": 11.5,
    "figure.titleweight": "bold",
    "figure.labelsize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "axes.axisbelow": True,
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
}
_METRIC_WORDS = {
    "auc": "AUC",
    "auc_mroc": "AUC-mROC",
    "mrr": "MRR",
    "ndcg": "NDCG",
    "mcc": "MCC",
    "auc_precision": "AUC-precision",
}


class Figure(matplotlib.figure.Figure):
    """A figure that pyplot does not hold on to, and that a notebook still shows."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """Make a figure of this size in inches. Add all its text inside the block."""
    with matplotlib.rc_context(_STYLE):
        yield Figure(figsize=(width, height), dpi=150, layout="constrained", facecolor="white")


def label(name: object) -> str:
    """Return a user's name for something as one printable line, shortened if it is long."""
    text = printable(name)
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def metric_words(metric: str) -> str:
    kind, at, k = metric.partition("@")
    return _METRIC_WORDS.get(kind, kind.replace("_", " ")) + at + k


def rendered(figure: matplotlib.figure.Figure, format: str) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        # Matplotlib warns for each missing character, and draws a box for it anyway.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(picture, format=format)
    return picture.getvalue()


def picture_format(path: PathLike) -> str:
    """Return the format that the file's extension asks for."""
    format = PurePath(path).suffix[1:].lower()
    if format not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"cannot tell the format of the picture {path}: end it in .png, .svg or .pdf")
    return format


def save(figure: matplotlib.figure.Figure, path: PathLike) -> None:
    picture = rendered(figure, picture_format(path))
    with saved_whole(path) as file:
        file.write(picture)
