"""The controls' basis spans its terms, however it was reached."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import orth

from scvstats._inference import kernels
from scvstats._inference.components import Components
from scvstats._inference.controls import Controls
from scvstats._inference.targets import Targets
from scvstats._inference.working_model import WorkingModel
from scvstats._sample.sample import Sample
from scvstats._selection.problem import SelectionProblem

MANY = tuple(range(10, 130))


@pytest.fixture
def controls():
    rng, p = np.random.default_rng(0), 130
    x = rng.normal(size=(p, 200))
    x[2] = x[0] + x[1]
    sample = Sample(x.T, rng.normal(size=200))
    components = Components.of(SelectionProblem.of(sample), np.arange(p), None)
    model = WorkingModel.of(sample, components, sample.kept)
    return Controls(Targets.at(sample, model, components, np.ones(p, bool), 200), p)


def test_each_base_spans_its_terms_whatever_came_before(controls):
    bases = [(0, 1, 3), (0, 1, 4), (0, 1, 2, 3), (0, 1, 2, 4), (0, 2), (), (*MANY, 0), (*MANY, 1)]
    for terms in [*bases, (0, 1, 2, *MANY), (0, 1, 2, 3)]:
        basis, targets = controls.basis[: controls.start_from(terms)], controls.targets
        expected = orth(np.vstack([targets.constant, targets.vectors[list(terms)]]).T)
        assert_allclose(basis.T @ basis, expected @ expected.T, atol=1e-12)


def test_many_terms_are_added_at_once_and_then_kept(controls, monkeypatch):
    counts, extend = [], kernels.extend

    def counted(basis, k, vectors, lengths):
        counts.append(len(vectors))
        return extend(basis, k, vectors, lengths)

    monkeypatch.setattr(kernels, "extend", counted)
    controls.start_from((*MANY, 0, 1))
    controls.start_from((*MANY, 3, 4))
    assert counts == [1, 1, 2]  # The intercept each time, and then only the two new terms.
