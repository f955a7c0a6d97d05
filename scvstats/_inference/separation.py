"""Tests and intervals for a term that separates the outcomes, where Wald's have no power.

Under separation the likelihood keeps rising with the effect, and the standard error grows faster
than the estimate (the Hauck-Donner effect). The likelihood ratio does not suffer from that, so it
stands in, with the limits of the profile likelihood. A weak prior keeps the far limit finite.

It stands in for two kinds of term only. One separates by itself, as a group without any event
does. The other all but decides the outcome: leaving it out more than doubles the deviance. The
ratio has the controls of Wald's test, and is divided by what robust errors add to the variance.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._inference.anchor import PRIOR_SD, Anchor, anchor
from scvstats._inference.sandwich import Sandwich
from scvstats._inference.targets import Findings, Targets, chunks
from scvstats._numerics.gram_schmidt import orthonormal
from scvstats._numerics.tolerances import TINY
from scvstats._sample.sample import Sample

# A profile takes tens of fits, so only the strongest terms get one: as many as this much work, in
# rows times terms squared, allows within these limits. The others keep Wald's cautious test.
_WORK, _FEWEST, _MOST = 1e9, 2, 20


@dataclass(frozen=True, eq=False)
class Profile:
    """The likelihood along one ``term`` of SD 1, with the ``controls`` refitted at each slope."""

    sample: Sample
    term: Floats
    controls: Floats

    @classmethod
    def of(cls, sample: Sample, term: Floats, variables: Floats) -> "Profile":
        """The controls become uncorrelated, so that the prior favours none of them."""
        variables = variables - variables.mean(axis=1, keepdims=True) * sample.intercept
        variables /= np.maximum(np.linalg.norm(variables, axis=1, keepdims=True), TINY)
        return cls(sample, term, orthonormal(variables) * np.sqrt(len(term)))

    @cached_property
    def whole(self) -> Anchor:
        """The fit of the controls and, last, the term."""
        return anchor(self.sample, np.vstack([self.controls, self.term]))

    @property
    def estimate(self) -> float:
        """The term's slope."""
        return float(self.whole.fit.slopes[-1, 0])

    @cached_property
    def drop(self) -> float:
        """In the penalised deviance, from adding the term."""
        return max(self._loss(0) - self._least, 0)

    @property
    def df(self) -> float:
        """Subjects make the variance ratio an estimate from so many values."""
        return self.sample.n_subjects - 1 if self.sample.subjects.repeat else np.inf

    @property
    def pvalue(self) -> float:
        """Of no effect."""
        from scipy.special import stdtr

        return float(2 * stdtr(self.df, -np.sqrt(self.drop / self._variance_ratio)))

    def margins(self) -> tuple[float, float, float]:
        """How far the 95% limits lie below and above the estimate, and their t quantile."""
        from scipy.optimize import brentq
        from scipy.special import stdtrit

        t = float(stdtrit(self.df, 0.975))

        def margin(side: int) -> float:
            def excess(step: float) -> float:
                rise = self._loss(self.estimate + side * step) - self._least
                return rise / self._variance_ratio - t**2

            reach = abs(self.estimate)
            while excess(reach) < 0:
                reach *= 2
            return float(brentq(excess, 0, reach, rtol=1e-4))

        return margin(-1), margin(1), t

    @cached_property
    def _least(self) -> float:
        return self._loss(self.estimate)

    def _loss(self, slope: float) -> float:
        fixed = replace(self.sample, offset=self.sample.shift + slope * self.term)
        start = self.whole.fit.coefficients[:-1] * np.clip(slope / self.estimate, 0, 1)
        rest = fixed.fit(self.controls, PRIOR_SD, start if slope else None, 1e-6)
        return float(rest.deviance + (np.sum(rest.slopes**2) + slope**2) / PRIOR_SD**2)

    @cached_property
    def _variance_ratio(self) -> float:
        """The term's robust variance over the model's.

        Rows that are fitted perfectly leave no residuals to show overdispersion, or that a
        subject's rows are alike. The other rows show the first, and the controls' fit the second.
        """
        sample, linear, subjects = self.sample, self.whole.linear, self.sample.subjects
        z = linear.embed(self.whole.fit.terms, sample.intercept)
        q = np.linalg.qr(np.vstack([linear.constant[None][: int(sample.has_level)], z]).T)[0]
        basis, sandwich = np.ascontiguousarray(q.T), Sandwich(linear, subjects, linear.resid)
        resid, k = np.empty(len(self.term)), len(basis)
        sandwich.residuals(basis, k, k, linear.resid, np.sum(basis**2, axis=0), resid)
        robust = float(sandwich.slopes(basis[-1:], resid, k).errors[0] ** 2)
        dispersion = np.mean(linear.resid**2) if sample.family.has_dispersion else 1
        without = sample.likelihood.at(sample.fit(self.controls, PRIOR_SD).eta)[1][0]
        alike = subjects.design_effect(
            subjects.correlations(self.term), subjects.correlations(without)
        )
        return float(np.clip(max(robust, dispersion, float(alike)), 1, len(self.term) ** 2))


def mend_separation(
    targets: Targets,
    findings: Findings,
    base: Anchor,
    fitted: Ints,
    values_of: Callable[[Ints], Floats],
    variables_beside: Callable[[int, bool], Floats],
) -> None:
    """Put the likelihood ratio in place of Wald's test where it has to stand in.

    ``fitted`` are the atoms of the ``base``. ``values_of`` gives atoms as variables in their own
    units, and ``variables_beside`` the controls of an atom's effect or of its whole cluster.
    """
    sample = targets.sample

    def profile(atom: int, whole_cluster: bool) -> tuple[Profile, float]:
        values = values_of(np.array([atom]))[0]
        spread = float(np.sqrt(np.average(values**2, weights=sample.row_weights)))
        return Profile.of(sample, values / spread, variables_beside(atom, whole_cluster)), spread

    most = int(np.clip(_WORK / (len(sample.y) * len(fitted) ** 2 + 1), _FEWEST, _MOST))
    done: set[int] = set()
    for atom, needed in _suspects(targets, base, fitted, values_of)[: 2 * most]:
        cluster = int(targets.owners[atom])
        # A factor is tried by its levels, since its columns depend on its coding.
        rivals = targets.levels(cluster)
        rivals = rivals if len(rivals) else np.flatnonzero(targets.owners == cluster)
        if len(rivals) > 1 and atom in rivals and (ratio := profile(atom, True)[0]).drop > needed:
            least = np.fmin(findings.separation_pvalues[cluster], ratio.pvalue * len(rivals))
            findings.separation_pvalues[cluster] = least
        for effect in _effects_through(targets, atom):
            if effect not in done and len(done) < most:
                done.add(effect)
                ratio, spread = profile(effect, False)
                if ratio.drop > needed:
                    _record(findings, effect, ratio, spread)


def _suspects(
    targets: Targets, base: Anchor, fitted: Ints, values_of: Callable[[Ints], Floats]
) -> list[tuple[int, float]]:
    """Atoms that may separate, the strongest first, each with the drop in deviance it needs."""
    from scipy.special import chdtri

    sample, fit, owners = targets.sample, base.fit, targets.owners[fitted]
    eta, deviance = fit.eta[0], sample.likelihood.at(fit.eta)[0]

    def drop_without(terms: Mask) -> float:
        """Taking terms out of the fit without a refit overstates their drop, and costs little."""
        return sample.likelihood.at(fit.eta - fit.slopes[terms].T @ fit.terms[terms])[0] - deviance

    of_cluster = cache(lambda cluster: drop_without(owners == cluster))

    levels = targets.n_effects + np.flatnonzero(
        np.isin(targets.owners[targets.n_effects :], owners)
    )
    atoms = np.union1d(fitted, levels)
    separates, strengths = np.zeros(len(atoms), dtype=bool), np.zeros(len(atoms))
    for part in chunks(np.arange(len(atoms)), len(eta)):
        values = values_of(atoms[part])
        separates[part] = sample.family.separated_by(sample.y, values)
        strengths[part] = np.abs(values @ eta) / (np.linalg.norm(values, axis=1) + TINY)
    # A drop that the best of them would reach by chance confirms nothing, so Wald's test may stay.
    chance = float(chdtri(1, 0.05 / max(separates.sum(), 1)))
    bars = np.where(separates, chance, max(sample.family.deciding_drop(deviance), chance))
    suspects = []
    for k in np.argsort(-strengths):
        atom, bar = int(atoms[k]), float(bars[k])
        if bar == np.inf or strengths[k] == 0:
            continue
        if of_cluster(targets.owners[atom]) > bar or drop_without(fitted == atom) > bar:
            suspects.append((atom, bar))
    return suspects


def _effects_through(targets: Targets, atom: int) -> list[int]:
    """The atom itself or, for a level, the columns that compare it with another."""
    if atom < targets.n_effects:
        return [atom]
    cluster = int(targets.owners[atom])
    unit, level = targets.units[cluster], targets.levels(cluster).searchsorted(atom)
    return list(
        map(int, np.intersect1d(unit.span[unit.levels[:, level] != 0], targets.members[cluster]))
    )


def _record(findings: Findings, atom: int, profile: Profile, spread: float) -> None:
    """The error reaches the nearer limit, and the stretch goes on to the other."""
    below, above, t = profile.margins()
    error = min(below, above) / t / spread
    findings.values[atom], findings.errors[atom] = profile.estimate / spread, error
    findings.df[atom], findings.stretch[atom] = profile.df, (above - below) / spread
    findings.pvalues[atom] = profile.pvalue
    if atom + 1 < len(findings.root):
        findings.root[atom + 1] *= error / (np.linalg.norm(findings.root[atom + 1]) + TINY)
