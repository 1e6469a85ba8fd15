"""The entry command."""

import argparse
import importlib
import json
import os
import pathlib
import platform

parser = argparse.ArgumentParser(
    prog="python -m benchmarks", description="Measure beside the peers."
)
parser.add_argument(
    "suite",
    nargs="?",
    default="speed",
    choices=("speed", "quality", "interfaces", "discrete", "studies", "neuro"),
)
parser.add_argument("names", nargs="*", help="the suite's cases to run; by default all")
parser.add_argument("--quick", action="store_true", help="tiny sizes, only to see that it works")
parser.add_argument("--all-cores", action="store_true", help="use every core, each as a JAX device")
parser.add_argument("--json", type=pathlib.Path, help="also write the results to this file")
arguments = parser.parse_args()

# Thread pools are sized on import, so pin first. Only Linux can.
if not arguments.all_cores:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
jax = importlib.import_module("jax")
jax.config.update("jax_num_cpu_devices", len(os.sched_getaffinity(0)))
machine = {
    "device": jax.devices()[0].device_kind,
    "all_cores": arguments.all_cores,
    "jax": jax.__version__,
    "python": platform.python_version(),
}
print(machine)
results = importlib.import_module(f"benchmarks.{arguments.suite}").main(
    arguments.names, arguments.quick
)
if arguments.json:
    arguments.json.write_text(json.dumps({"machine": machine, arguments.suite: results}, indent=1))
