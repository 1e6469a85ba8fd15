"""One row of a study's summary."""

from typing import Any

import numpy as np

from evojax_core.core.status import Status
from evojax_core.running import censoring
from evojax_core.running.result import Result


def summary_row(runs: Result, has_target: bool, maximize: bool) -> dict[str, Any]:
    started = runs.status != Status.NOT_STARTED
    row: dict[str, Any] = {"runs": int(started.sum())}
    if has_target:
        expected = censoring.expected_running_time(runs.hitting_time[started], runs.hit[started])
        row |= {"hits": int(runs.hit.sum()), "ERT": float(expected)}
    low, median, high = censoring.final_quartiles(runs, maximize).tolist()
    counts = np.bincount(runs.status)
    endings = [
        f"{Status(int(code)).name.lower()} {counts[code]}"
        for code in np.argsort(-counts, kind="stable")
        if counts[code]
    ]
    return row | {
        "median best": median,
        "25%": low,
        "75%": high,
        "mean evaluations": float(runs.evaluations.sum(dtype=float) / max(row["runs"], 1)),
        "failures": int(runs.failures.sum(dtype=np.int64)),
        "ended by": ", ".join(endings),
    }
