"""Statistics of studies. Results have the axes of the sweep first, as the study's fields do."""

from evojax_core.analysis.comparison import compare
from evojax_core.analysis.fixed_budget import fitness_at, quantiles
from evojax_core.analysis.fixed_target import ecdf, ert, hitting_times, success_rate
from evojax_core.analysis.intervals import Estimate, bootstrap
from evojax_core.analysis.iohprofiler import export_ioh

__all__ = [
    "Estimate",
    "bootstrap",
    "compare",
    "ecdf",
    "ert",
    "export_ioh",
    "fitness_at",
    "hitting_times",
    "quantiles",
    "success_rate",
]
