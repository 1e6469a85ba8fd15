"""Whether one algorithm or setting beats another."""

import itertools
from typing import Any

import numpy as np

from evojax_core.analysis.sample import Sample, label_text, samples
from evojax_core.core import checks
from evojax_core.core.status import Status
from evojax_core.running.table import Table


def compare(
    studies: Any, target: float | None = None, *, budget: int | None = None, alpha: float = 0.05
) -> Table:
    """Test each pair of points that share a problem, with Mann and Whitney's rank test.

    Runs that hit the target within the budget rank by their hitting time, and the others follow
    by their best fitness there.

    Args:
        studies: A study, or a dict of studies by name.
        target: By default the studies' own; without any, only the fitness counts.
        budget: By default the least that a run of either point spent in full.
        alpha: The chance of naming a wrong winner anywhere in the table.

    Returns:
        For each pair: "A12", the probability that a run of the first beats one of the second,
        with ties as halves; the two-sided "p"; "p (Holm)", corrected for all the table's pairs;
        and the "better" one, if that is below `alpha`.
    """
    from scipy.stats import mannwhitneyu  # slow to import

    alpha = checks.as_number("compare", "alpha", alpha, 0, 1, exclusive=True)
    budget = None if budget is None else checks.as_count("compare", "budget", budget, 1, 2**53)
    groups: dict[Any, list[Sample]] = {}
    for sample in samples("compare", studies):
        if sample.started.any():
            groups.setdefault(tuple(_split(sample)[0].items()), []).append(sample)
    rows: list[dict[str, Any]] = []
    for a, b in (pair for group in groups.values() for pair in itertools.combinations(group, 2)):
        _require_same_task(a, b, target)
        judged_at, first, second = _ranks(a, b, target, budget)
        test = mannwhitneyu(second, first)
        names = [label_text(_split(sample)[1]) for sample in (a, b)]
        all_tied = np.ptp(np.append(first, second)) == 0
        rows.append(
            _split(a)[0]
            | {"first": names[0], "second": names[1], "judged at": judged_at}
            | {"A12": float(test.statistic) / (len(first) * len(second))}
            | {"p": 1.0 if all_tied else float(test.pvalue)}
        )
    if not rows:
        raise ValueError(
            "compare: no two points share a problem. Pass a study of several algorithms or "
            "settings, or a dict of studies."
        )
    for row, corrected in zip(rows, holm([row["p"] for row in rows]), strict=True):
        better = row["first" if row["A12"] > 0.5 else "second"] if corrected < alpha else ""
        row |= {"p (Holm)": float(corrected), "better": better}
    return Table.of(rows)


def holm(p_values: Any) -> Any:
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]


def _split(sample: Sample) -> tuple[dict[str, Any], dict[str, Any]]:
    """The labels that set the task, and those that set the solver."""
    task = ("problem", "target", "budget")
    posed = {k: v for k, v in sample.labels.items() if k.partition(".")[0] in task}
    return posed, {k: v for k, v in sample.labels.items() if k not in posed}


def _require_same_task(a: Sample, b: Sample, target: Any) -> None:
    fields = ["dimension", "maximize"]
    fields += ["problem"] * (a.is_built_in and b.is_built_in) + ["target"] * (target is None)
    for field in fields:
        if (first := getattr(a.case, field)) != (second := getattr(b.case, field)):
            raise ValueError(
                f"compare: {a.name} has {field}={first}, and {b.name} has {second}. Compare "
                "studies of one problem, and pass a `target` that both tried to reach."
            )


def _common_budget(sides: list[Any], asked: int | None) -> int:
    """One at which the outcome of every run is known."""
    budget = asked or int(max(sample.lengths.max() for sample, _, _ in sides))
    for sample, times, hit in sides:
        budget = int(times[(sample.runs.status == Status.BUDGET) & ~hit].min(initial=budget))
    cuts = (times[sample.cut & sample.started & ~hit] for sample, times, hit in sides)
    known = int(min(times.min(initial=budget) for times in cuts))
    # Judging all runs at the length of one cut run could reverse the result.
    if known < (asked or budget):
        raise ValueError(
            f"compare: a run of {sides[0][0].name} or {sides[1][0].name} was stopped after {known} "
            f"evaluations. Let the study run longer, or pass budget={known} to judge all there."
        )
    return budget


def _ranks(a: Sample, b: Sample, target: Any, asked: int | None) -> tuple[int, Any, Any]:
    """The common budget, and each side's ranks there, with 0 for the best."""
    has_target = target is not None or a.case.target is not None
    sides: list[Any] = [
        (s, *(s.hitting(target) if has_target else (s.lengths, np.zeros_like(s.cut))))
        for s in (a, b)
    ]
    budget = _common_budget(sides, asked)
    # Without the fitness at that budget, runs that missed the target tie.
    by_fitness = not has_target or (a.can_rewind(budget) and b.can_rewind(budget))
    keys = []
    for sample, times, hit in sides:
        in_time = hit & (times <= budget)
        costs: Any = sample.best_by([budget])[:, 0] if by_fitness else 0.0
        keys.append(np.stack([~in_time, np.where(in_time, times, costs)], 1)[sample.started])
    ranks = np.unique(np.concatenate(keys), axis=0, return_inverse=True)[1].ravel()
    return budget, ranks[: len(keys[0])], ranks[len(keys[0]) :]
