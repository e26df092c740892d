"""Operations on all leaves of a pytree."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike


def select_tree[Tree](condition: ArrayLike, if_true: Tree, if_false: Tree) -> Tree:
    return jax.tree.map(lambda first, second: jnp.where(condition, first, second), if_true, if_false)


def index_tree[Tree](tree: Tree, index: object) -> Tree:
    return jax.tree.map(lambda leaf: leaf[index], tree)


def stack_trees[Tree](trees: Sequence[Tree]) -> Tree:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def concatenate_trees[Tree](trees: Sequence[Tree], axis: int = 0) -> Tree:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves, axis), *trees)


def repeat_tree[Tree](tree: Tree, count: int) -> Tree:
    """Add a leading axis of length `count`."""
    return jax.tree.map(lambda leaf: np.repeat(np.asarray(leaf)[None], count, axis=0), tree)


def pool_chains[Tree](tree: Tree) -> Tree:
    """Merge the leading axes (chain, draw) into one."""
    return jax.tree.map(np.concatenate, tree)
