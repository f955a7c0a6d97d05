"""The profile likelihood of one effect, with a robust variance.

The profile's loss at a slope b is the penalised deviance with the controls refitted at that b. Its
rise above the least is χ² with one degree of freedom if the model is right. We divide the rise by
what robust errors add to the variance (Royall & Tsou 2003), so that the p-value of no effect, and
the limits at which the rise reaches t², also hold if it is not.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.dispersion import pearson_dispersion
from scvstats._families.linearised import Linearised
from scvstats._families.newton import LikelihoodFit
from scvstats._inference.effects import Effects
from scvstats._inference.sandwich import Base, Sandwich
from scvstats._inference.working_model import PRIOR_SD, corrected_fit
from scvstats._numerics.gram_schmidt import orthonormal, unit_vectors
from scvstats._sample.sample import Sample


@dataclass(frozen=True, eq=False)
class Profile:
    """The likelihood along one ``term`` of SD 1, given its ``controls``."""

    sample: Sample
    term: Floats
    controls: Floats

    @classmethod
    def of(cls, sample: Sample, term: Floats, variables: Floats) -> "Profile":
        """The controls become uncorrelated, so that the prior favours none of them."""
        if sample.intercept:
            variables = variables - variables.mean(axis=1, keepdims=True)
        return cls(sample, term, orthonormal(unit_vectors(variables)) * np.sqrt(len(term)))

    @property
    def estimate(self) -> float:
        """The term's slope."""
        fit, _ = self._whole
        return float(fit.slopes[-1, 0])

    @cached_property
    def drop(self) -> float:
        """The drop in the penalised deviance from adding the term."""
        return max(self._loss(0) - self._least, 0)

    @property
    def df(self) -> float:
        """Subjects make the variance ratio an estimate from so many values."""
        return self.sample.n_subjects - 1 if self.sample.subjects.repeat else np.inf

    @property
    def pvalue(self) -> float:
        """The p-value of no effect."""
        from scipy.special import stdtr

        return float(2 * stdtr(self.df, -np.sqrt(self.drop / self._variance_ratio)))

    def effect(self, spread: float) -> Effects:
        """The effect per unit of a variable with this SD.

        Its error reaches the nearer of the 95% limits, and its stretch goes on to the other.
        """
        from scipy.special import stdtrit

        t = float(stdtrit(self.df, 0.975))
        below, above = self._margin(-1, t), self._margin(1, t)
        values, errors = np.array([[self.estimate], [min(below, above) / t]]) / spread
        stretch = np.array([(above - below) / spread])
        return replace(Effects.symmetric(values, errors, self.df), stretch=stretch)

    def _margin(self, side: int, t: float) -> float:
        """How far to one side of the estimate the rise reaches t²."""
        from scipy.optimize import brentq

        def excess(step: float) -> float:
            rise = self._loss(self.estimate + side * step) - self._least
            return rise / self._variance_ratio - t**2

        reach = abs(self.estimate)
        while excess(reach) < 0:
            reach *= 2
        return float(brentq(excess, 0, reach, rtol=1e-4))

    @cached_property
    def _whole(self) -> tuple[LikelihoodFit, Linearised]:
        """The fit of the controls and, last, the term."""
        return corrected_fit(self.sample, np.vstack([self.controls, self.term]))

    @cached_property
    def _least(self) -> float:
        return self._loss(self.estimate)

    def _loss(self, slope: float) -> float:
        whole, _ = self._whole
        fixed = replace(self.sample, offset=self.sample.shift + slope * self.term)
        # Under separation all the coefficients grow together, so they start in proportion.
        start = whole.coefficients[:-1] * np.clip(slope / self.estimate, 0, 1)
        rest = fixed.fit(self.controls, PRIOR_SD, start if slope else None, tol=1e-6)
        return float(rest.deviance + (np.sum(rest.slopes**2) + slope**2) / PRIOR_SD**2)

    @cached_property
    def _variance_ratio(self) -> float:
        """The term's robust variance over the model's.

        Rows that are fitted perfectly leave no residuals to show overdispersion, or that a
        subject's rows are alike. The other rows show the first, and the controls' fit the second.
        """
        sample, subjects, (_, linear) = self.sample, self.sample.subjects, self._whole
        pearson = pearson_dispersion(np.sum(linear.resid**2), len(linear.resid))
        (without,) = sample.likelihood.at(sample.fit(self.controls, PRIOR_SD).eta).score
        effect = subjects.design_effect(*map(subjects.correlations, (self.term, without)))
        ratio = max(self._robust_ratio(), sample.family.overdispersion(pearson), float(effect))
        return float(np.clip(ratio, 1, len(self.term) ** 2))

    def _robust_ratio(self) -> float:
        """The sandwich's variance along what the controls leave of the term; the model's is 1."""
        sample, (fit, linear) = self.sample, self._whole
        constant = linear.constant[None][: int(sample.has_level)]
        q = np.linalg.qr(np.vstack([constant, linear.embed(fit.terms, sample.intercept)]).T).Q
        basis, sandwich = np.ascontiguousarray(q.T), Sandwich(linear, sample.subjects, linear.resid)
        resid, k = np.empty(len(self.term)), len(basis)
        sandwich.residuals(basis, k, Base(k, linear.resid, np.sum(basis**2, axis=0)), resid)
        (error,) = sandwich.slopes(basis[-1:], resid, k).effects.errors
        return float(error**2)
