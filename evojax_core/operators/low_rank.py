"""Evaluate any traceable function on weights W + A B^T without forming them.

The function is traced, and run again with x W + (x A) B^T in place of each product with such a
matrix. Under `vmap` the candidates then share the product with W. An operation that has no rule
here gets the explicit sum.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.linalg import block_diag

from evojax_core.core import rewriting
from evojax_core.core.control import select


@dataclasses.dataclass(frozen=True)
class Factored:
    """`base` + `left` `right`^T, in the shape and dtype of `base`. `formed()` computes it."""

    base: Array
    left: Array
    right: Array
    formed: Callable[[], Array]

    @staticmethod
    def flat(base: Array, left: Array, right: Array) -> "Factored":
        return Factored(base, left, right, lambda: base + product(left, right).ravel())

    @property
    def is_matrix(self) -> bool:
        return self.base.shape == (len(self.left), len(self.right))


@dataclasses.dataclass(frozen=True)
class _Genome:
    pieces: Sequence[Any]

    def formed(self) -> Array:
        return jnp.concatenate(_formed(self.pieces))


def product(left: Array, right: Array) -> Array:
    """`left` `right`^T for the last two axes. One term needs no matrix product, and so it fuses."""
    if left.shape[-1] == 1:
        return left * right[..., None, :, 0]
    return jnp.matmul(left, right.mT, precision="highest")


def call(function: Callable[[Array], Any], pieces: Sequence[Array | Factored]) -> Any:
    """`function(genome)`, for the genome whose leaves are the flat `pieces`."""
    genome = pieces[0] if len(pieces) == 1 else _Genome(pieces)
    example = jax.eval_shape(lambda: _formed([genome])[0])
    program, form = jax.make_jaxpr(function, return_shape=True)(example)
    return jax.tree.unflatten(jax.tree.structure(form), _run_formed(program, genome))


def _is_lazy(value: Any) -> bool:
    return isinstance(value, Factored | _Genome)


def _is_matrix(value: Any) -> bool:
    return isinstance(value, Factored) and value.is_matrix


def _formed(values: Sequence[Any]) -> list[Any]:
    return [value.formed() if _is_lazy(value) else value for value in values]


def _bind(equation: Any, *inputs: Any, **changes: Any) -> Any:
    return rewriting.bind(equation, *_formed(inputs), **changes)


def _operate(equation: Any, *operands: Any) -> Any:
    rule = _RULES.get(equation.primitive.name)
    result = rule(equation, *operands) if rule and any(map(_is_lazy, operands)) else None
    return _bind(equation, *operands) if result is None else result


def _run_formed(program: Any, *inputs: Any) -> list[Any]:
    return _formed(rewriting.run(_operate, program, *inputs))


# Each rule returns the result of one equation, or None if it does not apply.


def _split(equation: Any, genome: Any) -> Any:
    pieces = genome.pieces if isinstance(genome, _Genome) else [genome]
    shapes = [(piece.base if _is_lazy(piece) else piece).shape for piece in pieces]
    return list(pieces) if shapes == [var.aval.shape for var in equation.outvars] else None


def _deferred(equation: Any, inputs: Sequence[Factored], left: Array, right: Array) -> Factored:
    base = _bind(equation, *(value.base for value in inputs))
    return Factored(base, left, right, lambda: _bind(equation, *inputs))


def _same_entries(equation: Any, value: Any) -> Any:
    """Rounding to 16 bits counts as such; coarser rounding is what a quantised model is about."""
    dtype = equation.outvars[0].aval.dtype
    is_fine = jnp.issubdtype(dtype, jnp.floating) and dtype.itemsize >= 2
    if isinstance(value, Factored) and is_fine and equation.params.get("dimensions") is None:
        return _deferred(equation, [value], value.left, value.right)
    return None


def _transpose(equation: Any, matrix: Any) -> Any:
    if _is_matrix(matrix) and tuple(equation.params["permutation"]) == (1, 0):
        return _deferred(equation, [matrix], matrix.right, matrix.left)
    return None


def _concatenate(equation: Any, *matrices: Any) -> Any:
    """As an LSTM joins the kernels of its gates."""
    if not all(map(_is_matrix, matrices)):
        return None
    lefts, rights = [matrix.left for matrix in matrices], [matrix.right for matrix in matrices]
    if equation.params["dimension"] == 0:
        return _deferred(equation, matrices, block_diag(*lefts), jnp.hstack(rights))
    return _deferred(equation, matrices, jnp.hstack(lefts), block_diag(*rights))


def _expanded(coefficients: Array, factor: Array) -> Array:
    flat = product(coefficients.reshape(-1, factor.shape[1]), factor)
    return flat.reshape(*coefficients.shape[:-1], len(factor))


def _dot(equation: Any, *operands: Any) -> Any:
    contracted, batched = equation.params["dimension_numbers"]
    side = int(_is_matrix(operands[1]))
    if not _is_matrix(operands[side]) or len(contracted[0]) != 1 or len(batched[0]):
        return None
    matrix, (x,) = operands[side], _formed([operands[1 - side]])
    shared = _bind(equation, *((x, matrix.base) if side else (matrix.base, x)))
    inner, outer = (matrix.left, matrix.right)[:: -1 if contracted[side][0] else 1]
    coefficients = jnp.tensordot(x, inner, (contracted[1 - side][0], 0), precision="highest")
    own = jnp.moveaxis(_expanded(coefficients, outer), -1, -1 if side else 0)
    return (shared + own).astype(shared.dtype)


def _gather(equation: Any, table: Any, index: Any) -> Any:
    """As an embedding looks up whole rows."""
    last = equation.outvars[0].aval.ndim - 1
    of_rows = lax.GatherDimensionNumbers((last,), (0,), (0,))
    if not _is_matrix(table) or equation.params["dimension_numbers"] != of_rows:
        return None
    if equation.params["slice_sizes"] != (1, len(table.right)):
        return None
    shared = _bind(equation, table.base, index)
    rows = _bind(equation, table.left, index, slice_sizes=(1, table.left.shape[1]), fill_value=0)
    return (shared + _expanded(rows, table.right)).astype(shared.dtype)


def _inline(equation: Any, *inputs: Any) -> Any:
    return rewriting.run(_operate, rewriting.called(equation), *inputs)


def _scan(equation: Any, *inputs: Any) -> Any:
    settings = equation.params
    if "ft_in" in settings:  # from jax 0.11
        fixed, carried, _ = map(len, settings["ft_in"].unpack())
    else:
        fixed, carried = settings["num_consts"], settings["num_carry"]

    def step(carry: list[Any], row: list[Any]) -> Any:
        results = _run_formed(settings["jaxpr"], *inputs[:fixed], *carry, *row)
        return results[:carried], results[carried:]

    moving = _formed(inputs[fixed:])
    options = {name: settings[name] for name in ("length", "reverse", "unroll")}
    carry, rows = lax.scan(step, moving[:carried], moving[carried:], **options)
    return carry + rows


def _while(equation: Any, *inputs: Any) -> Any:
    settings = equation.params
    middle = settings["cond_nconsts"]
    end = middle + settings["body_nconsts"]

    def goes_on(carry: list[Any]) -> Array:
        return _run_formed(settings["cond_jaxpr"], *inputs[:middle], *carry)[0]

    def step(carry: list[Any]) -> list[Any]:
        after = _run_formed(settings["body_jaxpr"], *inputs[middle:end], *carry)
        if not (rows := settings["cond_jaxpr"].out_avals[0].ndim):
            return after
        # A loop that was vmapped has a flag for each of its leading rows.
        choose: Any = select
        for _ in range(rows):
            choose = jax.vmap(choose)
        return choose(goes_on(carry), after, carry)

    return lax.while_loop(lambda carry: goes_on(carry).any(), step, _formed(inputs[end:]))


_RULES: dict[str, Callable[..., Any]] = {
    "split": _split,
    **dict.fromkeys(("reshape", "convert_element_type", "copy", "stop_gradient"), _same_entries),
    "transpose": _transpose,
    "concatenate": _concatenate,
    "dot_general": _dot,
    "gather": _gather,
    **dict.fromkeys(rewriting.CALLS, _inline),
    "scan": _scan,
    "while": _while,
}
