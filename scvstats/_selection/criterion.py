"""What a term must be worth to enter a model: its price, and the evidence that can pay it.

Every selection minimises the prices of its terms less their evidence. The BIC (Schwarz 1978) prices
a parameter at ln n, and its evidence is the drop in deviance. That drop is χ² for a useless term
only if the rows are independent and vary as the family says. Otherwise we count

    evidence = drop / (φ d) × (n - d (k + 2)) / (n - k - 2),

where φ is the overdispersion, and d the design effect of subjects for this term (Moulton 1986). The
last factor is ours, and is for subjects alone: k terms use up n / d independent units sooner than
they do n rows.
"""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.dispersion import pearson_dispersion
from scvstats._numerics.tolerances import TINY
from scvstats._sample.sample import Sample
from scvstats._selection.problem import SelectionProblem


def bic_price(problem: SelectionProblem) -> float:
    """The price of one parameter: the log of the rows that carry information, and at least 1."""
    return float(np.log(max(problem.data.n * problem.sample.informative_share, 3)))


def joint_price(price: float, df: Ints | int) -> Floats:
    """The price of df parameters at once, which chance pays as seldom as it pays that of one."""
    from scipy.special import chdtrc, chdtri

    return np.where(np.asarray(df) > 1, chdtri(np.maximum(df, 1), chdtrc(1, price)), price)


def counts_in_full(sample: Sample) -> bool:
    """Whether a drop in deviance is its own evidence."""
    return not (sample.subjects.repeat or sample.family.has_dispersion)


def evidence(
    problem: SelectionProblem, drop: float, directions: Floats, resid: Floats, k: int
) -> float:
    """What a drop in deviance is worth.

    ``directions`` are the orthonormal vectors that caused it. ``resid`` are Pearson's residuals,
    with a row per linear predictor, in the model of k terms that includes them.
    """
    sample = problem.sample
    if len(directions) == 0 or counts_in_full(sample):
        return drop
    variances = sample.family.residual_variances(sample.row_weights)
    chi_square = float(np.sum(resid**2))
    scale = pearson_dispersion(chi_square, variances.sum())
    effect = _design_effect(problem, directions, resid, variances, scale)
    dispersion = pearson_dispersion(chi_square, variances.sum(), spent=k / len(sample.y))
    # Subjects can explain a dispersion below 1, but together the two never add evidence.
    drop /= sample.family.overdispersion(dispersion, least=1 / effect)
    return float(discounted(problem, drop, effect, k))


def unevenness(directions: Floats, errors: Floats) -> float:
    """The errors' mean square where some orthonormal directions lie, over that in all the rows.

    It is White's (1980) variance of their score over the usual one, and is taken as at least 1.
    """
    squares = errors**2
    return max(float(np.mean(directions**2 @ squares) / (squares.mean() + TINY)), 1.0)


def _design_effect(
    problem: SelectionProblem, directions: Floats, resid: Floats, variances: Floats, scale: float
) -> float:
    """The variance of the directions' score, over what it would be with independent rows.

    Moulton's formula sees rows that share a mean. The sandwich also sees other likenesses, but is
    itself noisy, so it counts less its own standard error.
    """
    subjects = problem.sample.subjects
    of_terms = subjects.correlations(directions).mean()
    moulton = subjects.design_effect(of_terms, residual_correlation(problem, resid))
    sandwich = sum(np.sum(subjects.sums(directions * each) ** 2) for each in resid)
    sandwich *= (1 - np.sqrt(2 / subjects.count)) / np.sum(directions**2 @ variances) / scale
    return max(float(moulton), float(sandwich), 1.0)


def residual_correlation(problem: SelectionProblem, resid: Floats) -> float:
    """The correlation of two residuals of one subject.

    A few subjects or blocks are soon fitted by chance, and each such term hides more of the
    likeness that it should be discounted for. So a series keeps that of the kept terms' model.
    A likelihood's subjects keep its square, which leaves room for real effects between them
    unless the outcome is the subject's own. Least squares has whitened its subjects already.
    """
    sample = problem.sample
    found = float(sample.subjects.correlations(resid).mean())
    if not sample.subjects.repeat or sample.has_random_intercept:
        return found
    at_first = float(sample.subjects.correlations(problem.partialled.response))
    return max(found, at_first if sample.is_series else at_first**2)


def discounted(
    problem: SelectionProblem, drops: Floats | float, design_effects: Floats | float, k: int
) -> Floats:
    """The evidence in some drops in deviance, each of which makes a model of k terms."""
    if not problem.sample.subjects.repeat:
        return np.asarray(drops / design_effects)
    n = problem.data.n
    spare = np.maximum(n - design_effects * (k + 2), 0) / max(n - k - 2, TINY)
    return np.asarray(drops / design_effects * spare)
