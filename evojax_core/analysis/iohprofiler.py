"""The files that IOHanalyzer and iohinspector read."""

import json
import os
import pathlib
import re
import tempfile
from typing import Any

import jax
import numpy as np

from evojax_core.analysis.sample import Sample, label_text, samples
from evojax_core.running.table import text
from evojax_core.storage.shelf import as_folder

_VERSION = "0.3.18"  # of IOHexperimenter, whose layout this is
_COLUMNS = ["evaluations", "raw_y"]
_BBOB = re.compile(r"BBOB\(n=\d+, function=(\d+), instance=(\d+), offset=\w+\)")


def export_ioh(studies: Any, folder: str | os.PathLike[str]) -> None:
    """Write each run's improvements into a new folder. The study needs `Improvements`.

    Each point of the sweep becomes an algorithm on a function. BBOB keeps its function and
    instance numbers. Others are numbered in order of appearance, from 1, or beside BBOB from 25.

    Args:
        studies: A study, or a dict of studies by name.
    """
    folder = as_folder("export_ioh", "folder", folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"export_ioh: {folder} is not empty. Choose a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    functions: dict[str, int] = {}
    points = [sample for sample in samples("export_ioh", studies) if sample.started.any()]
    first = 25 if any(_BBOB.fullmatch(sample.case.problem) for sample in points) else 1
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = pathlib.Path(scratch, "export")
        draft.mkdir()
        for number, sample in enumerate(points):
            posed = {k: v for k, v in sample.labels.items() if k.partition(".")[0] == "problem"}
            solver = {k: v for k, v in sample.labels.items() if k not in posed}
            function = text(posed.get("problem", sample.case.problem))
            # A built-in problem's own name holds its settings, swept ones included.
            is_named = sample.is_built_in and function.endswith(")")
            function = (
                sample.case.problem if is_named else label_text(posed | {"problem": function})
            )
            algorithm = label_text({"algorithm": sample.case.algorithm} | solver)
            place = draft / f"{number}-{_safe(algorithm)}"
            if bbob := _BBOB.fullmatch(sample.case.problem):
                _write(place, sample, algorithm, f"BBOB f{bbob[1]}", int(bbob[1]), int(bbob[2]))
            else:
                own = functions.setdefault(function, first + len(functions))
                _write(place, sample, algorithm, function, own, 1)
        draft.replace(folder)


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9=-]+", "_", name)[:60]


def _write(
    place: pathlib.Path, sample: Sample, algorithm: str, function: str, number: int, instance: int
) -> None:
    stem, dimension = f"f{number}_{_safe(function)}", sample.case.dimension
    data = f"data_{stem}/IOHprofiler_f{number}_DIM{dimension}.dat"
    numbers, costs, is_record = sample.improvements("the export")
    best_x, runs = jax.tree.leaves(sample.runs.best_x), []
    (place / data).parent.mkdir(parents=True)
    with (place / data).open("w") as file:
        for run in np.flatnonzero(sample.started):
            # The readers drop a row that is not finite, and so would lose the start of a run.
            values = np.nan_to_num(sample.sign * costs[run, is_record[run]]).tolist()
            rows = list(zip(numbers[run, is_record[run]].tolist(), values, strict=True))
            length, (found_at, best) = int(sample.lengths[run]), rows[-1]
            rows += [(length, best)] * (length > found_at)
            file.write("\n".join([" ".join(_COLUMNS), *(f"{n} {y!r}" for n, y in rows), ""]))
            x = [gene for leaf in best_x for gene in np.ravel(leaf[run]).astype(float).tolist()]
            runs.append(
                {
                    "instance": instance,
                    "evals": length,
                    "best": {"evals": found_at, "y": best, "x": x},
                }
            )
    index = {
        "version": _VERSION,
        "suite": "evojax_core",
        "function_id": number,
        "function_name": function,
        "maximization": sample.case.maximize,
        "algorithm": {"name": algorithm, "info": sample.case.algorithm},
        "attributes": _COLUMNS,
        "scenarios": [{"dimension": dimension, "path": data, "runs": runs}],
    }
    (place / f"IOHprofiler_{stem}.json").write_text(json.dumps(index))
