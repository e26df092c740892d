"""Keep the order of an ordered categorical's levels when several files are concatenated."""

from collections.abc import Sequence

import pandas as pd


def restore_level_orders(trials: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return `trials`, the concatenation of `tables`, with each order that the tables agree on.

    `pandas.concat` keeps an order only if every table has the column, with exactly the same levels.
    """
    orders: dict[str, list[pd.Index]] = {}
    for table in tables:
        for name, dtype in table.dtypes.items():
            if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
                orders.setdefault(name, []).append(dtype.categories)
    dtypes = {}
    for name, level_lists in orders.items():
        longest = max(level_lists, key=len)
        is_consistent = all(list(longest[longest.isin(levels)]) == list(levels) for levels in level_lists)
        if is_consistent and trials[name].dropna().isin(longest).all():
            dtypes[name] = pd.CategoricalDtype(longest, ordered=True)
    return trials.astype(dtypes) if dtypes else trials
