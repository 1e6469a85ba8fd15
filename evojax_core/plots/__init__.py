"""Figures of studies. Each draws on the matplotlib axes `ax`, or on new ones, and returns them."""

from evojax_core.plots.curves import convergence, ecdf
from evojax_core.plots.landscape import animate
from evojax_core.plots.sweeps import heatmap, sweep
from evojax_core.plots.theory import drift, frequencies, predictions

__all__ = [
    "animate",
    "convergence",
    "drift",
    "ecdf",
    "frequencies",
    "heatmap",
    "predictions",
    "sweep",
]
