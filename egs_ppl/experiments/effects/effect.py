"""An effect as a weighted sum over trials, which applies to replicated data as it does to observed data."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float
from scipy import sparse


@dataclass(frozen=True)
class Effect:
    """A table of values, each a linear contrast of cell means. A cell is a set of trials.

    Attributes:
        name: The key in `egs check --json`.
        title: A description for readers.
        unit: Such as "ms" or "%".
        measure: Whether the cell means are of RTs or of error indicators.
        index: The labels of the table's rows.
        cells: Shape (cells, trials). True where a trial belongs to a cell.
        contrast: Shape (rows, cells). The weight of each cell's mean in each row.
    """

    name: str
    title: str
    unit: str
    measure: Literal["rt", "error"]
    index: pd.Index
    cells: sparse.csr_array
    contrast: sparse.csr_array

    @property
    def weights(self) -> sparse.csr_array:
        """The weight of each trial in each row, with shape (rows, trials)."""
        return sparse.csr_array(self.contrast @ sparse.diags_array(1 / self._cell_sizes) @ self.cells)

    @property
    def _cell_sizes(self) -> np.ndarray:
        return np.diff(self.cells.indptr)

    def of(
        self,
        values: Float[np.ndarray, "*replications trials"] | Bool[np.ndarray, "*replications trials"],
        counted: Bool[np.ndarray, "*replications trials"] | None = None,
    ) -> Float[np.ndarray, "*replications rows"]:
        """Compute `contrast @ cell_means` for each replication.

        Args:
            values: RTs in ms, or errors as true or 1. A trial that is in no cell may be NaN.
            counted: Restricts each replication's cell means to these trials, such as its own correct
                responses. A cell with no such trial uses all of its trials.

        Returns:
            The value of each row of the table, in `unit`.
        """
        trial_count = self.cells.shape[1]
        columns = np.reshape(values, (-1, trial_count)).T.astype(float, order="C")
        means = self.cells @ columns / self._cell_sizes[:, None]
        if counted is not None:
            mask = np.reshape(counted, (-1, trial_count)).T
            masked_sums = self.cells @ np.where(mask, columns, 0)
            masked_sizes = self.cells @ mask.astype(float)
            np.divide(masked_sums, masked_sizes, out=means, where=masked_sizes > 0)
        batch_shape = np.shape(values)[:-1]
        return (self.contrast @ means).T.reshape(*batch_shape, len(self.index))

    def observed(self, trials: pd.DataFrame) -> pd.Series:
        """Compute the effect in `trials`, which must be the table that was given to `effects`."""
        values = trials["rt"] if self.measure == "rt" else ~trials["correct"]
        return pd.Series(self.of(values.to_numpy()), self.index, name=self.name)
