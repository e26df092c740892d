"""What the adapter relies on in the internals of `formulae`. A failure means that the library has changed."""

import re
from pathlib import Path

import pandas as pd

import egs_ppl as egs
from egs_ppl.encoding.formulas.formulae_adapter import LibraryModel, choose_codings, parse_expression
from egs_ppl.encoding.formulas.syntax import Binary, Call, Column, Literal, Unary

A, B, C = map(Column, "abc")
TWO = Literal(2, "2")


def test_formulae_is_imported_only_by_the_adapter():
    sources = Path(egs.__file__).parent.rglob("*.py")
    pattern = re.compile(r"^\s*(from|import) formulae\b", re.MULTILINE)
    importers = [path.name for path in sources if pattern.search(path.read_text(encoding="utf-8"))]
    assert importers == ["formulae_adapter.py"]


def test_parse_expression_gives_the_expected_tree():
    expected = {
        "a + b*c": Binary("+", A, Binary("*", B, C)),
        "a*b:c": Binary("*", A, Binary(":", B, C)),
        "a - b - c": Binary("-", Binary("-", A, B), C),
        "a:(b + c)**2": Binary(":", A, Binary("**", Binary("+", B, C), TWO)),
        "-a**2": Unary("-", Binary("**", A, TWO)),
        "(-a)**2": Binary("**", Unary("-", A), TWO),
        "(a + b|c)": Binary("|", Binary("+", A, B), C),
        "{a + 2 >= b}": Call("I", (Binary(">=", Binary("+", A, TWO), B),)),
        "T(`a b`, ref='c')": Call("T", (Column("a b"),), (("ref", Literal("c", "'c'")),)),
        "S(key.size, True)": Call("S", (Column("key.size"), Literal(True, "True"))),
    }
    assert {text: parse_expression(text) for text in expected} == expected


def test_choose_codings_is_full_without_the_lower_term():
    assert choose_codings([[], ["g"], ["g", "h"]]) == [[{}], [{"g": False}], [{"g": True, "h": False}]]
    assert choose_codings([[], ["g", "h"]])[1] == [{"h": False}, {"g": False, "h": True}]
    assert choose_codings([["g"]]) == [[{"g": True}]]


def test_library_model_gives_the_matrices_of_version_0_4_0():
    data = pd.DataFrame({"x": [1.0, 2.0], "k": [3.0, 5.0], "g": pd.Series(["b", "a"], dtype=object)})
    model = LibraryModel("x + x**2 + I(x*(k+1)) + I(x*k+1) + I(-x**2) + (g|participant)")
    matrix = model.build_matrix(data)
    assert [term.name for term in model.terms if term.is_slope] == ["g"]
    assert list(matrix.labels.values()) == [["x"], ["I(x * k + 1)"], ["I(-x ** 2)"], ["g[b]"]]
    assert matrix.evaluate(data).tolist() == [[1, 4, 1, 1], [2, 11, 4, 0]]
