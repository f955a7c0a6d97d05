"""The fit at which a likelihood is made linear."""

from dataclasses import dataclass

from scvstats._arrays import Floats
from scvstats._families.linearised import Linearised
from scvstats._families.newton import LikelihoodFit
from scvstats._sample.sample import Sample

PRIOR_SD = 10.0  # Per SD. It keeps any fit finite, and one linear step then undoes its pull.


@dataclass(frozen=True, eq=False)
class Anchor:
    """``fit`` is to the data with Firth's correction, where the family has one."""

    fit: LikelihoodFit
    linear: Linearised


def anchor(sample: Sample, terms: Floats) -> Anchor:
    """Fit terms of SD 1."""
    family, weights = sample.family, sample.likelihood_weights
    fit, y = family.correct_bias(sample.y, weights, sample.fit(terms, PRIOR_SD))
    return Anchor(fit, family.linearised(y, weights, fit.eta))
