"""Normal scores: the public function."""

from collections.abc import Mapping
from typing import Any

from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.needs import Needs
from scvstats._gaussianize.results import GaussianizeResults
from scvstats._prepare import Call, prepare
from scvstats._transforms.scores import Scoring
from scvstats.exceptions import ScvstatsError


def gaussianize(
    formula: str,
    data: Any,
    *,
    kind: str = "normal",
    ties: str = "average",
    delta: float | None = None,
    missing: str = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> GaussianizeResults:
    """Replace each numeric column by the normal quantiles of its ranks.

    The estimators are those of [1]_.

    Parameters
    ----------
    formula : str
        With nothing on the left, such as ``"~ . - id"``. Factors become dummies, untransformed.
    data : DataFrame
    kind : {"normal", "winsorized"}
        Rank r of n scores Q(r / (n + 1)), or Q(r / n) with r / n clipped at ``delta`` from 0 and 1.
    ties : {"average", "max"}
        The authors give tied values their largest rank. We default to their average, with which
        reversing a column reverses its scores.
    delta : float, optional
        By default 1 / n.
    missing, eval_env, max_columns
        As in :func:`scv_gs`.

    Returns
    -------
    GaussianizeResults

    References
    ----------
    .. [1] Mai, He & Zou (2023), Journal of the American Statistical Association 118, 2329-2343.

    Examples
    --------
    >>> import scvstats
    >>> scvstats.gaussianize("~ x", {"x": [1, 10, 100, 1e3, 1e9]}).scores["x"].round(2).tolist()
    [-0.97, -0.43, 0.0, 0.43, 0.97]
    """
    needs = Needs(
        "none", scoring=Scoring(kind, ties, delta), one_by_one=True, finds_dependence=False
    )
    call = Call(
        formula=formula, data=data, missing=missing, eval_env=eval_env, max_columns=max_columns
    )
    prepared = prepare(needs, call)
    if len(prepared.design.scored) == 0:
        raise ScvstatsError("The formula has no numeric column to transform. Add one.")
    return GaussianizeResults(**prepared.basics())
