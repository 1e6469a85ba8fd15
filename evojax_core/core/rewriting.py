"""Run a traced function again, with some of its operations replaced."""

from collections.abc import Callable
from typing import Any

import jax
from jax.extend import core

from evojax_core.core.control import materialize_on_cpu

# Operations that only call a program of their own.
CALLS = ("jit", "closed_call", "remat2", "custom_jvp_call", "custom_vjp_call")


def bind(equation: Any, *inputs: Any, **changes: Any) -> Any:
    """The equation's own operation on `inputs`, with `changes` to its parameters."""
    parameters = equation.primitive.get_bind_params(equation.params | changes)
    with equation.ctx.manager:
        return equation.primitive.bind(*inputs, **parameters)


def called(equation: Any) -> Any:
    """The program of one of `CALLS`."""
    return equation.params.get("jaxpr") or equation.params["call_jaxpr"]


def run(operate: Callable[..., Any], program: Any, *inputs: Any) -> list[Any]:
    """The outputs of a jaxpr, where `operate(equation, *operands)` does each operation."""
    jaxpr = getattr(program, "jaxpr", program)
    values = dict(zip(jaxpr.constvars, getattr(program, "consts", ()), strict=True))
    values.update(zip(jaxpr.invars, inputs, strict=True))

    def read(variables: Any) -> list[Any]:
        return [var.val if isinstance(var, core.Literal) else values[var] for var in variables]

    for equation in jaxpr.eqns:
        result = operate(equation, *read(equation.invars))
        results = result if equation.primitive.multiple_results else [result]
        values.update(zip(equation.outvars, results, strict=True))
    return read(jaxpr.outvars)


def with_each_sine_once(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, for a simulation.

    On a CPU, XLA calls the C library for each sine, and does so again in every operation that
    depends on it.
    """

    def operate(equation: Any, *operands: Any) -> Any:
        name = equation.primitive.name
        if name == "jit":
            return run(operate, called(equation), *operands)
        result = bind(equation, *operands)
        return materialize_on_cpu(result) if name in ("sin", "cos") else result

    program, form = jax.make_jaxpr(function, return_shape=True)(*arguments)
    outputs = run(operate, program, *jax.tree.leaves(arguments))
    return jax.tree.unflatten(jax.tree.structure(form), outputs)
