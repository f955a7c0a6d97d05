"""Tests of linear hypotheses about the columns' own effects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Mask
from scvstats._formula.patsy_bridge import constraints
from scvstats._inference.records import Estimates, limits
from scvstats._numerics.tolerances import TINY
from scvstats.exceptions import ScvstatsError


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Combinations of effects, with a ``root`` of their covariance and each one's t statistic.

    A contrast ``is_known`` unless it involves an effect that the data say nothing about.
    """

    values: Floats
    tvalues: Floats
    root: Floats
    is_known: Mask
    df: Floats
    stretch: Floats
    dilutions: Floats

    @classmethod
    def of(cls, hypothesis: Any, names: list[str], each: Estimates, pvalues: Floats) -> "Contrasts":
        """A contrast of one coefficient repeats its row, also where that is no Wald test."""
        from scipy.special import stdtrit

        try:
            matrix, wanted = constraints(hypothesis, names)
        except Exception as error:
            raise ScvstatsError(
                f"The hypothesis could not be read: {error}. Name coefficients as params "
                "does, as in 'a = b, c = 0'."
            ) from None
        values, root, involved = (
            matrix @ np.nan_to_num(each.values),
            each.root @ matrix.T,
            matrix != 0,
        )
        is_known = ~(involved & np.isinf(each.errors)).any(axis=1) & root.any(axis=0)
        df = np.where(involved & ~np.isnan(each.df), each.df, np.inf).min(axis=1)
        stretch = np.where(involved.sum(axis=1) == 1, matrix @ each.stretch, 0)

        # A diluted estimate agrees with any value that dilution could have shrunk to it.
        dilutions = np.max(involved * each.dilutions, axis=1, initial=1)
        wanted = np.clip(values, *np.sort([wanted, wanted / dilutions], axis=0))
        # Toward its stretch, an interval reaches further in the same number of standard errors.
        further = np.where(stretch * (wanted - values) > 0, np.abs(stretch) / stdtrit(df, 0.975), 0)
        tvalues = (values - wanted) / np.where(
            is_known, np.linalg.norm(root, axis=0) + further, np.inf
        )
        own = pvalues[involved.argmax(axis=1)].clip(TINY)
        is_own = (stretch != 0) & (wanted == 0) & ~np.isnan(own)
        tvalues = np.where(is_own, np.copysign(stdtrit(df, own / 2), values), tvalues)
        return cls(values, tvalues, root, is_known, df, stretch, dilutions)

    @property
    def errors(self) -> Floats:
        """The standard errors."""
        return np.where(self.is_known, np.linalg.norm(self.root, axis=0), np.inf)

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """A row of limits for each contrast."""
        ends = limits(self.values, self.errors, self.df, alpha, self.stretch, self.dilutions)
        return np.column_stack(ends)


def t_test(contrasts: Contrasts) -> Any:
    """Each row by itself."""
    from statsmodels.stats.contrast import ContrastResults

    df = contrasts.df[0] if len(contrasts.df) == 1 else contrasts.df
    result = ContrastResults(
        effect=contrasts.values, t=contrasts.tvalues, sd=contrasts.errors, df_denom=df
    )
    result.conf_int = contrasts.conf_int  # statsmodels' own limits are always symmetric.
    return result


def wald_test(contrasts: Contrasts, use_f: bool) -> Any:
    """All rows at once, but for those that the data say nothing about."""
    from statsmodels.stats.contrast import ContrastResults

    known = contrasts.is_known
    root = contrasts.root[:, known] / contrasts.errors[known]
    _, singular, axes = np.linalg.svd(root, full_matrices=False)
    rank = int(np.sum(singular > 1e-10))
    if rank >= len(root) and known.sum() > rank:
        raise ScvstatsError(
            f"The rows cannot test {known.sum()} constraints at once. Test fewer, or "
            "read cluster_pvalues."
        )
    statistic = np.sum((axes[:rank] @ contrasts.tvalues[known] / singular[:rank]) ** 2)
    rank, df = max(rank, 1), min(contrasts.df.min(), 1e9)
    if use_f:
        return ContrastResults(F=statistic / rank, df_denom=df, df_num=rank)
    return ContrastResults(
        chi2=statistic, df_denom=rank, statistic=statistic, distribution="chi2", dist_args=(rank,)
    )
