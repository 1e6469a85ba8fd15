"""A grid of settings, and the algorithm and problem at each of its points."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple

import jax
import numpy as np

from evojax_core.core import checks
from evojax_core.core.algorithm import Algorithm
from evojax_core.core.problem import Problem
from evojax_core.core.struct import Struct
from evojax_core.running.objective import as_problem
from evojax_core.storage.configuration import Configuration, describe, name_of


class Axis(NamedTuple):
    name: str
    labels: tuple[Any, ...]
    values: tuple[Any, ...]


class Point(NamedTuple):
    algorithm: Algorithm[Any]
    problem: Problem
    budget: Any
    target: Any


def read_axes(algorithm: Any, problem: Any, sweep: Any) -> list[Axis]:
    """Several algorithms or problems are axes too, before those of `sweep`."""
    sweep = {} if sweep is None else sweep
    example = "a dict of lists, such as {'sigma': [0.1, 1.0]}"
    checks.instance("study", "sweep", sweep, Mapping, example)
    several = {
        name: value
        for name, value in (("algorithm", algorithm), ("problem", problem))
        if isinstance(value, Mapping | list | tuple)
    }
    if twice := several.keys() & sweep.keys():
        raise ValueError(f"study: {twice.pop()!r} has a list of values twice. Keep one of them.")
    return [_axis(name, values) for name, values in (several | dict(sweep)).items()]


def _axis(name: Any, given: Any) -> Axis:
    checks.instance("study", "a name in sweep", name, str, "a string, such as 'sigma'")
    if isinstance(given, jax.Array):
        given = np.asarray(given)
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Set)
    values = []
    if is_list and getattr(given, "shape", None) != ():
        values = list(given.values() if isinstance(given, Mapping) else given)
    if not values:
        fix = "Pass a list of values, or a dict of them by label"
        raise ValueError(checks.complaint("study", f"sweep[{name!r}]", given, fix))
    # The shortest decimal that rounds to a float32, so that 0.1 stays 0.1.
    values = [float(str(v)) if isinstance(v, np.float32) else _plain(v) for v in values]
    names = map(_plain, given) if isinstance(given, Mapping) else values
    labels = [_label(value, isinstance(given, Mapping)) for value in names]
    counts = collections.Counter(label for label in labels if isinstance(label, str))
    labels = [f"{label} #{i}" if counts[label] > 1 else label for i, label in enumerate(labels)]
    return Axis(name, tuple(labels), tuple(values))


def _plain(value: Any) -> Any:
    is_number = isinstance(value, np.generic | np.ndarray | jax.Array) and value.ndim == 0
    return value.item() if is_number and not checks.is_traced(value) else value


def _label(value: Any, is_key: bool = False) -> Any:
    if value is None or isinstance(value, int | float | str):
        return value
    if is_key:
        return str(value)
    if _is_spelled_out(value) and not isinstance(value, Algorithm):
        return repr(value)
    is_array = isinstance(value, np.ndarray | jax.Array)
    if is_array or (type(value) in (list, tuple) and all(map(np.isscalar, value))):
        return np.array2string(np.asarray(value), threshold=6)
    return name_of(value)


def _is_spelled_out(value: Any) -> bool:
    """Whether `repr` gives all the settings, and only those."""
    if not isinstance(value, Struct):
        return value is None or isinstance(value, int | float | str)
    return all(_is_spelled_out(getattr(value, f.name)) for f in dataclasses.fields(value) if f.repr)


def problem_label(problem: Problem) -> str:
    return str(_label(problem))


def points(owner: str, axes: list[Axis], base: Point) -> Iterator[Point]:
    """Every combination, with the last axis varying fastest. Constructors validate each."""
    problems: dict[tuple[int, ...], Problem] = {}
    on_problem = [axis.name.partition(".")[0] == "problem" for axis in axes]
    for position in itertools.product(*(range(len(axis.values)) for axis in axes)):
        changes = {axis.name: axis.values[i] for axis, i in zip(axes, position, strict=True)}
        algorithm, problem, budget, target = (
            changes.pop(name, default) for name, default in base._asdict().items()
        )
        fields = {name: changes.pop(name) for name in list(changes) if name.startswith("problem.")}
        instance = tuple(itertools.compress(position, on_problem))
        if instance not in problems:
            fields = {name.removeprefix("problem."): value for name, value in fields.items()}
            problems[instance] = _with(as_problem(owner, problem), fields)
        problem = problems[instance]
        if callable(algorithm) and not isinstance(algorithm, type):
            algorithm = algorithm(problem)
        examples = "an algorithm, such as CMAES(space)"
        checks.instance(owner, "algorithm", algorithm, Algorithm, examples)
        target = _plain(target(problem) if callable(target) else target)
        if hasattr(algorithm, "budget") and any(axis.name == "budget" for axis in axes):
            changes["budget"] = budget  # it plans its schedule for the run's budget
        yield Point(_with(algorithm, changes), problem, budget, target)


def describe_axes(axes: list[Axis], base: Point, grid: list[Point]) -> Configuration:
    """How each value changes the settings of the first point, where its label does not say."""
    entries, first, stride = {}, None, len(grid)
    for axis in axes:
        stride //= len(axis.values)
        is_derived = axis.name.startswith("problem") and not isinstance(base.algorithm, Algorithm)
        for index, (label, value) in enumerate(zip(axis.labels, axis.values, strict=True)):
            if index and (is_derived or label is not value):
                first = first or describe(**grid[0]._asdict())
                own = describe(**grid[index * stride]._asdict())
                changes = (f"{name}={own[name]}" for name in own if own[name] != first.get(name))
                entries[f"sweep at {axis.name}={label}"] = ", ".join(changes)
    return entries


def _with(struct: Any, changes: Mapping[str, Any]) -> Any:
    """`replace`, where "mutation.rate" reaches into a field."""
    if not changes:
        return struct
    names = [field.name for field in dataclasses.fields(struct) if field.init]
    direct, nested = {}, dict[str, dict[str, Any]]()
    for path, value in changes.items():
        name, _, rest = path.partition(".")
        if name not in names:
            raise ValueError(
                f"study: {type(struct).__name__} has no {name!r} to sweep. Choose from {names}."
            )
        if rest:
            nested.setdefault(name, {})[rest] = value
        else:
            direct[name] = value
    struct = struct.replace(**direct) if direct else struct
    for name, inner in nested.items():
        if not isinstance(struct.resolved(name), Struct):
            raise ValueError(
                f"study: {name!r} of {type(struct).__name__} has no {next(iter(inner))!r}. "
                f"Choose from {names}."
            )
        struct = struct.replace(**{name: _with(struct.resolved(name), inner)})
    return struct
