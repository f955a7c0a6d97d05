"""Tests of linear hypotheses about the columns' own effects."""

from typing import Any

import numpy as np

from scvstats._arrays import Floats
from scvstats._formula.patsy_bridge import constraints
from scvstats._inference.records import Estimates
from scvstats.exceptions import ScvstatsError


def t_test(hypothesis: Any, names: list[str], estimates: Estimates) -> Any:
    """Each row by itself."""
    from statsmodels.stats.contrast import ContrastResults

    effects, wanted, root, is_known, df = _contrasts(hypothesis, names, estimates)
    errors = np.where(is_known, np.linalg.norm(root, axis=0), np.inf)
    df = df[0] if len(df) == 1 else df
    return ContrastResults(effect=effects, t=(effects - wanted) / errors, sd=errors, df_denom=df)


def wald_test(hypothesis: Any, names: list[str], estimates: Estimates, use_f: bool) -> Any:
    """All rows at once, but for those that the data say nothing about."""
    from statsmodels.stats.contrast import ContrastResults

    effects, wanted, root, is_known, df = _contrasts(hypothesis, names, estimates)
    errors = np.linalg.norm(root, axis=0)[is_known]
    _, singular, axes = np.linalg.svd(root[:, is_known] / errors, full_matrices=False)
    rank = int(np.sum(singular > 1e-10))
    if rank >= len(root) and len(errors) > rank:
        raise ScvstatsError(
            f"The rows cannot test {len(errors)} constraints at once. Test fewer, or "
            "read cluster_pvalues."
        )
    statistic = np.sum(
        (axes[:rank] @ ((effects - wanted)[is_known] / errors) / singular[:rank]) ** 2
    )
    rank = max(rank, 1)
    if use_f:
        return ContrastResults(F=statistic / rank, df_denom=min(df.min(), 1e9), df_num=rank)
    return ContrastResults(
        chi2=statistic, df_denom=rank, statistic=statistic, distribution="chi2", dist_args=(rank,)
    )


def _contrasts(
    hypothesis: Any, names: list[str], each: Estimates
) -> tuple[Floats, Floats, Floats, Any, Floats]:
    """Their values, those asked for, a root of their covariance, which are known, and their df."""
    try:
        matrix, wanted = constraints(hypothesis, names)
    except Exception as error:
        raise ScvstatsError(
            f"The hypothesis could not be read: {error}. Name coefficients as params "
            "does, as in 'a = b, c = 0'."
        ) from None
    root, involved = each.root @ matrix.T, matrix != 0
    is_known = ~(involved & np.isinf(each.errors)).any(axis=1) & root.any(axis=0)
    df = np.where(involved & ~np.isnan(each.df), each.df, np.inf).min(axis=1)
    return matrix @ np.nan_to_num(each.values), wanted, root, is_known, df
