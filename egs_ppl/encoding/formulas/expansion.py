"""Expand the operators of a formula into its terms, and reject what could be meant as arithmetic."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import combinations, product
from math import comb

from egs_ppl.encoding.formulas.syntax import (
    MAX_EFFECTS,
    Binary,
    Call,
    Column,
    Literal,
    Node,
    Unary,
    format_node,
)
from egs_ppl.utils.errors import InputError

type Term = tuple[Column | Call, ...]
"""The variables that are multiplied together."""

_MAX_TERM_COUNT = 4 * MAX_EFFECTS
"""Before any are removed with a minus sign."""
_MAX_COMBINATION_COUNT = 10_000


@dataclass
class TermList:
    """The result of expanding an expression."""

    terms: dict[frozenset[Node], Term] = field(default_factory=dict)
    """In the order written, by their variables, since a:b and b:a are one term."""
    intercept: bool | None = None
    """Whether an intercept was written as 1 or removed as 0, if either."""
    slopes: dict[frozenset[Node], Term] = field(default_factory=dict)
    """The terms whose effects vary between participants."""
    has_participant_intercept: bool = False

    def add_terms(self, terms: Iterable[Term]) -> None:
        """Append those of `terms` that are not in the list yet."""
        for term in terms:
            self.terms.setdefault(frozenset(term), term)
            if len(self.terms) > _MAX_TERM_COUNT:
                raise InputError(f"it has too many terms: the limit is {MAX_EFFECTS} coefficients.")


def expand_terms(node: Node, is_factor: Callable[[Column | Call], bool]) -> TermList:
    """Return the terms of a right-hand side. They include each slope, as its mean effect."""
    expander = _Expander(is_factor)
    result = expander.expand(node)
    result.add_terms(result.slopes.values())
    if result.intercept is False and not expander.spans_intercept(result):
        raise InputError(
            "the intercept cannot be removed, because it is the parameter's own value. Delete the 0 or the "
            "- 1, and give the parameter a number as its prior if it should be fixed."
        )
    return result


def format_term(term: Term) -> str:
    """Return the term's text, such as `a:b`."""
    return ":".join(map(format_node, term))


class _Expander:
    def __init__(self, is_factor: Callable[[Column | Call], bool]) -> None:
        self._is_factor = is_factor

    def spans_intercept(self, term_list: TermList) -> bool:
        """Whether some term has only factors, so that the same model results with or without an intercept."""
        return any(all(map(self._is_factor, term)) for term in term_list.terms.values())

    def expand(self, node: Node) -> TermList:
        """Return the terms of `node`."""
        match node:
            case Column() | Call():
                return _build_term_list([(node,)])
            case Literal(_, "0" | "1"):
                return TermList(intercept=node.text == "1")
            case Literal(str()):
                raise InputError(
                    f"{node.text} is text. Write a column's name without quotes, or between backticks if it "
                    "has spaces."
                )
            case Literal():
                raise InputError(f"{node.text} is not a term. Write arithmetic inside I(), as in I(x + 2).")
            case Unary("+", operand):
                return self.expand(operand)
            case Unary(_, Literal(_, "0" | "1") as operand):
                return TermList(intercept=operand.text == "0")
            case Binary("+", left, right):
                return _add_term_lists(self.expand(left), self.expand(right))
            case Binary("-", left, Literal(_, "0" | "1") as right):
                return _add_term_lists(self.expand(left), self.expand(Unary("-", right)))
            case Binary("-"):
                return self._expand_removal(node)
            case Binary("|"):
                return self._expand_participant_terms(node)
            case Binary("**"):
                return self._expand_power(node)
            case Binary(":" | "*" | "/"):
                return self._expand_product(node)
        raise _build_arithmetic_error(node)

    def _expand_operand(self, operand: Node, parent: Binary) -> list[Term]:
        if isinstance(operand, Literal) and not isinstance(operand.value, str):
            raise _build_arithmetic_error(parent)
        result = self.expand(operand)
        if result.slopes or result.has_participant_intercept:
            raise InputError(f"a term with | can only be added with +, not combined by {parent.operator}.")
        if result.intercept is not None or not result.terms:
            raise _build_arithmetic_error(parent)
        return list(result.terms.values())

    def _expand_removal(self, node: Binary) -> TermList:
        result = self.expand(node.left)
        for term in self._expand_operand(node.right, node):
            if result.terms.pop(frozenset(term), None) is None:
                raise InputError(
                    f"- removes a term, but {format_term(term)} is not among the terms before it. Write a "
                    "difference inside I(), as in I(a - b), and a name with a hyphen between backticks."
                )
        return result

    def _expand_participant_terms(self, node: Binary) -> TermList:
        if not isinstance(node.right, Column) or node.right.name.casefold() != "participant":
            name = format_node(node.right) if isinstance(node.right, Column) else "column"
            raise InputError(f"only participant can follow |. Write C({name}) for fixed effects.")
        inner = self.expand(node.left)
        if inner.slopes or inner.has_participant_intercept:
            raise InputError("a term with | cannot stand inside another. Join them with +.")
        if inner.intercept is False and not inner.terms:
            raise InputError(
                f"({format_node(node)}) has no term. To make participants share a parameter, give its "
                "spread the prior 0."
            )
        has_intercept = inner.intercept is not False or self.spans_intercept(inner)
        return TermList(slopes=inner.terms, has_participant_intercept=has_intercept)

    def _expand_power(self, node: Binary) -> TermList:
        terms = self._expand_operand(node.left, node)
        if len(terms) == 1:
            raise InputError(
                f"** crosses the terms of a sum, as in (a + b)**2. For a power, write I({format_node(node)})."
            )
        assert isinstance(node.right, Literal)
        assert isinstance(node.right.value, int)
        result = _build_term_list(terms)
        if comb(len(terms), node.right.value) > _MAX_COMBINATION_COUNT:
            raise InputError(f"it has too many terms: the limit is {MAX_EFFECTS} coefficients.")
        for degree in range(2, node.right.value + 1):
            result.add_terms(_merge_terms(group) for group in combinations(terms, degree))
        return result

    def _expand_product(self, node: Binary) -> TermList:
        left = self._expand_operand(node.left, node)
        right = self._expand_operand(node.right, node)
        left_variables = _merge_terms(left)
        right_variables = _merge_terms(right)
        for variable in left_variables:
            if variable in right_variables and not self._is_factor(variable):
                name = format_node(variable)
                raise InputError(
                    f"{format_node(node)} multiplies {name} by itself. Write I({name}**2) for its square, or "
                    "name it on one side only."
                )
        if node.operator == "/":
            if not any(map(self._is_factor, left_variables + right_variables)):
                raise InputError(
                    f"/ nests terms, but {format_node(node)} has only numbers. Write I({format_node(node)}) "
                    "to divide, C(a)/C(b) to nest them as factors, or a + a:b for those two terms."
                )
            return _build_term_list([*left, *(_merge_terms([left_variables, term]) for term in right)])
        result = _build_term_list(left + right if node.operator == "*" else [])
        result.add_terms(_merge_terms(pair) for pair in product(left, right))
        return result


def _build_term_list(terms: Iterable[Term]) -> TermList:
    result = TermList()
    result.add_terms(terms)
    return result


def _add_term_lists(left: TermList, right: TermList) -> TermList:
    result = _build_term_list([*left.terms.values(), *right.terms.values()])
    result.intercept = left.intercept if right.intercept is None else right.intercept
    result.slopes = left.slopes | right.slopes
    result.has_participant_intercept = left.has_participant_intercept or right.has_participant_intercept
    return result


def _merge_terms(terms: Iterable[Term]) -> Term:
    return tuple(dict.fromkeys(variable for term in terms for variable in term))


def _build_arithmetic_error(node: Node) -> InputError:
    text = format_node(node)
    return InputError(
        f"{text} is not a combination of terms. For arithmetic or a comparison, write I({text})."
    )
