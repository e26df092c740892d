"""Every use of the `formulae` library. These are its internals, so each has a contract test.

It supplies the parser and the choice of full or reduced coding for each factor. Its own terms and design
matrices merge distinct terms and share state between them, so they serve only for fits of version 0.4.0.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulae import expr, model_description
from formulae.contrasts import pick_contrasts
from formulae.environment import Environment
from formulae.matrices import DesignMatrices
from formulae.parser import ParseError, Parser
from formulae.resolver import ResolverError
from formulae.scanner import ScanError, Scanner
from formulae.terms import Intercept
from formulae.terms.call_resolver import CallResolverError

from egs_ppl.encoding.formulas.syntax import (
    COMPARISONS,
    FUNCTION_NAMES,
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

_MAX_TOKEN_COUNT = 100
_MAX_COLUMN_COUNT = 8
_NAME_TOKENS = ("IDENTIFIER", "BQNAME")
_LIBRARY_ERRORS = (
    *(ScanError, ParseError, ResolverError, CallResolverError),
    *(ValueError, TypeError, LookupError, AttributeError),
)
_CODING_ADVICE = "Write T(column, 'level') for another reference level, or S(column) for sum coding."


def parse_expression(text: str) -> Node:
    """Parse the whole right-hand side of a formula, with Python's precedence for signs and powers."""
    parser = Parser(_scan_tokens(text))
    try:
        tree = parser.parse()
    except ParseError as error:
        if parser.at_end():
            raise InputError("it ends before its last term or bracket is complete.") from error
        raise InputError(f"{parser.peek().lexeme} is not valid where it stands.") from error
    if not parser.at_end():
        raise InputError(
            f"{parser.peek().lexeme} is not joined to what is before it. Join terms with +, and put a column "
            "name that has spaces or signs between backticks, as in `my column`."
        )
    return _convert_node(tree)


def choose_codings[Factor: Hashable](terms: Sequence[Sequence[Factor]]) -> list[list[dict[Factor, bool]]]:
    """Split each term of factors into parts that span what the earlier terms do not.

    Returns:
        For each term, its parts. A part maps each of its factors to whether all its levels have a column.
    """
    codings = pick_contrasts({index: list(term) for index, term in enumerate(terms)})
    return list(codings.values())


def _scan_tokens(text: str) -> list[Any]:
    try:
        tokens = Scanner(text).scan(add_intercept=False)
    except IndexError as error:
        raise InputError("a backtick is not closed.") from error
    except ScanError as error:
        advice = ". Write a power as I(x**2)" if str(error).endswith("^") else ""
        raise InputError(f"{error}{advice}") from error
    names = {token.lexeme for token in tokens if token.kind in _NAME_TOKENS} - set(FUNCTION_NAMES)
    if len(tokens) > _MAX_TOKEN_COUNT or len(names) > _MAX_COLUMN_COUNT:
        raise InputError(
            f"it is too long: at most {_MAX_COLUMN_COUNT} columns and {_MAX_TOKEN_COUNT} words and signs."
        )
    for previous, token, following in zip([tokens[0], *tokens], tokens, tokens[1:], strict=False):
        is_call = token.kind in _NAME_TOKENS and following.kind == "LEFT_PAREN"
        if is_call and token.lexeme not in FUNCTION_NAMES:
            advice = f" {_CODING_ADVICE}" if token.lexeme in ("Treatment", "Sum") else ""
            allowed = ", ".join(FUNCTION_NAMES)
            raise InputError(f"{token.lexeme} is not one of the functions allowed: {allowed}.{advice}")
        if token.lexeme == "**" and (previous.kind == "NUMBER" or following.lexeme not in ("2", "3", "4")):
            raise InputError("** takes a column, or terms in brackets, to the power 2, 3 or 4.")
        if token.kind == "TILDE":
            raise InputError("it has more than one ~.")
    return tokens


def _convert_node(node: Any) -> Node:
    match node:
        case expr.Grouping(expression=expr.Binary() as inner) if inner.operator.lexeme == "|":
            return Binary("|", _convert_node(inner.left), _convert_node(inner.right))
        case expr.Grouping():
            return _convert_node(node.expression)
        case expr.Variable(level=None):
            return Column(node.name.lexeme)
        case expr.Variable():
            name = node.name.lexeme
            raise InputError(f"a level cannot follow {name} in square brackets. Write I({name} == 'level').")
        case expr.QuotedName():
            return Column(node.expression.lexeme[1:-1])
        case expr.Literal():
            return Literal(node.value, node.lexeme or str(node.value))
        case expr.Unary():
            return Unary(node.operator.lexeme, _convert_node(node.right))
        case expr.Binary():
            return _convert_binary(node)
        case expr.Call(callee=expr.Variable(level=None)):
            return _convert_call(node)
        case expr.Assign():
            raise InputError("= names an argument. To compare values, write I(a == b).")
    raise InputError("a bracket follows a term with no operator between them. Join terms with +, : or *.")


def _convert_binary(node: Any) -> Node:
    operator = node.operator.lexeme
    if operator == "|":
        raise InputError("| needs brackets of its own, as in cue + (1|participant).")
    if operator == "**" and isinstance(node.left, expr.Unary):
        # `formulae` reads -x**2 as (-x)**2.
        power = expr.Binary(node.left.right, node.operator, node.right)
        return Unary(node.left.operator.lexeme, _convert_binary(power))
    left = _convert_node(node.left)
    right = _convert_node(node.right)
    if (
        operator in COMPARISONS
        and isinstance(node.left, expr.Binary)
        and node.left.operator.lexeme in COMPARISONS
    ):
        middle = _convert_node(node.left.right)
        product = Binary("*", left, Binary(operator, middle, right))
        raise InputError(f"comparisons cannot be chained. Write I({format_node(product)}).")
    return Binary(operator, left, right)


def _convert_call(node: Any) -> Call:
    arguments = []
    keywords = []
    for argument in node.args:
        if isinstance(argument, expr.Assign):
            keywords.append((argument.name.name.lexeme, _convert_node(argument.value)))
        else:
            arguments.append(_convert_node(argument))
    return Call(node.callee.name.lexeme, tuple(arguments), tuple(keywords))


class LibraryTerm(NamedTuple):
    name: str
    column_names: list[str]
    is_slope: bool
    """Whether it stands before `|`."""


class LibraryMatrix(NamedTuple):
    """A design matrix without its intercept."""

    labels: dict[str, list[str]]
    """The labels of each term's columns, by the term's name."""
    evaluate: Callable[[pd.DataFrame], np.ndarray]


class LibraryModel:
    """A right-hand side as `formulae` itself reads it, with an intercept and with slopes as common terms."""

    def __init__(self, text: str) -> None:
        _scan_tokens(text)
        with _convert_library_errors():
            self._model = model_description(f"{text} + 1")
            self.has_group_terms = bool(self._model.group_terms)
            slopes = [term.expr for term in self._model.group_terms if not isinstance(term.expr, Intercept)]
            self._model.group_terms = []
            for slope in slopes:
                if slope.name not in [term.name for term in self._model.common_terms]:
                    self._model.common_terms.append(slope)
            slope_names = {slope.name for slope in slopes}
            # A literal is listed as a column with an empty name.
            self.terms = [
                LibraryTerm(term.name, sorted(term.var_names - {""}), term.name in slope_names)
                for term in self._model.common_terms
                if not isinstance(term, Intercept)
            ]

    def build_matrix(self, data: pd.DataFrame) -> LibraryMatrix:
        """Return the design matrix with the levels and scales of `data`."""
        with _convert_library_errors():
            matrix = DesignMatrices(self._model, data, Environment([NUMERIC_FUNCTIONS])).common
        terms: Mapping[str, Any] = matrix.terms
        is_effect = [not isinstance(term, Intercept) for term in terms.values() for _ in term.labels]
        labels = {name: term.labels for name, term in terms.items() if not isinstance(term, Intercept)}

        def evaluate(new_data: pd.DataFrame) -> np.ndarray:
            with _convert_library_errors():
                return matrix.evaluate_new_data(new_data).design_matrix[:, is_effect].astype(float)

        return LibraryMatrix(labels, evaluate)


@contextmanager
def _convert_library_errors() -> Iterator[None]:
    try:
        yield
    except _LIBRARY_ERRORS as error:
        raise InputError(str(error)) from error
