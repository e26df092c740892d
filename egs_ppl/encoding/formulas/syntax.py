"""The syntax tree of a formula's right-hand side, and its text in labels and messages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

MAX_EFFECTS = 64

NUMERIC_FUNCTIONS: dict[str, np.ufunc] = {
    "log": np.log,
    "log2": np.log2,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "cos": np.cos,
    "sin": np.sin,
}
FUNCTION_NAMES = ("C", "S", "T", "I", "center", "scale", "standardize", *NUMERIC_FUNCTIONS)

COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}

_PRECEDENCE = {"|": 0, **dict.fromkeys(COMPARISONS, 1), "+": 2, "-": 2, "*": 3, "/": 3, ":": 4, "**": 6}
_UNARY_PRECEDENCE = 5
_OPERAND_PRECEDENCE = 7


@dataclass(frozen=True)
class Column:
    name: str


@dataclass(frozen=True)
class Literal:
    value: bool | int | float | str | None
    text: str = field(compare=False)


@dataclass(frozen=True)
class Unary:
    operator: str
    operand: Node


@dataclass(frozen=True)
class Binary:
    operator: str
    left: Node
    right: Node


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[tuple[str, Node], ...] = ()


type Node = Column | Literal | Unary | Binary | Call


def format_node(node: Node) -> str:
    """Return the text of `node`, with the brackets that its structure needs and no others."""
    match node:
        case Column(name):
            return name
        case Literal(_, text):
            return text
        case Unary(operator, operand):
            return operator + _format_operand(operand, _UNARY_PRECEDENCE)
        case Binary(operator, left, right):
            precedence = _PRECEDENCE[operator]
            is_left_associative = operator != "**" and operator not in COMPARISONS
            left_text = _format_operand(left, precedence if is_left_associative else precedence + 1)
            right_text = _format_operand(right, precedence + 1)
            separator = ":" if operator == ":" else f" {operator} "
            return left_text + separator + right_text
        case Call(function, arguments, keywords):
            texts = [format_node(argument) for argument in arguments]
            texts += [f"{name}={format_node(value)}" for name, value in keywords]
            return f"{function}({', '.join(texts)})"


def list_column_names(node: Node) -> Iterator[str]:
    """Yield each column that `node` reads. The grouping column after `|` is not a predictor."""
    match node:
        case Column(name):
            yield name
        case Unary(_, operand) | Binary("|", operand, _):
            yield from list_column_names(operand)
        case Binary(_, left, right):
            yield from list_column_names(left)
            yield from list_column_names(right)
        case Call(_, arguments, _):
            # Further arguments are levels, which are literals.
            for argument in arguments[:1]:
                yield from list_column_names(argument)


def _format_operand(node: Node, min_precedence: int) -> str:
    if isinstance(node, Column) and re.search(r"[-+*/<>=(),:]", node.name):
        return f"`{node.name}`"
    precedence = _OPERAND_PRECEDENCE
    if isinstance(node, Binary):
        precedence = _PRECEDENCE[node.operator]
    elif isinstance(node, Unary):
        precedence = _UNARY_PRECEDENCE
    text = format_node(node)
    return text if precedence >= min_precedence else f"({text})"
