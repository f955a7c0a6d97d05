"""Terms of several columns, which are clustered, selected and tested as one."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Unit:
    """A term of several ``columns`` or cells, such as a factor or a spline.

    With the lower terms that its coding leans on, it covers the columns of ``span``. Each column
    of ``levels`` combines those into one level's indicator, up to a constant; ``names``
    has its name.
    """

    columns: Ints
    span: Ints
    levels: Floats
    names: list[str]

    @property
    def is_factor(self) -> bool:
        """Whether it has levels, and they are made of its own columns alone."""
        return bool(self.names) and len(self.span) == len(self.columns)

    def level_of_rows(self, x: Floats) -> Ints:
        """Each row's level. Where a number multiplies the levels, its zeros get the first."""
        from scipy.sparse import csr_array

        values = csr_array(self.levels.T) @ x.T[self.span]
        low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
        if np.allclose(high - low, 1):  # Indicators, less their constants.
            values -= low
        return np.asarray(np.abs(values).argmax(axis=0))
