"""Monitors, and the logs that they fill."""

from evojax_core.monitors.drift import Drift
from evojax_core.monitors.drift_log import DriftLog
from evojax_core.monitors.drift_table import DriftTable
from evojax_core.monitors.drift_theorems import Prediction
from evojax_core.monitors.genetic_drift import GeneticDrift, GeneticDriftLog
from evojax_core.monitors.improvements import Improvements, ImprovementsLog
from evojax_core.monitors.trace import Trace, TraceLog

__all__ = [
    "Drift",
    "DriftLog",
    "DriftTable",
    "GeneticDrift",
    "GeneticDriftLog",
    "Improvements",
    "ImprovementsLog",
    "Prediction",
    "Trace",
    "TraceLog",
]
