"""What a family owns, with the behaviour of a generalised linear model as the default.

A family is a frozen dataclass whose fields are its own parameters, and are saved with a result.
Its methods take the response y as ``read`` left it. A linear predictor η, and the mean that it
gives, always have a row for each predictor: one, or one for each class.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.baseline import Baseline
from scvstats._families.kernel_codes import CURVATURE, KernelRows
from scvstats._families.likelihood import Likelihood
from scvstats._families.linearised import Linearised
from scvstats._families.newton import LikelihoodFit
from scvstats._families.reading import FamilyChoice, Level, ResponseColumn
from scvstats._families.survival import Survival
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

_WIDEST_OFFSET = 50  # No two exposures differ by the factor of 5e21 that this stands for.
_LARGEST_LOG = 700.0  # Its exponential is still a double.
LEAST_CURVATURE = 1e-12  # A row that is fitted perfectly has none, and residuals divide by it.
OVERDISPERSED = 1.5  # Beyond what chance gives Poisson counts in all but tiny tables.
_NO_OVERLAP = 1e-10  # Of a variable's range: an indicator made from other columns is not exact.
LEAST_MEAN = 1e-15  # Another method may predict 0, and one such mistake must stay finite.
UNLIMITED = 2**31  # As a model's size.


class Working(NamedTuple):
    """Pearson's residuals, with a row per linear predictor, and the roots of working weights."""

    resid: Floats
    roots: Floats


@dataclass(frozen=True)
class Family(ABC):
    """A subclass gives its ``name``, ``code`` and words, and ``read``. The rest is optional."""

    name: ClassVar[str]
    """The name that ``family=`` takes."""
    code: ClassVar[int]
    """Its case in the kernels."""

    title: ClassVar[str]
    """What a summary calls its model."""
    takes: ClassVar[str]
    """What response it needs, for an error."""
    ratio: ClassVar[str | None]
    """What an exponentiated effect is called, if it means anything."""
    predictor: ClassVar[str]
    """What the linear predictor is called. The response's name replaces any braces."""
    residual: ClassVar[str] = "Residual"
    """What a plot calls its ``residuals``."""
    figures: ClassVar[tuple[str, ...]] = ("ranking",)
    """The figures by which a summary describes a fit."""
    ranking: ClassVar[str | None] = None
    """What the concordance of ``as_survival`` is called."""
    loss: ClassVar[str] = "mean deviance"
    """What cross-validation's score is called."""
    measure: ClassVar[str] = "RMSE"
    """The measure by which ``compare`` scores a response that is not classes."""
    correction: ClassVar[str | None] = None
    """What ``correct_bias`` is called, if the family's effects have one."""
    empty_model: ClassVar[str] = "has no predictor"
    """What a summary says of a model without terms."""
    intervals: ClassVar[tuple[str, ...]] = ("mean",)
    """What a prediction has intervals for: the "mean", and perhaps a new observation, "obs"."""

    is_least_squares: ClassVar[bool] = False
    """Whether it can be fitted from dot products alone."""
    takes_classes: ClassVar[bool] = False
    """Whether labels that look like numbers are classes to it."""
    is_ordered: ClassVar[bool] = False
    """Whether one linear predictor gives the chances of several classes, through thresholds."""
    has_intercept: ClassVar[bool] = True
    """Whether a level is estimated. Without one, the columns are centred all the same."""
    has_dispersion: ClassVar[bool] = False
    """Whether the response may vary more than the likelihood says."""
    is_collapsible: ClassVar[bool] = True
    """Whether an effect stays the same when an unrelated column is left out."""

    # Reading the response, the weights and the offset.

    @classmethod
    @abstractmethod
    def read(cls, column: ResponseColumn, choice: FamilyChoice) -> "Response":
        """The response as this family takes it, or else its ``refusal``."""

    @classmethod
    def refusal(cls, column: ResponseColumn) -> ScvstatsError:
        """The error for a response that is not what this family ``takes``."""
        y, levels = column.values, column.levels
        holds = (
            f"the levels {listing(levels)}" if levels else f"values from {y.min():g} to {y.max():g}"
        )
        return ScvstatsError(
            f"The response {column.name!r} has {holds}, but family={cls.name!r} needs "
            f"{cls.takes}. {cls._remedy(len(levels or ()))}"
        )

    @classmethod
    def _remedy(cls, n_levels: int) -> str:
        if n_levels > 2:
            return "Score the levels, or pass family='ordinal' or family='multinomial'."
        return "Correct the values, or choose another family."

    @classmethod
    def scarce_rows(cls, numbers: Floats) -> dict[str, Mask] | None:
        """The kinds of row, by name, that gaps must not take too many of; None for each class."""
        return None if len(np.unique(numbers[~np.isnan(numbers)])) == 2 else {}

    def check_offset(self, offset: Floats, label: str) -> None:
        """Refuse an offset that cannot be on the scale of the linear predictor."""
        if np.ptp(offset) > _WIDEST_OFFSET:
            raise ScvstatsError(
                f"{label} runs from {offset.min():.4g} to {offset.max():.4g}, which is too far for "
                "a log rate, log odds or log hazard. An exposure enters by its logarithm, as in "
                "offset(log(days))."
            )

    def offset_origin(self, offset: Floats, weights: Floats | None) -> float:
        """The value that is taken from the offset of every row, old or new."""
        return 0.0

    def row_weights(self, weights: Floats) -> Floats:
        """The weights, scaled to sum to what the rows are worth: Kish's effective number."""
        shares = weights / weights.sum()
        return np.asarray(shares / (shares @ shares))

    def likelihood_weights(self, weights: Floats) -> Floats:
        """The weights as they enter the likelihood."""
        return self.row_weights(weights)

    def describe_weights(self, weights: Floats) -> str:
        """How they were read, as the rest of a sentence that begins "The weights"."""
        worth = self.row_weights(weights).sum()
        return f"count by their ratios, and leave the rows worth {worth:,.0f}."

    def weights_in_brief(self, weights: Floats) -> str:
        """The same, for a summary's header."""
        return f"worth {self.row_weights(weights).sum():,.0f} rows"

    def kinds(self, y: Floats) -> Ints | None:
        """Each row's kind of outcome, whose shares every fold must keep. None if it has none."""
        return None

    def strata(self, y: Floats) -> Ints | None:
        """Each row's stratum, if rows are compared only with the others of their own."""
        return None

    def informative_share(self, y: Floats, weights: Floats) -> float:
        """The share of the rows that a criterion counts."""
        return 1.0

    # The likelihood.

    @property
    def n_predictors(self) -> int:
        """The rows of η."""
        return 1

    @property
    def effects_per_column(self) -> int:
        """The parameters that one column adds."""
        return 1

    def targets(self, y: Floats) -> Floats:
        """What the mean estimates, with a row per linear predictor."""
        return np.array(y, ndmin=2, order="C")

    def saturated(self, y: Floats, weights: Floats) -> float:
        """The least that any fit could make the kernel's -2 ln L."""
        return 0.0

    def likelihood(self, y: Floats, weights: Floats) -> Likelihood:
        """The family on these rows."""
        rows = KernelRows(self.code, self.targets(y), weights)
        return Likelihood(rows, self.saturated(y, weights))

    def start(self, y: Floats, weights: Floats, offset: Floats) -> float:
        """A first guess at the intercept."""
        return -float(np.average(offset, weights=weights))

    def null_level(
        self, y: Floats, weights: Floats, offset: Floats, fit: Callable[[Floats], LikelihoodFit]
    ) -> Floats:
        """The intercepts of the model without terms, by ``fit`` unless there is a closed form."""
        return fit(np.empty((0, len(y)))).level

    def mean(self, eta: Floats) -> Floats:
        """The inverse of the link, which by default is the logarithm."""
        return np.exp(np.minimum(eta, _LARGEST_LOG))

    def link(self, means: Floats) -> Floats:
        """The η of some means, which stays finite for one that another method put out of range."""
        return np.asarray(np.log(means.clip(LEAST_MEAN)))

    def deviances(self, y: Floats, weights: Floats, etas: Floats) -> Floats:
        """The deviance of each of several linear predictors. One that overflows gets infinity."""
        return np.nan_to_num(self.likelihood(y, weights).deviances(etas), nan=np.inf, posinf=np.inf)

    def reported_constant(self, y: Floats, weights: Floats) -> float:
        """What a result adds to the deviance, to report it as R does."""
        return 0.0

    # Residuals and dispersion.

    def residuals(self, y: Floats, weights: Floats, eta: Floats) -> Floats:
        """The residuals that a result shows."""
        return self.targets(y) - self.mean(eta)

    def working(self, likelihood: Likelihood, eta: Floats) -> Working:
        """The residuals and weights of a step of iteratively reweighted least squares."""
        at = likelihood.at(eta)
        roots = np.sqrt(self._working_weights(at.state, likelihood.rows.weights))
        return Working(at.score / roots, roots)

    def _working_weights(self, state: Floats, weights: Floats) -> Floats:
        return np.asarray(np.maximum(state[CURVATURE], LEAST_CURVATURE * weights))

    def residual_variances(self, weights: Floats) -> Floats:
        """The variances of Pearson's residuals under these weights, at a dispersion of 1."""
        return weights

    def linearised(self, y: Floats, weights: Floats, eta: Floats) -> Linearised:
        """The least-squares problem that matches the likelihood at one linear predictor."""
        working = self.working(self.likelihood(y, weights), eta)
        return Linearised(working.roots, working.resid[0], self.residual_variances(weights))

    def overdispersion(self, pearson: float, least: float = 1.0) -> float:
        """What a drop in deviance is divided by, given Pearson's dispersion."""
        return max(pearson, least) if self.has_dispersion else 1.0

    def known_variance(self, pearson: float) -> float | None:
        """The variance of a working residual, or None if it is a parameter to estimate."""
        return self.overdispersion(pearson)

    def scale(self, pearson: float, mean_square: float) -> float:
        """statsmodels' ``scale``, given Pearson's dispersion and the deviance per df."""
        return pearson if self.has_dispersion else 1.0

    def noise(self, y: Floats, weights: Floats, eta: Floats) -> float:
        """The variance that a new observation adds to η, where that has ``intervals``."""
        return 0.0

    def outlier_offsets(self, y: Floats, weights: Floats, eta: Floats) -> Floats:
        """What to add to η in rows that contradict it without bound, so that they no longer do."""
        return np.zeros(len(y))

    # Bias and separation.

    def correct_bias(
        self, y: Floats, weights: Floats, fit: LikelihoodFit
    ) -> tuple[LikelihoodFit, Linearised]:
        """The fit with its small-sample bias removed, and a problem that leads back to it."""
        return fit, self.linearised(y, weights, fit.eta)

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """For each variable, whether the likelihood keeps rising as its effect grows for ever."""
        return np.zeros(len(values), dtype=bool)

    def is_perfect(self, y: Floats, eta: Floats, offset: Floats) -> bool:
        """Whether a fit tells all the outcomes apart without error."""
        return False

    @property
    def least_deviance(self) -> float:
        """The share of the null deviance at which a path ends, since the fit is perfect."""
        return 0.0

    def most_terms(self, n: float) -> int:
        """How many an unpenalised fit to n informative rows can have, and still predict."""
        return UNLIMITED

    def deciding_drop(self, deviance: float) -> float:
        """The drop to this deviance beyond which a term all but decides the outcome."""
        return np.inf

    def rows_in_doubt(self, linear: Linearised) -> float:
        """How many rows a fit leaves uncertain enough to tell similar columns apart."""
        return np.inf

    # Held-out rows.

    def held_out_deviances(
        self,
        y: Floats,
        weights: Floats,
        predict: Callable[[Ints | None], Floats],
        train: Ints,
        test: Ints,
    ) -> Floats:
        """Each fit's deviance on the ``test`` rows. ``predict`` gives η on some rows, or on all."""
        return self.deviances(y[test], weights[test], predict(test))

    def row_losses(self, y: Floats, means: Floats) -> Floats:
        """Each row's loss under the ``measure``, for predicted means."""
        return np.asarray((means - y) ** 2)

    def as_survival(self, y: Floats) -> Survival | None:
        """Times and events whose concordance with η is this family's ``ranking``."""
        return None

    def without_offset(
        self, y: Floats, weights: Floats | None, offset: Floats | None
    ) -> tuple[Floats, Floats | None]:
        """A response and weights for scikit-learn's estimators, which take no offset."""
        if offset is not None:
            raise ScvstatsError("scikit-learn's classifiers take no offset.")
        return y, weights

    def with_offset(self, means: Floats, offset: Floats | float) -> Floats:
        """The means of the response, from those of what ``without_offset`` made of it."""
        return means + offset

    # Predictions and words.

    def compared(self, coefficients: Floats) -> Floats:
        """A row for each effect, given a row of coefficients for each linear predictor."""
        return coefficients

    def thresholds(self, y: Floats, weights: Floats, eta: Floats) -> Floats:
        """The cuts between ordered levels at the fitted η, if there are any."""
        return np.empty(0)

    def predicted(self, eta: Floats, thresholds: Floats) -> Floats:
        """What a result predicts: the ``mean``, or a row for each ordered level."""
        return self.mean(eta)

    def chances(self, means: Floats) -> Floats:
        """For a response of classes, a row of probabilities for each class."""
        return means

    def mean_errors(self, eta: Floats, errors: Floats) -> Floats:
        """Standard errors on the scale of the mean, from those of η."""
        return (self.mean(eta + errors) - self.mean(eta - errors)) / 2

    def observation_errors(self, errors: Floats, noise: float) -> Floats:
        """The standard errors of predicting new observations, from those of their means."""
        raise ScvstatsError(
            "Only the Gaussian family has intervals for observations. Use obs=False."
        )

    def baselines(
        self, y: Floats, weights: Floats, eta: Floats, groups: Ints | None
    ) -> list[Baseline]:
        """The baseline hazard of each stratum at the fitted η, if there is any."""
        return []

    def facts(self) -> dict[str, str]:
        """What a summary's header says of the model."""
        return {"Model": self.title}

    def looks_like_counts(self, y: Floats) -> bool:
        """Whether a summary should suggest the Poisson family instead."""
        return False

    def dispersion_notes(self, pearson: float) -> list[str]:
        """What a summary says of a response that varies more than the likelihood allows."""
        if self.overdispersion(pearson) > OVERDISPERSED:
            return [
                f"The counts vary {pearson:.1f} times as much as {self._distribution}'s. "
                "Tests and criteria allow for that."
            ]
        return []

    @property
    def _distribution(self) -> str:
        return f"the {self.name}"


@dataclass(frozen=True, eq=False)
class Response:
    """A response as its family has read it. ``values`` are positions among ``classes``, if any."""

    family: Family
    name: str | None
    values: Floats
    classes: list[Level] | None = None
    notes: list[str] = field(default_factory=list)


def lacks_overlap(values: Floats, overlap: Callable[[Floats], Any]) -> Mask:
    """Whether each variable, or its negative, has no ``overlap`` of outcomes beyond rounding."""
    least = np.minimum(overlap(values), overlap(-values))
    return np.asarray(least < _NO_OVERLAP * np.ptp(values, axis=1))
