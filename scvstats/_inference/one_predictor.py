"""Effects and unadjusted p-values for a model with one linear predictor.

The steps are to fit a working model, make the likelihood linear there, test every target by the
full model or by double selection, and mend the tests that separation has spoilt.

A cluster can matter in three ways, and has a test for each: of its component, of its best member
with Bonferroni's correction, and of all its members jointly. They share the level by weights a,
and so the cluster's p-value is the least p / a.
"""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.dispersion import pearson_dispersion
from scvstats._inference.adjustment import least_by
from scvstats._inference.components import Components
from scvstats._inference.dilution import dilution
from scvstats._inference.double_selection import DoubleSelection
from scvstats._inference.effects import LARGEST_DF, Effects
from scvstats._inference.full_model import FullModel
from scvstats._inference.marginal import marginal_pvalues
from scvstats._inference.raw_tests import RawTests
from scvstats._inference.separation import mend_separation
from scvstats._inference.targets import Targets
from scvstats._inference.working_model import (
    WorkingModel,
    least_eigenvalue,
    usable_columns,
    working_model,
)
from scvstats._numerics.parallel import Runner
from scvstats._sample.sample import Sample
from scvstats._selection.problem import SelectionProblem

_COMPONENT, _MEMBERS, _JOINT = 0.4, 0.4, 0.2  # How a cluster's three tests share its level.


@dataclass(frozen=True, eq=False)
class Analysis:
    """``coefficients``, ``pvalues`` and ``root`` go by coefficient, the intercept's being first.

    ``root`` has a column for each subject. ``signs`` are those of each column in its cluster's
    component. ``model_pvalues`` are all those that bear on the model as a whole. ``noise`` is the
    residual variance of the full least-squares model, and 0 for any other.
    """

    coefficients: Effects
    pvalues: Floats
    root: Floats
    clusters: Effects
    cluster_pvalues: Floats
    signs: Floats
    model_pvalues: Floats
    is_full: bool
    noise: float


def analyse(sample: Sample, labels: Ints, guide: Floats | None, runner: Runner) -> Analysis:
    """Test every column, and every cluster of ``labels``. ``guide`` is as in ``Components.of``."""
    components, usable, n, eigenvalue = _describe(sample, labels, guide)
    model = working_model(sample, components, usable, eigenvalue)

    # By itself, a column is judged where the model has only the kept terms.
    kept_only = WorkingModel.of(sample, components, sample.kept)
    targets = Targets.at(sample, kept_only, components, usable, n)
    marginal = marginal_pvalues(targets)
    if model.fit is not None:  # Least squares has the same targets at every fit.
        del targets
        targets = Targets.at(sample, model, components, usable, n)

    procedure = FullModel(targets) if model.is_full else DoubleSelection(targets, model, runner)
    raw = procedure.run()
    if model.fit is not None:
        mend_separation(targets, raw, model.terms, model.fit, procedure.controls_of)
    is_diluted = not (model.is_full or sample.family.is_collapsible)
    diluted = dilution(targets, model.terms) if is_diluted else 1.0

    columns, intercept = components.table.columns, _intercept(targets, raw)
    coefficients = Effects.joined(np.concatenate, [intercept, raw.effects[columns]])
    cluster_pvalues = _cluster_pvalues(targets, raw)
    return Analysis(
        coefficients=coefficients.diluted_by(diluted),
        pvalues=np.append(np.nan, raw.pvalues[columns]),
        root=raw.root,
        clusters=_cluster_effects(components, raw.effects).diluted_by(diluted),
        cluster_pvalues=cluster_pvalues,
        signs=np.sign(components.loadings),
        model_pvalues=np.append(_open_pvalues(targets, raw, cluster_pvalues), marginal),
        is_full=model.is_full,
        noise=_noise(sample, model, coefficients.values),
    )


def _describe(
    sample: Sample, labels: Ints, guide: Floats | None
) -> tuple[Components, Mask, float, float]:
    """The components, the usable columns, the rows' worth, and the ``least_eigenvalue``.

    These are all that is needed of the standardised copy of the table, which is then freed.
    """
    problem = SelectionProblem.of(sample)
    components, usable = Components.of(problem, labels, guide), usable_columns(problem)
    n = sample.subjects.effective_rows(problem.data.columns, problem.data.n)
    # Blocks of time change the errors alone, so they must not change the model.
    eigenvalue = least_eigenvalue(problem, usable, problem.data.n if sample.is_series else n)
    return components, usable, n, eigenvalue


def _intercept(targets: Targets, raw: RawTests) -> Effects:
    """The level less the columns' effects at their means. Its row of the root is filled in."""
    sample, linear = targets.sample, targets.sandwich.linear
    slopes = raw.effects[targets.table.columns]
    means = linear.means(sample.x.T) if sample.has_level else targets.components.means
    root = -means @ raw.column_root
    if sample.has_level:
        dual = linear.constant / np.linalg.norm(linear.roots)
        root += targets.sandwich.slopes(dual[None], raw.resid, 1).root.squeeze(axis=0)
    raw.root[0] = root
    value = targets.level - means @ np.nan_to_num(slopes.values)
    error = np.inf if np.isinf(slopes.errors).any() else np.sqrt(root @ root)
    df = np.median(np.nan_to_num(slopes.df, nan=1, posinf=LARGEST_DF))
    return Effects.symmetric(np.array([value]), np.array([error]), float(df))


def _noise(sample: Sample, model: WorkingModel, coefficients: Floats) -> float:
    if not model.is_full or model.fit is not None:
        return 0.0
    intercept, slopes = coefficients[0], np.nan_to_num(coefficients[1:])
    resid = sample.y - sample.shift - intercept - sample.x @ slopes
    weights, spent = sample.row_weights, (len(model.terms) + sample.intercept) / len(resid)
    return pearson_dispersion(np.sum(resid**2 * weights), weights.sum(), spent)


def _cluster_effects(components: Components, effects: Effects) -> Effects:
    """Each cluster's effect per SD: that of its component, or of its one column."""
    table = components.table
    clusters = Effects.absent(table.n_clusters)
    clusters[table.shared] = effects[table.components]
    lone = np.flatnonzero(np.bincount(table.labels)[table.labels] == 1)
    clusters[table.labels[lone]] = effects[lone].times(components.covariances[lone])
    return clusters


def _cluster_pvalues(targets: Targets, raw: RawTests) -> Floats:
    """Each cluster's p-value. One without a component has only its joint test, if it has that."""
    table = targets.table
    counts = np.bincount(table.labels, targets.usable)
    best_member = least_by(table.labels, raw.pvalues[table.columns]) * counts
    pvalues = np.where(np.isnan(raw.joint_pvalues), best_member, raw.joint_pvalues)
    pvalues = np.fmin(pvalues, raw.separation_pvalues)
    three_ways = (
        raw.component_pvalues / _COMPONENT,
        np.fmin(best_member, raw.separation_pvalues) / _MEMBERS,
        raw.joint_pvalues / _JOINT,
    )
    pvalues[table.shared] = np.fmin.reduce(three_ways)[table.shared]
    return np.asarray(np.nan_to_num(pvalues, nan=1).clip(max=1))


def _open_pvalues(targets: Targets, raw: RawTests, cluster_pvalues: Floats) -> Floats:
    """The p-values of what is not kept. A unit counts once, as its columns depend on its coding."""
    table = targets.table
    open_clusters = np.unique(np.delete(table.labels, targets.sample.kept))
    return np.concatenate(
        [
            raw.pvalues[table.free],
            raw.component_pvalues,
            raw.separation_pvalues[table.shared],
            cluster_pvalues[open_clusters[np.isin(open_clusters, list(table.units))]],
        ]
    )
