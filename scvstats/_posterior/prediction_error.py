"""How far a prediction may be from the truth."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats


@dataclass(frozen=True, eq=False)
class PredictionError:
    """The linear predictor is ``[1, x] @ centre``, give or take ``|root @ [1, x]|``.

    A new observation adds the variance ``noise``.
    """

    centre: Floats
    root: Floats
    noise: float
    df: float

    def without_rows(self) -> "PredictionError":
        """``root`` may have a row per subject. Rotated, it holds only the covariance."""
        return replace(self, root=np.asarray(np.linalg.qr(self.root, mode="r")))

    def at(self, x: Floats, means: Floats) -> tuple[Floats, Floats]:
        """Centres and standard errors. A column's mean stands in where it is missing."""
        centres, errors = np.empty((2, len(x)))
        for rows in np.array_split(np.arange(len(x)), x.size // 1_000_000 + 1):
            filled = np.where(np.isnan(x[rows]), means, x[rows])
            centres[rows] = self.centre[0] + filled @ self.centre[1:]
            errors[rows] = np.linalg.norm(self.root[:, 0] + filled @ self.root[:, 1:].T, axis=1)
        return centres, errors
