"""Tests and intervals for a term that separates the outcomes, where Wald's have no power.

Under separation the likelihood keeps rising with the effect, and the standard error grows faster
than the estimate (the Hauck-Donner effect). The likelihood ratio does not suffer from that, so it
stands in, with the limits of the profile likelihood. A weak prior keeps the far limit finite.

It stands in for two kinds of term only. One separates by itself, as a group without any event
does. The other all but decides the outcome: leaving it out more than doubles the deviance. The
ratio has the controls of Wald's test, and is divided by what robust errors add to the variance.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.newton import LikelihoodFit
from scvstats._inference.profile import Profile
from scvstats._inference.raw_tests import RawTests
from scvstats._inference.targets import Targets
from scvstats._numerics.tolerances import TINY

# A profile takes tens of fits, so only the strongest terms get one: as many as this much work, in
# rows times terms squared, allows within these limits. The others keep Wald's cautious test.
_WORK, _FEWEST, _MOST = 1e9, 2, 20

ControlsOf = Callable[[int, bool], Floats]
"""The controls of a term's own effect or, given True, of its whole cluster, as plain variables."""


class _Suspect(NamedTuple):
    """A term that may separate, and the drop in deviance that would show it to."""

    term: int
    needed: float


def mend_separation(
    targets: Targets, raw: RawTests, terms: Ints, fit: LikelihoodFit, controls_of: ControlsOf
) -> None:
    """Put the likelihood ratio in place of Wald's test where it has to stand in.

    ``fit`` is that of the working model's ``terms``.
    """
    sample = targets.sample

    def profile(term: int, whole_cluster: bool) -> tuple[Profile, float]:
        """A term's profile per SD, and that SD."""
        (values,) = targets.components.values(sample.x, np.array([term]))
        spread = float(np.sqrt(np.average(values**2, weights=sample.row_weights)))
        return Profile.of(sample, values / spread, controls_of(term, whole_cluster)), spread

    most = int(np.clip(_WORK / (len(sample.y) * len(terms) ** 2 + 1), _FEWEST, _MOST))
    done: set[int] = set()
    for term, needed in _suspects(targets, terms, fit)[: 2 * most]:
        cluster = int(targets.clusters[term])
        rivals = _rivals(targets, cluster)
        if len(rivals) > 1 and term in rivals:
            found, _ = profile(term, whole_cluster=True)
            if found.drop > needed:
                bonferroni = found.pvalue * len(rivals)
                raw.separation_pvalues[cluster] = np.fmin(
                    raw.separation_pvalues[cluster], bonferroni
                )
        for effect in _effects_through(targets, term):
            if effect not in done and len(done) < most:
                done.add(effect)
                found, spread = profile(effect, whole_cluster=False)
                if found.drop > needed:
                    raw.replace(effect, found.effect(spread), found.pvalue)


def _suspects(targets: Targets, fitted: Ints, fit: LikelihoodFit) -> list[_Suspect]:
    """The ``fitted`` terms, and the levels of their factors, that may separate; strongest first."""
    from scipy.special import chdtri

    sample, clusters, levels = targets.sample, targets.clusters, targets.table.levels
    deviance = sample.likelihood.at(fit.eta).deviance

    def drop_without(which: Mask) -> float:
        """Taking terms out of the fit without a refit overstates their drop, and costs little."""
        eta = fit.eta - fit.slopes[which].T @ fit.terms[which]
        return sample.likelihood.at(eta).deviance - deviance

    drop_of_cluster = cache(lambda cluster: drop_without(clusters[fitted] == cluster))
    terms = np.union1d(fitted, levels[np.isin(clusters[levels], clusters[fitted])])
    separates, strengths = _screen(targets, terms, fit.eta[0])
    # A drop that the best of them would reach by chance confirms nothing, so Wald's test may stay.
    chance = float(chdtri(1, 0.05 / max(separates.sum(), 1)))
    bars = np.where(separates, chance, max(sample.family.deciding_drop(deviance), chance))
    suspects = []
    for k in np.argsort(-strengths):
        term, bar = int(terms[k]), float(bars[k])
        if bar == np.inf or strengths[k] == 0:
            continue
        if drop_of_cluster(clusters[term]) > bar or drop_without(fitted == term) > bar:
            suspects.append(_Suspect(term, bar))
    return suspects


def _screen(targets: Targets, terms: Ints, eta: Floats) -> tuple[Mask, Floats]:
    """Whether each term separates the outcomes by itself, and how closely it follows the fit."""
    sample = targets.sample
    separates, strengths = np.zeros(len(terms), dtype=bool), np.zeros(len(terms))
    for part in targets.in_blocks(np.arange(len(terms))):
        values = targets.components.values(sample.x, terms[part])
        separates[part] = sample.family.separated_by(sample.y, values)
        strengths[part] = np.abs(values @ eta) / (np.linalg.norm(values, axis=1) + TINY)
    return separates, strengths


def _rivals(targets: Targets, cluster: int) -> Ints:
    """The terms by which a cluster is tried. A factor's columns depend on its coding."""
    levels = targets.table.levels_of(cluster)
    return levels if len(levels) else np.flatnonzero(targets.clusters == cluster)


def _effects_through(targets: Targets, term: int) -> list[int]:
    """The term itself or, for a level, the columns that compare it with another."""
    if term < targets.n_effects:
        return [term]
    cluster = int(targets.clusters[term])
    unit, level = targets.table.units[cluster], targets.table.levels_of(cluster).searchsorted(term)
    columns = unit.span[unit.levels[:, level] != 0]
    return list(map(int, np.intersect1d(columns, targets.members[cluster])))
