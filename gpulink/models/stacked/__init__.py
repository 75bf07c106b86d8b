"""The stacked model behind `index="auto"`: trees and a logistic regression over indexes and node features."""

from gpulink.models.stacked.fitting import fit_model
from gpulink.models.stacked.model import Model

__all__ = ["Model", "fit_model"]
