"""Design matrices, against explicitly constructed ones. The tables are simulated."""

import itertools
import operator
import random

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import egs_ppl as egs
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.encoding.formulas import Formula
from egs_ppl.fitting.contrasts import build_contrast_table

LOADS = ["unused", "low", "medium", "high"]


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    row_count = 300
    g = generator.choice(["a", "b"], row_count)
    return pd.DataFrame(
        {
            "participant": "sim1",
            "g": g,
            "h": generator.choice(["u", "v", "w"], row_count),
            "room": np.char.add(g, generator.choice(["1", "2"], row_count)),
            "flag": generator.random(row_count) < 0.5,
            "load": pd.Categorical(generator.choice(LOADS[1:], row_count), LOADS, ordered=True),
            "m": generator.choice([-1, 2, 10], row_count),
            "x": generator.uniform(1, 3, row_count),
            "k": generator.uniform(1, 2, row_count),
            "x + k": generator.random(row_count),
            "same": "z",
            "Cue": 1.0,
            "CUE": 2.0,
        }
    )


def build_columns(text, table, new=None):
    formula = Formula("mu0", text, table)
    labels = [effect.column for effect in formula.effects]
    return dict(zip(labels, formula.compute_covariates(table if new is None else new), strict=True))


def get_expected_columns(table):
    x = table["x"]
    k = table["k"]
    a = table["g"] == "a"
    b = table["g"] == "b"
    u, v, w = (table["h"] == level for level in "uvw")
    low, medium, high = (table["load"] == level for level in LOADS[1:])
    return {
        "I(x*(k+1)) + I(x*k+1)": {"I(x * (k + 1))": x * (k + 1), "I(x * k + 1)": x * k + 1},
        "I(x-(k-x)) + I((x-k)-x)": {"I(x - (k - x))": 2 * x - k, "I(x - k - x)": -k},
        "x + I(-x**2)": {"x": x, "I(-x ** 2)": -(x**2)},
        "I((-x)**2) + {x/k}": {"I((-x) ** 2)": x**2, "I(x \N{DIVISION SLASH} k)": x / k},
        "I((x > 2) + (k > 1.5))": {"I((x > 2) + (k > 1.5))": (x > 2).astype(int) + (k > 1.5)},
        "I(`x + k` * x)": {"I(`x + k` * x)": table["x + k"] * x},
        "g/h": {"g[b]": b, "g[a]:h[v]": a & v, "g[a]:h[w]": a & w, "g[b]:h[v]": b & v, "g[b]:h[w]": b & w},
        "g/room": {"g[b]": b, "g[a]:room[a2]": table["room"] == "a2", "g[b]:room[b2]": table["room"] == "b2"},
        "g/x": {"g[b]": b, "g[a]:x": a * x, "g[b]:x": b * x},
        "g:x + x": {"g[b]:x": b * x, "x": x},
        "g*h - h:g": {"g[b]": b, "h[v]": v, "h[w]": w},
        "x:k + k:x": {"x:k": x * k},
        "(x + k)**2": {"x": x, "k": k, "x:k": x * k},
        "load": {"load[medium]": medium, "load[high]": high},
        "C(load)": {"C(load)[medium]": medium, "C(load)[high]": high},
        "T(load, 'high')": {"T(load, 'high')[low]": low, "T(load, 'high')[medium]": medium},
        "S(load)": {"S(load)[low]": low.astype(int) - high, "S(load)[medium]": medium.astype(int) - high},
        "I(load > 'low')": {"I(load > 'low')": ~low},
        "S(h, omit='u')": {"S(h, omit='u')[v]": v.astype(int) - u, "S(h, omit='u')[w]": w.astype(int) - u},
        "T(m, -1)": {"T(m, -1)[2.0]": table["m"] == 2, "T(m, -1)[10.0]": table["m"] == 10},
        "flag + I(flag * x)": {"flag[True]": table["flag"], "I(flag * x)": table["flag"] * x},
        "I(flag == False)": {"I(flag == False)": ~table["flag"]},
        "C(x > 2)": {"C(x > 2)[True]": x > 2},
        "scale(x) + center(log(k))": {
            "scale(x)": (x - x.mean()) / x.std(ddof=0),
            "center(log(k))": np.log(k) - np.log(k).mean(),
        },
        "1": {},
    }


def test_formula_columns_and_labels_match_explicit_ones(table):
    for text, expected in get_expected_columns(table).items():
        columns = build_columns(text, table)
        assert list(columns) == list(expected), text
        for label, column in columns.items():
            np.testing.assert_allclose(column, expected[label].astype(float), atol=1e-12, err_msg=text)


def test_formula_new_trials_keep_the_fitted_levels_and_scales(table):
    new = table[(table["load"] == "high") & (table["g"] == "b")].head(3)
    new = new.astype({"load": str, "flag": int})
    text = "g/h + load + flag + scale(x)"
    fitted = build_columns(text, table)
    for label, column in build_columns(text, table, new).items():
        np.testing.assert_array_equal(column, fitted[label][new.index])


@pytest.mark.parametrize(
    ("text", "change", "message"),
    [
        ("h", {"h": "t"}, "h has the level 't', which the fitted trials did not have"),
        ("g/room", {"g": "a", "room": "b1"}, "no fitted trial had g = a with room = b1"),
        ("x", {"x": "fast"}, "x held numbers in the fitted trials, but row 1 has 'fast'"),
    ],
)
def test_formula_new_trials_with_unknown_effects_raise(table, text, change, message):
    with pytest.raises(egs.InputError, match=message):
        build_columns(text, table, table.assign(**change))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("x + x**2", "write I(x ** 2)"),
        ("log(x)**2", "write I(log(x) ** 2)"),
        ("x*x", "Write I(x**2)"),
        ("x + x:x", "Write I(x**2)"),
        ("x^2", "Write a power as I(x**2)"),
        ("x/k", "Write I(x / k) to divide"),
        ("x - k", "k is not among the terms before it"),
        ("-x", "write I(-x)"),
        ("2*x", "write I(2 * x)"),
        ("x + 2", "2 is not a term"),
        ("x > 2", "write I(x > 2)"),
        ("x k", "k is not joined to what is before it"),
        ("g %in% h", "% is not joined"),
        ("`x + k", "a backtick is not closed"),
        ("h[v]", "Write I(h == 'level')"),
        ("0 + x", "the intercept cannot be removed"),
        ("x - 1", "the intercept cannot be removed"),
        ("x + same", "same is the same on every trial"),
        ("room/g", "room:g follows from the other terms"),
        ("g*room", "follows from the terms before it"),
        ("I(1 < x < 2)", "Write I((1 < x) * (x < 2))"),
        ("I(x + (h == 'vv'))", "h has no level 'vv'. It has: 'u', 'v', 'w'"),
        ("I(x == 'a')", "compares a number with text"),
        ("I(h > 'u')", "Make the column an ordered categorical"),
        ("I(g + h)", "g is a factor"),
        ("I(log(x - 2) > 0)", "undefined on some trials"),
        ("C(log(m))", "undefined on some trials"),
        ("log(x, k)", "log takes one argument"),
        ("C(load, 'medium')", "Write T(load, 'medium')"),
        ("C(h, Treatment('v'))", "Write T(column, 'level')"),
        ("T(h, v)", "as in T(h, 'level')"),
        ("T(h, 'z')", "h has no level 'z'"),
        ("x + 1|participant", "| needs brackets of its own"),
        ("g:(1|participant)", "can only be added with +"),
        ("(1|participant:g)", "only participant can follow"),
        ("cue", "cue could be the column Cue or CUE"),
        ("I(x + k) + I(`x + k`)", "two coefficients would be named I(x + k)"),
        ("*".join(f"I(x+{n})" for n in range(12)), "too many terms"),
    ],
)
def test_formula_ambiguous_text_raises_with_advice(table, text, advice):
    with pytest.raises(egs.InputError) as raised:
        Formula("mu0", text, table)
    assert advice in str(raised.value)


@pytest.mark.parametrize(
    ("text", "has_intercept", "is_slope"),
    [
        ("g + (x|participant)", True, [False, True]),
        ("g + (0 + x|participant)", False, [False, True]),
        ("(0 + g|participant)", True, [True]),
        ("g*x + (x:g|participant)", True, [False, False, True]),
        ("I(x*(k+1)) + (I(x*k+1)|participant)", True, [False, True]),
    ],
)
def test_formula_only_terms_before_the_bar_vary_between_participants(table, text, has_intercept, is_slope):
    formula = Formula("lapse", text, table)
    assert (
        formula.has_participant_intercept,
        [effect.varies_by_participant for effect in formula.effects],
    ) == (has_intercept, is_slope)


def test_formula_variables_suffice_to_rebuild_it(table):
    formula = Formula("mu0", "x + k - k + (1|participant)", table)
    assert Formula("mu0", "x + k - k + (1|participant)", table[formula.variables]).effects == formula.effects


def draw_arithmetic(generator, table, depth):
    """Return fully bracketed text, and its values."""
    if depth == 0:
        name = generator.choice(["x", "k"])
        return name, table[name].to_numpy()
    left, left_values = draw_arithmetic(generator, table, depth - 1)
    symbol = generator.choice(["+", "-", "*", "negate", "square"])
    if symbol == "negate":
        return f"(-{left})", -left_values
    if symbol == "square":
        return f"({left}**2)", left_values**2
    right, right_values = draw_arithmetic(generator, table, generator.randrange(depth))
    function = {"+": operator.add, "-": operator.sub, "*": operator.mul}[symbol]
    return f"({left}{symbol}{right})", function(left_values, right_values)


def test_formula_random_arithmetic_has_its_value_and_an_equivalent_label(table):
    generator = random.Random(0)
    for _ in range(100):
        text, values = draw_arithmetic(generator, table, 3)
        expected = values + table["m"]
        ((label, column),) = build_columns(f"I({text} + m)", table).items()
        np.testing.assert_allclose(column, expected, err_msg=text)
        np.testing.assert_allclose(build_columns(label, table)[label], expected, err_msg=label)
        np.testing.assert_allclose(table.eval(label.removeprefix("I"), engine="python"), expected)


def draw_terms(generator, names):
    """Return text that uses each of `names` once, and its terms as sets."""
    if len(names) == 1:
        return names[0], {frozenset(names)}
    split = generator.randrange(1, len(names))
    left, left_terms = draw_terms(generator, names[:split])
    right, right_terms = draw_terms(generator, names[split:])
    products = {first | second for first in left_terms for second in right_terms}
    terms = {
        "+": left_terms | right_terms,
        ":": products,
        "*": left_terms | right_terms | products,
        "/": left_terms | {term.union(names[:split]) for term in right_terms},
    }
    symbol = generator.choice("+:*" if set(names) == {"x", "k"} else "+:*/")
    return f"({left}{symbol}{right})", terms[symbol]


def compute_rank(columns):
    """Uses the small Gram matrix, since a multithreaded SVD is slow on busy cores."""
    return np.linalg.matrix_rank(np.einsum("it,jt->ij", columns, columns), hermitian=True, rtol=1e-12)


def test_formula_random_terms_span_their_cells_at_full_rank(table):
    generator = random.Random(0)
    sources = {"g": "g", "S(h)": "h", "load": "load", "x": "x", "k": "k"}
    blocks = {name: pd.get_dummies(table[[column]]).to_numpy(float).T for name, column in sources.items()}
    for _ in range(100):
        text, terms = draw_terms(generator, generator.sample(sorted(sources), generator.randint(2, 4)))
        expected = [np.ones(len(table))]
        for term in terms:
            expected += [np.prod(parts, 0) for parts in itertools.product(*(blocks[name] for name in term))]
        matrix = [np.ones(len(table)), *build_columns(text, table).values()]
        ranks = [compute_rank(columns) for columns in (matrix, expected, matrix + expected)]
        assert ranks == [len(matrix)] * 3, text


def compute_contrasts(table, text, coefficients):
    """Return the rows of `Fit.contrasts` for a posterior that is certain of each coefficient."""
    trials = egs.read_trials(table.assign(set_size=4, rt=500.0, features="none").drop(columns=["Cue", "CUE"]))
    encoder = Encoder(trials, f"mu0 ~ {text}", history=())
    values = {"mu0": 400.0} | {f"mu0({label})": value for label, value in coefficients.items()}
    specs = egs.Observer().get_parameter_specs(encoder.structure)
    return build_contrast_table(encoder, xr.Dataset(), values, specs)


def test_contrasts_ordered_categorical_follow_its_order(table):
    contrasts = compute_contrasts(table, "load", {"load[medium]": 10.0, "load[high]": 30.0})
    differences = contrasts[contrasts["reference"] != ""]
    assert list(
        zip(differences["level"], differences["reference"], differences["mean"].round(6), strict=True)
    ) == [
        ("medium", "low", 10),
        ("high", "low", 30),
        ("high", "medium", 20),
    ]


def test_contrasts_nested_factors_use_only_observed_cells(table):
    coefficients = {"g[b]": 50.0, "g[a]:room[a2]": 10.0, "g[b]:room[b2]": -20.0}
    contrasts = compute_contrasts(table, "g/room", coefficients).set_index(["level", "reference", "given"])
    effects = table["room"].map({"a1": 0, "a2": 10, "b1": 50, "b2": 30})
    means = effects.groupby(table["g"]).mean()
    assert contrasts.loc[("b", "a", ""), "mean"] == pytest.approx(means["b"] - means["a"])
    assert contrasts.loc[("b2", "", ""), "mean"] == pytest.approx(400 + 30 - effects.mean())
    assert contrasts.loc[("b2", "b1", "g = b"), "mean"] == pytest.approx(-20)
    assert ("b2", "", "g = a") not in contrasts.index
