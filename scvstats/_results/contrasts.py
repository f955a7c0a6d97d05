"""Tests of linear hypotheses about the columns' own effects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats
from scvstats._formula.patsy_bridge import constraints
from scvstats._inference.effects import LARGEST_DF, Effects
from scvstats._numerics.tolerances import TINY
from scvstats.exceptions import ScvstatsError


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Combinations of effects, with a ``root`` of their covariance and each one's t statistic.

    One that involves an effect that the data say nothing about has an infinite error.
    """

    effects: Effects
    root: Floats
    tvalues: Floats

    @classmethod
    def of(
        cls, hypothesis: Any, names: list[str], each: Effects, root: Floats, pvalues: Floats
    ) -> "Contrasts":
        """The contrasts of a hypothesis in statsmodels' syntax."""
        try:
            matrix, wanted = constraints(hypothesis, names)
        except Exception as error:
            raise ScvstatsError(
                f"The hypothesis could not be read: {error}. Name coefficients as params "
                "does, as in 'a = b, c = 0'."
            ) from None
        return cls.from_matrix(matrix, wanted, each, root, pvalues)

    @classmethod
    def from_matrix(
        cls, matrix: Floats, wanted: Floats, each: Effects, root: Floats, pvalues: Floats
    ) -> "Contrasts":
        """A contrast of one coefficient repeats its row, also where that is no Wald test."""
        from scipy.special import stdtrit

        root, involved = root @ matrix.T, matrix != 0
        errors = np.linalg.norm(root, axis=0)  # A reference level's is 0.
        is_known = ~(involved & np.isinf(each.errors)).any(axis=1) & (errors > 0)
        found = Effects(
            values=matrix @ np.nan_to_num(each.values),
            errors=np.where(is_known, errors, np.inf),
            df=np.where(involved & ~np.isnan(each.df), each.df, np.inf).min(axis=1),
            stretch=np.where(involved.sum(axis=1) == 1, matrix @ each.stretch, 0),
            dilution=np.max(involved * each.dilution, axis=1, initial=1),
        )
        values, df, stretch = found.values, found.df, found.stretch

        # A diluted estimate agrees with any value that dilution could have shrunk to it.
        wanted = np.clip(values, *np.sort([wanted, wanted / found.dilution], axis=0))
        # Toward its stretch, an interval reaches further in the same number of standard errors.
        further = np.where(stretch * (wanted - values) > 0, np.abs(stretch) / stdtrit(df, 0.975), 0)
        tvalues = (values - wanted) / (found.errors + further)
        own = pvalues[involved.argmax(axis=1)].clip(TINY)
        is_own = (stretch != 0) & (wanted == 0) & ~np.isnan(own)
        tvalues = np.where(is_own, np.copysign(stdtrit(df, own / 2), values), tvalues)
        return cls(found, root, tvalues)

    def frame(self, alpha: float) -> pd.DataFrame:
        """A row for each contrast, with its limits and its unadjusted p-value."""
        from scipy.special import stdtr

        effects = self.effects
        lower, upper = effects.limits(alpha)
        numbers = {
            "estimate": effects.values,
            "bse": effects.errors,
            "lower": lower,
            "upper": upper,
        }
        return pd.DataFrame(numbers).assign(pvalue=2 * stdtr(effects.df, -np.abs(self.tvalues)))

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """A row of limits for each contrast."""
        return np.column_stack(self.effects.limits(alpha))


def t_test(contrasts: Contrasts) -> Any:
    """The test of each row by itself."""
    from statsmodels.stats.contrast import ContrastResults

    effects = contrasts.effects
    df = effects.df[0] if len(effects.df) == 1 else effects.df
    result = ContrastResults(
        effect=effects.values, t=contrasts.tvalues, sd=effects.errors, df_denom=df
    )
    result.conf_int = contrasts.conf_int  # statsmodels' own limits are always symmetric.
    return result


def wald_test(contrasts: Contrasts, use_f: bool) -> Any:
    """The test of all rows at once, but for those that the data say nothing about."""
    from statsmodels.stats.contrast import ContrastResults

    errors = contrasts.effects.errors
    known = ~np.isinf(errors)
    root = contrasts.root[:, known] / errors[known]
    _, singular, axes = np.linalg.svd(root, full_matrices=False)
    rank = int(np.sum(singular > 1e-10))
    if rank >= len(root) and known.sum() > rank:
        raise ScvstatsError(
            f"The rows cannot test {known.sum()} constraints at once. Test fewer, or "
            "read cluster_pvalues."
        )
    statistic = np.sum((axes[:rank] @ contrasts.tvalues[known] / singular[:rank]) ** 2)
    rank, df = max(rank, 1), min(contrasts.effects.df.min(), LARGEST_DF)
    if use_f:
        return ContrastResults(F=statistic / rank, df_denom=df, df_num=rank)
    return ContrastResults(
        chi2=statistic, df_denom=rank, statistic=statistic, distribution="chi2", dist_args=(rank,)
    )
