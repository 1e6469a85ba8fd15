"""Statistics of studies. Results have the axes of the sweep first, as the study's fields do."""

from evojax_core.analysis.comparison import compare
from evojax_core.analysis.fixed_budget import fitness_at, quantiles
from evojax_core.analysis.fixed_target import ecdf, ert, hitting_times, success_rate
from evojax_core.analysis.genetic_drift import safe_generations, safe_size, wander_probability
from evojax_core.analysis.intervals import Estimate, bootstrap
from evojax_core.analysis.iohprofiler import export_ioh
from evojax_core.analysis.scaling import fit_scaling

__all__ = [
    "Estimate",
    "bootstrap",
    "compare",
    "ecdf",
    "ert",
    "export_ioh",
    "fit_scaling",
    "fitness_at",
    "hitting_times",
    "quantiles",
    "safe_generations",
    "safe_size",
    "success_rate",
    "wander_probability",
]
