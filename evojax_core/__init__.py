"""Evolutionary algorithms as pure init/ask/tell transitions on JAX."""

from evojax_core import analysis, neuro, operators, plots, problems
from evojax_core.algorithms.continuous.ars import ARS
from evojax_core.algorithms.continuous.cem import CEM
from evojax_core.algorithms.continuous.cmaes import CMAES
from evojax_core.algorithms.continuous.de import DE
from evojax_core.algorithms.continuous.ep import EP
from evojax_core.algorithms.continuous.es import ES
from evojax_core.algorithms.continuous.jade import JADE
from evojax_core.algorithms.continuous.lm_maes import LMMAES
from evojax_core.algorithms.continuous.openai_es import OpenAIES
from evojax_core.algorithms.continuous.pgpe import PGPE
from evojax_core.algorithms.continuous.pso import PSO
from evojax_core.algorithms.continuous.sep_cmaes import SepCMAES
from evojax_core.algorithms.continuous.shade import LSHADE, SHADE
from evojax_core.algorithms.continuous.snes import SNES
from evojax_core.algorithms.continuous.xnes import XNES
from evojax_core.algorithms.discrete.compact_ga import CompactGA
from evojax_core.algorithms.discrete.mimic import MIMIC
from evojax_core.algorithms.discrete.mu_plus_lambda import MuCommaLambda, MuPlusLambda
from evojax_core.algorithms.discrete.one_plus_lambda import (
    OneCommaLambda,
    OnePlusLambda,
    OnePlusOne,
)
from evojax_core.algorithms.discrete.one_plus_lambda_lambda import OnePlusLambdaLambda
from evojax_core.algorithms.discrete.parameterless_cga import ParallelRunCGA, SmartRestartCGA
from evojax_core.algorithms.discrete.pbil import MMAS, PBIL, UMDA
from evojax_core.algorithms.discrete.significance_cga import SigCGA
from evojax_core.algorithms.ga import GA
from evojax_core.core.algorithm import Algorithm, Batch, State
from evojax_core.core.problem import Objective
from evojax_core.core.status import Status
from evojax_core.monitors import Drift, GeneticDrift, Improvements, Trace, potentials
from evojax_core.running import stopping
from evojax_core.running.host import Host
from evojax_core.running.minimize import minimize
from evojax_core.running.probe import probe
from evojax_core.running.result import Result
from evojax_core.running.run import run
from evojax_core.running.saving import load, save
from evojax_core.running.study import study
from evojax_core.running.study_result import Study
from evojax_core.spaces import Bits, Box, Integers, Real
from evojax_core.wrappers.monitored import Monitored
from evojax_core.wrappers.reevaluated import Reevaluated

__all__ = [
    "ARS",
    "CEM",
    "CMAES",
    "DE",
    "EP",
    "ES",
    "GA",
    "JADE",
    "LMMAES",
    "LSHADE",
    "MIMIC",
    "MMAS",
    "PBIL",
    "PGPE",
    "PSO",
    "SHADE",
    "SNES",
    "UMDA",
    "XNES",
    "Algorithm",
    "Batch",
    "Bits",
    "Box",
    "CompactGA",
    "Drift",
    "GeneticDrift",
    "Host",
    "Improvements",
    "Integers",
    "Monitored",
    "MuCommaLambda",
    "MuPlusLambda",
    "Objective",
    "OneCommaLambda",
    "OnePlusLambda",
    "OnePlusLambdaLambda",
    "OnePlusOne",
    "OpenAIES",
    "ParallelRunCGA",
    "Real",
    "Reevaluated",
    "Result",
    "SepCMAES",
    "SigCGA",
    "SmartRestartCGA",
    "State",
    "Status",
    "Study",
    "Trace",
    "analysis",
    "load",
    "minimize",
    "neuro",
    "operators",
    "plots",
    "potentials",
    "probe",
    "problems",
    "run",
    "save",
    "stopping",
    "study",
]
