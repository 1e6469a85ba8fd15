"""Evolutionary algorithms as pure init/ask/tell transitions on JAX."""

from evojax_core import analysis, operators, plots, problems
from evojax_core.algorithms.continuous.cmaes import CMAES
from evojax_core.algorithms.continuous.de import DE
from evojax_core.algorithms.continuous.es import ES
from evojax_core.algorithms.continuous.openai_es import OpenAIES
from evojax_core.algorithms.discrete.compact_ga import CompactGA
from evojax_core.algorithms.discrete.one_plus_one import OnePlusOne
from evojax_core.algorithms.ga import GA
from evojax_core.core.algorithm import Algorithm, Batch, State
from evojax_core.core.problem import Objective
from evojax_core.core.status import Status
from evojax_core.monitors import Drift, GeneticDrift, Improvements, Trace
from evojax_core.running import stopping
from evojax_core.running.host import Host
from evojax_core.running.minimize import minimize
from evojax_core.running.result import Result
from evojax_core.running.run import run
from evojax_core.running.saving import load, save
from evojax_core.running.study import study
from evojax_core.running.study_result import Study
from evojax_core.spaces import Bits, Box, Real
from evojax_core.wrappers.monitored import Monitored

__all__ = [
    "CMAES",
    "DE",
    "ES",
    "GA",
    "Algorithm",
    "Batch",
    "Bits",
    "Box",
    "CompactGA",
    "Drift",
    "GeneticDrift",
    "Host",
    "Improvements",
    "Monitored",
    "Objective",
    "OnePlusOne",
    "OpenAIES",
    "Real",
    "Result",
    "State",
    "Status",
    "Study",
    "Trace",
    "analysis",
    "load",
    "minimize",
    "operators",
    "plots",
    "problems",
    "run",
    "save",
    "stopping",
    "study",
]
