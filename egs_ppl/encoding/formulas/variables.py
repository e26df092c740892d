"""Evaluate a variable of a formula: a column, or a function of columns such as `log(soa)` or `C(block)`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from egs_ppl.encoding.formulas.predictors import FactorType, Predictors
from egs_ppl.encoding.formulas.syntax import (
    COMPARISONS,
    NUMERIC_FUNCTIONS,
    Binary,
    Call,
    Column,
    Literal,
    Node,
    Unary,
    format_node,
)
from egs_ppl.utils.errors import InputError

_ARITHMETIC: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
}
_LEVEL_KEYWORDS = {"C": None, "T": "ref", "S": "omit"}
"""The functions that make a factor, and the name of the argument that chooses a level."""
_MAX_LISTED_LEVELS = 12


type Level = str | float | bool


class _FactorValues(NamedTuple):
    values: np.ndarray
    type: FactorType


class Variable:
    """A variable, with the levels, means and SDs that it had in the fitted trials."""

    def __init__(self, node: Column | Call, predictors: Predictors, data: pd.DataFrame) -> None:
        self.name = format_node(node)
        self._factor_types = predictors.factor_types
        self._moments: dict[Node, tuple[float, float]] = {}
        self._operand: Node = node
        self.levels: list[Level] = []
        """Empty unless the variable is a factor."""
        self.reference: int | None = None
        """The index of the level that was chosen to have no coefficient."""
        self.is_sum_coded = False

        level = None
        is_factor = isinstance(node, Call) and node.function in _LEVEL_KEYWORDS
        if isinstance(node, Call) and is_factor:
            level = _get_level_argument(node)
            self._operand = node.arguments[0]
            self.is_sum_coded = node.function == "S"
        values = self._evaluate(self._operand, data)
        factor_type = None
        if isinstance(values, _FactorValues):
            factor_type = values.type
            present = set(pd.unique(values.values))
            self.levels = [text for text in factor_type.levels if text in present]
        elif is_factor:
            if not np.isfinite(values).all():
                raise InputError(f"{self.name} is infinite or undefined on some trials.")
            self.levels = np.unique(values).tolist()
        if level is not None:
            value = factor_type.find_level(level.value) if factor_type else level.value
            if value is None or value not in self.levels:
                raise _build_level_error(level, self._operand, self.levels)
            self.reference = self.levels.index(value)

    def evaluate(self, data: pd.DataFrame) -> np.ndarray:
        """Return each row's number or, for a factor, the index of its level."""
        values = self._evaluate(self._operand, data)
        array = values.values if isinstance(values, _FactorValues) else values
        if not self.levels:
            return array.astype(float)
        return _get_level_indices(array, self.levels, self._operand)

    def _evaluate(self, node: Node, data: pd.DataFrame) -> np.ndarray | _FactorValues:
        match node:
            case Column(name) if name in self._factor_types:
                return _FactorValues(data[name].to_numpy(object), self._factor_types[name])
            case Column(name):
                return data[name].to_numpy(float)
            case Literal(int() | float() as value):
                return np.full(len(data), float(value))
            case Literal():
                raise InputError(
                    f"{node.text} is not a number or a column. Write a column's name without quotes, or "
                    "between backticks if it has spaces."
                )
            case Unary(operator, operand):
                sign = -1 if operator == "-" else 1
                return sign * self._evaluate_number(operand, data)
            case Binary(operator, left, right) if operator in _ARITHMETIC:
                operands = self._evaluate_number(left, data), self._evaluate_number(right, data)
                return _ARITHMETIC[operator](*operands)
            case Binary(operator) if operator in COMPARISONS:
                return self._evaluate_comparison(node, data)
            case Binary(operator):
                raise InputError(f"{operator} combines terms, so it cannot stand inside {self.name}.")
            case Call():
                return self._evaluate_call(node, data)

    def _evaluate_number(self, node: Node, data: pd.DataFrame) -> np.ndarray:
        """True counts as 1 and False as 0."""
        values = self._evaluate(node, data)
        if not isinstance(values, _FactorValues):
            return values.astype(float)
        if values.type.is_boolean:
            return _get_level_indices(values.values, ["False", "True"], node).astype(float)
        raise InputError(
            f"{format_node(node)} is a factor, but {self.name} needs a number there. Combine factors with : "
            f"or *, or test for a level with {format_node(node)} == {values.type.levels[0]!r}."
        )

    def _evaluate_call(self, node: Call, data: pd.DataFrame) -> np.ndarray | _FactorValues:
        if node.function in _LEVEL_KEYWORDS:
            raise InputError(f"{format_node(node)} codes a factor, so it cannot stand inside {self.name}.")
        if len(node.arguments) != 1 or node.keywords:
            raise InputError(f"{node.function} takes one argument, as in {node.function}(x).")
        if node.function == "I":
            return self._evaluate(node.arguments[0], data)
        values = self._evaluate_number(node.arguments[0], data)
        if node.function in NUMERIC_FUNCTIONS:
            return NUMERIC_FUNCTIONS[node.function](values)
        if node not in self._moments:
            self._moments[node] = values.mean(), values.std()
        mean, sd = self._moments[node]
        return values - mean if node.function == "center" else (values - mean) / sd

    def _evaluate_comparison(self, node: Binary, data: pd.DataFrame) -> np.ndarray:
        compare = COMPARISONS[node.operator]
        operands = (node.left, node.right)
        evaluated = [None if isinstance(side, Literal) else self._evaluate(side, data) for side in operands]
        texts = {
            side: value
            for side, value in zip(operands, evaluated, strict=True)
            if isinstance(value, _FactorValues)
        }
        has_text_literal = any(isinstance(side, Literal) and isinstance(side.value, str) for side in operands)
        if not has_text_literal and all(text.type.is_boolean for text in texts.values()):
            left, right = (
                value if isinstance(value, np.ndarray) else self._evaluate_number(operand, data)
                for operand, value in zip(operands, evaluated, strict=True)
            )
            # A comparison with NaN would hide an undefined value, as of log(-1).
            if np.isnan(left).any() or np.isnan(right).any():
                raise InputError(f"{format_node(node)} is undefined on some trials.")
            return compare(left, right)
        if not texts or any(isinstance(value, np.ndarray) for value in evaluated):
            raise InputError(f"{format_node(node)} compares a number with text.")

        factor, (_, factor_type) = next(iter(texts.items()))
        sides = []
        for operand in operands:
            if isinstance(operand, Literal):
                level = factor_type.find_level(operand.value)
                if level is None:
                    raise _build_level_error(operand, factor, list(factor_type.levels))
                sides.append(np.array([level], object))
            else:
                sides.append(texts[operand].values)
        if node.operator in ("==", "!="):
            return compare(*sides)
        if not factor_type.is_ordered or any(text.type != factor_type for text in texts.values()):
            raise InputError(
                f"{format_node(node)} needs one order of the levels. Make the column an ordered categorical "
                "or a number, or compare with == or !=."
            )
        return compare(*(_get_level_indices(side, list(factor_type.levels), factor) for side in sides))


def _get_level_argument(node: Call) -> Literal | None:
    """Return the level that a call of C, T or S chooses, if any."""
    function = node.function
    if not node.arguments:
        raise InputError(f"{function} takes a column, as in {function}(x).")
    column = format_node(node.arguments[0])
    options = [*node.arguments[1:], *(value for _, value in node.keywords)]
    if not options:
        return None
    level = options[0]
    if isinstance(level, Unary) and isinstance(level.operand, Literal):
        magnitude = level.operand.value
        if isinstance(magnitude, int | float):
            level = Literal(-magnitude if level.operator == "-" else magnitude, format_node(level))
    level_text = level.text if isinstance(level, Literal) else "'level'"
    if function == "C":
        raise InputError(
            f"C takes only a column. Write T({column}, {level_text}) for another reference level, or "
            f"S({column}) for sum coding."
        )
    has_other_keyword = any(name != _LEVEL_KEYWORDS[function] for name, _ in node.keywords)
    if len(options) > 1 or has_other_keyword or not isinstance(level, Literal):
        raise InputError(
            f"{function} takes a column and one of its levels, as in {function}({column}, {level_text})."
        )
    return None if level.value is None else level


def _get_level_indices(values: np.ndarray, levels: Sequence[Level], node: Node) -> np.ndarray:
    indices = pd.Index(levels).get_indexer(values)
    if (indices < 0).any():
        raise InputError(
            f"{format_node(node)} has the level {values[indices < 0][:1].tolist()[0]!r}, which the fitted "
            f"trials did not have. They had: {_format_levels(levels)}."
        )
    return indices


def _build_level_error(level: Literal, node: Node, levels: list[Level]) -> InputError:
    return InputError(f"{format_node(node)} has no level {level.text}. It has: {_format_levels(levels)}.")


def _format_levels(levels: Sequence[Level]) -> str:
    ending = ", ..." if len(levels) > _MAX_LISTED_LEVELS else ""
    return ", ".join(map(repr, levels[:_MAX_LISTED_LEVELS])) + ending
