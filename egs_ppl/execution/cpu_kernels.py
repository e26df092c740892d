"""Rewrite the marked loops of a traced program into the form that XLA runs fastest on a CPU.

The equations are plain JAX. This pass runs after differentiation, and changes no value beyond rounding:

- A reduction over a leading axis becomes elementwise operations or a matrix product. XLA would make that axis
  the innermost loop, which has no vector instructions.
- An intermediate array is stored if recomputing it would be expensive. XLA would repeat its whole chain of
  operations inside every consumer.
- The loop runs as one kernel. XLA would launch several on each iteration, which takes longer than they run.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from functools import partial, reduce
from math import prod
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
from jax.core import ShapedArray
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import Jaxpr, JaxprEqn, Literal, Var, jaxprs_in_params
from jax.interpreters.partial_eval import dce_jaxpr
from jaxtyping import Array

_MAX_UNROLLED_TERMS = 6
_MAX_REPEATED_COST = 8
"""An array is stored if its consumers would repeat more operations than this for each element."""
_MAX_UNROLLED_COST = 200
"""The input of a reduction is stored if it costs more. Its copies would exhaust the vector registers."""
_EXPENSIVE_OPERATION_COST = 8

_CALL_BODIES = {
    "jit": "jaxpr",
    "closed_call": "call_jaxpr",
    "remat2": "jaxpr",
    "custom_jvp_call": "call_jaxpr",
}
_FREE_OPERATIONS = {"broadcast_in_dim", "reshape", "squeeze", "slice", "unstack", "split", "stop_gradient"}
_BROADCASTING_OPERATIONS = {
    "broadcast_in_dim",
    "add",
    "sub",
    "mul",
    "div",
    "max",
    "min",
    "gt",
    "lt",
    "ge",
    "le",
}
_REDUCTIONS = {"reduce_sum": jax.lax.add, "reduce_max": jax.lax.max, "reduce_min": jax.lax.min}
_STORING_OPERATIONS = {"scan", "while", "dot_general"}
_EXPENSIVE_OPERATIONS = {"div", "sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "logistic", "erf", "erfc"}


class _Region(StrEnum):
    """The values are the names of the marked calls, which differentiation preserves."""

    UNMARKED = ""
    ARRAY_CODE = "egs_ppl_array_code"
    KERNEL = "egs_ppl_kernel"


def mark_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a loop and its derivatives for `optimize_kernels`. They must not scatter, sort or factorise."""
    return _mark(function, _Region.KERNEL)


def mark_array_code(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark code on large arrays, in which `optimize_kernels` rewrites only the reductions."""
    return _mark(function, _Region.ARRAY_CODE)


def optimize_kernels(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return an equivalent function whose marked loops are rewritten. Other devices get `function` itself."""
    if jax.default_backend() != "cpu":
        return function

    def run(*arguments: Any) -> Any:
        jaxpr, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
        jaxpr, _ = dce_jaxpr(jaxpr, [True] * len(jaxpr.outvars), instantiate=True)
        outputs = _evaluate(jaxpr, _Region.UNMARKED, *jax.tree.leaves(arguments))
        return jax.tree.unflatten(jax.tree.structure(shapes), outputs)

    return run


class _Node:
    """A value of the inlined program."""

    def __init__(self, value: Any = None) -> None:
        self.value = value
        self.cost = 0
        """Of recomputing one element from stored arrays."""


class _Operation(NamedTuple):
    equation: JaxprEqn
    inputs: list[_Node]
    outputs: list[_Node]


def _evaluate(jaxpr: Jaxpr, region: _Region, *arguments: Array) -> list[Array]:
    operations: list[_Operation] = []
    outputs = _inline(jaxpr, [_Node(argument) for argument in arguments], region, operations)
    use_counts = _count_uses(operations) + Counter(outputs)
    reduced_nodes = {inputs[0] for equation, inputs, _ in operations if _reduces_leading_axes(equation)}
    for equation, inputs, results in operations:
        values = _apply(equation, [node.value for node in inputs], region)
        cost = _get_cost(equation, inputs)
        for node, value in zip(results, values, strict=True):
            is_repeated = cost * (use_counts[node] - 1) > _MAX_REPEATED_COST
            is_unrolled = node in reduced_nodes and cost > _MAX_UNROLLED_COST
            is_stored = region == _Region.KERNEL and (is_repeated or is_unrolled)
            node.value = _store(value) if is_stored else value
            node.cost = 0 if is_stored else cost
    return [node.value for node in outputs]


def _count_uses(operations: list[_Operation]) -> Counter[_Node]:
    """A broadcast counts twice, because its consumer recomputes the input for each copy."""
    use_counts: Counter[_Node] = Counter()
    for equation, inputs, _ in operations:
        can_broadcast = equation.primitive.name in _BROADCASTING_OPERATIONS
        for node, variable in zip(inputs, equation.invars, strict=True):
            use_counts[node] += (
                2 if can_broadcast and _get_size(variable) < _get_size(equation.outvars[0]) else 1
            )
    return use_counts


def _inline(
    jaxpr: Jaxpr, arguments: Sequence[_Node], region: _Region, operations: list[_Operation]
) -> list[_Node]:
    """Append the operations of `jaxpr`, with the bodies of its calls in place. Return its outputs."""
    nodes = dict(zip(jaxpr.invars, arguments, strict=True))
    nodes |= zip(jaxpr.constvars, map(_Node, jaxpr.consts), strict=True)

    def read(variable: Var | Literal) -> _Node:
        return _Node(variable.val) if isinstance(variable, Literal) else nodes[variable]

    for equation in jaxpr.eqns:
        inputs = [read(variable) for variable in equation.invars]
        body = equation.params.get(_CALL_BODIES.get(equation.primitive.name, ""))
        if body is not None and (region or not _get_region(equation)):
            outputs = _inline(body, inputs, region, operations)
        else:
            outputs = [_Node() for _ in equation.outvars]
            operations.append(_Operation(equation, inputs, outputs))
        nodes |= zip(equation.outvars, outputs, strict=True)
    return [read(variable) for variable in jaxpr.outvars]


def _apply(equation: JaxprEqn, inputs: list[Array], region: _Region) -> Sequence[Array]:
    primitive = equation.primitive
    parameters = dict(equation.params)
    if marked := _get_region(equation):
        function = partial(_evaluate, parameters["jaxpr"], marked)
        return _call_as_one_kernel(function, *inputs) if marked == _Region.KERNEL else function(*inputs)
    if region and _reduces_leading_axes(equation):
        return [_reduce_leading_axes(primitive.name, inputs[0], parameters["axes"])]
    for name, body in _list_loop_bodies(equation):
        if region or _contains_mark(body):
            parameters[name] = jax.make_jaxpr(partial(_evaluate, body, region))(*body.in_avals)
    with equation.ctx.manager:
        result = primitive.bind(*inputs, **primitive.get_bind_params(parameters))
    return result if primitive.multiple_results else [result]


def _list_loop_bodies(equation: JaxprEqn) -> Iterator[tuple[str, Jaxpr]]:
    if name := {"scan": "jaxpr", "while": "body_jaxpr"}.get(equation.primitive.name):
        yield name, equation.params[name]


def _mark(function: Callable[..., Any], region: _Region) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        return function(*arguments)

    call.__name__ = region.value
    return jax.jit(call)


def _get_region(equation: JaxprEqn) -> _Region:
    name = equation.params["name"] if equation.primitive.name == "jit" else ""
    return _Region(name) if name in _Region else _Region.UNMARKED


def _contains_mark(jaxpr: Jaxpr) -> bool:
    return any(_get_region(x) or any(map(_contains_mark, jaxprs_in_params(x.params))) for x in jaxpr.eqns)


def _get_cost(equation: JaxprEqn, inputs: list[_Node]) -> int:
    name = equation.primitive.name
    if name in _STORING_OPERATIONS:
        return 0
    input_cost = sum(node.cost for node in set(inputs))
    if name in _FREE_OPERATIONS:
        return input_cost
    return input_cost + (_EXPENSIVE_OPERATION_COST if name in _EXPENSIVE_OPERATIONS else 1)


def _reduces_leading_axes(equation: JaxprEqn) -> bool:
    if equation.primitive.name not in _REDUCTIONS:
        return False
    shape = _get_shape(equation.invars[0])
    axes = equation.params["axes"]
    return bool(axes) and len(shape) - 1 not in axes and 0 not in shape


def _get_shape(variable: Var | Literal) -> tuple[int, ...]:
    return cast(ShapedArray, variable.aval).shape


def _get_size(variable: Var | Literal) -> int:
    return prod(_get_shape(variable))


def _reduce_leading_axes(name: str, values: Array, axes: Sequence[int]) -> Array:
    kept_shape = [size for axis, size in enumerate(values.shape) if axis not in axes]
    term_count = prod(values.shape[axis] for axis in axes)
    terms = jnp.moveaxis(values, axes, range(len(axes))).reshape(term_count, *kept_shape)
    if (
        name == "reduce_sum"
        and term_count > _MAX_UNROLLED_TERMS
        and jnp.issubdtype(values.dtype, jnp.floating)
    ):
        return jnp.tensordot(jnp.ones(term_count, values.dtype), terms, axes=1, precision="highest")
    return reduce(_REDUCTIONS[name], jnp.unstack(terms))


@jax.jit
def _store(values: Array) -> Array:
    """One kernel cannot contain an optimisation barrier, but XLA does not fuse across a call within it."""
    return jnp.copy(values)


def _call_as_one_kernel(function: Callable[..., list[Array]], *arguments: Array) -> list[Array]:
    # XLA aborts on a kernel that ignores an argument. The kernel therefore only forwards its arguments to an
    # inner call, and whenever JAX prunes the arguments of that call, the outer one prunes the kernel's too.
    @jax.jit
    def call_kernel(*arguments: Array) -> list[Array]:
        with set_xla_metadata(xla_cpu_small_call="true", inlineable="false"):
            return jax.jit(lambda *forwarded: jax.jit(function)(*forwarded))(*arguments)

    return call_kernel(*arguments)
