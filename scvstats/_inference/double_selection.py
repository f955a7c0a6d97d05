"""In a wide table, a target's controls are those that go with it or with y.

Leaving out a column biases a target's effect by the product of two slopes: the column's on y, and
the target's on the column. Selecting by y alone misses columns whose first slope is modest and
whose second is large. Double selection (Belloni, Chernozhukov & Hansen 2014) takes a column if
either is clear, so that what it misses is a product of two small things, and the usual interval
holds.

To the scan's terms we add the factors that all clusters share, the rest of the target's cluster,
and then whichever of its neighbours lowers either deviance by more than 2 ln p.
"""

from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.dispersion import pearson_dispersion
from scvstats._inference.confounders import POOL, CommonFactors, find_pools
from scvstats._inference.controls import Controls, Stack
from scvstats._inference.raw_tests import RawTests
from scvstats._inference.sandwich import ROWS_PER_TESTED
from scvstats._inference.targets import Targets
from scvstats._inference.working_model import WorkingModel
from scvstats._numerics.parallel import Runner
from scvstats._numerics.tolerances import FULL_LEVERAGE

_ROWS_PER_CONTROL = 4  # One search adds no more, or the tests would have few degrees of freedom.


class DoubleSelection:
    """The tests of a wide table, given the working ``model`` of the kept and scanned terms."""

    def __init__(self, targets: Targets, model: WorkingModel, runner: Runner) -> None:
        from scvstats._inference.kernels import Rule

        self.targets, self.table, self.runner = targets, targets.table, runner
        # A base is built again from the first term that it lacks, so the large units go first.
        counts = np.bincount(targets.clusters[model.terms])[targets.clusters[model.terms]]
        self.chosen = tuple(model.terms[np.argsort(-counts, kind="stable")].tolist())
        self.factors = CommonFactors.of(targets)
        self.pools = find_pools(targets, self.factors, runner)
        self.rule = Rule(
            n=float(targets.n_effective),
            price=2 * np.log(max(len(self.table.columns), 2)),
            variance=_score_variance(targets, len(self.chosen)),
            most=int(targets.n_effective / _ROWS_PER_CONTROL),
        )
        spans = [unit.span for unit in self.table.units.values()]
        widest = max(map(len, [*targets.members, *spans]))
        room = len(self.chosen) + len(self.factors.vectors) + 2 * POOL + 2 * widest + 4
        self.controls = Controls(targets, room)

    def run(self) -> RawTests:
        """Test every column and cluster."""
        targets, table, raw = self.targets, self.table, RawTests(self.targets)
        sizes = np.array(list(map(len, targets.members)))
        is_unit = np.isin(np.arange(table.n_clusters), list(table.units)) & (sizes > 0)
        columns = np.argsort(table.labels, kind="stable")  # Neighbours here share their base.
        columns = columns[targets.usable[columns] & ~is_unit[table.labels[columns]]]
        jobs = [
            partial(test, part, raw)
            for test, items, vectors_each in (
                (self._test_columns, columns, 1),
                (self._test_clusters, np.flatnonzero(~is_unit & (sizes > 1)), 5),
                (self._test_units, np.flatnonzero(is_unit), 5),
            )
            for part in targets.in_blocks(items, vectors_each)
        ]
        # The jobs share one basis, and so take turns.
        self.runner.in_turn(lambda job: job(), jobs, "p-values")
        raw.finish()
        raw.resid = self.controls.residuals(self.controls.start_from(self.chosen))
        return raw

    def controls_of(self, term: int, whole_cluster: bool) -> Floats:
        """The controls of a term's own effect, or of its cluster's test, as plain variables."""
        targets, cluster = self.targets, int(self.targets.clusters[term])
        if whole_cluster or term >= len(self.table.columns):
            k = self._cluster_controls(cluster)
        elif cluster in self.table.units:
            fellows = np.setdiff1d(targets.members[cluster], term)
            k = self.controls.add(self._cluster_controls(cluster), targets.vectors[fellows])
        else:
            k = self._column_controls(term)
        return targets.sandwich.linear.variables(self.controls.basis[len(targets.constant) : k])

    def _shared_controls(self, cluster: int, without: set[int]) -> int:
        """Set up the chosen terms but for some, and the common factors less this cluster."""
        terms = self.chosen
        if not without.isdisjoint(terms):
            terms = tuple(term for term in terms if term not in without)
        k = self.controls.start_from(terms)
        if len(self.factors.vectors) == 0:
            return k
        return self.controls.add(k, self.factors.without(cluster, self.targets.vectors))

    def _column_controls(self, column: int) -> int:
        """Set up the controls of a column that is in no unit, and return their number."""
        vectors, cluster = self.targets.vectors, self.table.labels[column]
        component, pool = int(self.table.component_of[cluster]), self.pools[column]
        k = self._shared_controls(cluster, without={column, component})
        if component >= 0:
            rest_of_cluster = vectors[component] - self.targets.weights[column] * vectors[column]
            k = self.controls.add(k, rest_of_cluster[None])
        pool = pool[(pool >= 0) & (pool != component)]
        return self.controls.add_confounders(k, column, pool, self.rule)

    def _cluster_controls(self, cluster: int) -> int:
        """Set up the controls of a whole cluster, and return their number."""
        targets, controls, clusters = self.targets, self.controls, self.targets.clusters
        own = {term for term in self.chosen if clusters[term] == cluster}
        k = self._shared_controls(cluster, without=own)
        if cluster in self.table.units:
            k = controls.add(k, targets.vectors[targets.lower_terms(cluster)])
        most = controls.base.size + len(self.factors.vectors) + 2 * POOL
        for term in self._standing_for(cluster)[:POOL].tolist():
            pool = self.pools[term]
            pool = pool[(pool >= 0) & (clusters[pool] != cluster)]
            k = min(controls.add_confounders(k, term, pool, self.rule), most)
        return k

    def _standing_for(self, cluster: int) -> Ints:
        """The terms whose confounders are a cluster's: its component, levels or columns."""
        if cluster not in self.table.units:
            return self.table.component_of[[cluster]]
        targets, terms = self.targets, self.table.levels_of(cluster)
        terms = terms if len(terms) else targets.members[cluster]
        # An order by name would make the controls depend on how the levels are spelt.
        return terms[np.argsort(-np.abs(targets.vectors[terms] @ targets.sandwich.response))]

    def _test_columns(self, columns: Ints, raw: RawTests) -> None:
        raw.record(columns, self.controls.slopes(columns, self._column_controls))

    def _test_units(self, clusters: Ints, raw: RawTests) -> None:
        """A unit's columns share its controls, so a contrast is the same in any coding."""
        targets, controls = self.targets, self.controls
        for cluster in clusters.tolist():
            members, k = targets.members[cluster], self._cluster_controls(cluster)
            model = controls.add_unit(k, cluster)
            own = controls.basis[k : model.k]
            raw.joint_pvalues[cluster] = model.pvalue(own)
            duals = _duals(own, targets.vectors[members]) / targets.lengths[members, None]
            raw.record(members, model.slopes(duals))

    def _test_clusters(self, clusters: Ints, raw: RawTests) -> None:
        """A component is fitted twice: alone for its test, and beside its members for its size."""
        targets, controls = self.targets, self.controls
        alone, beside = (Stack(len(clusters), targets.n_rows) for _ in range(2))
        for cluster in clusters.tolist():
            members, component = targets.members[cluster], int(self.table.component_of[cluster])
            k = self._cluster_controls(cluster)
            if len(members) <= targets.n_rows / ROWS_PER_TESTED:
                size = controls.add(k, targets.vectors[members])
                own = controls.basis[k:size].copy()
                raw.test_jointly(cluster, own, controls.residuals(size), size)
            controls.add_target(k, component, alone)
            controls.add_target(self._add_members(k, members, component), component, beside)
        raw.component_pvalues[clusters] = alone.slopes(targets.sandwich).effects.wald_pvalues()
        raw.record(self.table.component_of[clusters], beside.slopes(targets.sandwich))

    def _add_members(self, k: int, members: Ints, component: int) -> int:
        """Add what a component leaves of those members that were chosen or that confound it."""
        vectors, lengths = self.targets.vectors, self.targets.lengths
        shares = (
            self.targets.components.covariances[members] * lengths[component] / lengths[members]
        )
        rests = vectors[members] - shares[:, None] * vectors[component]
        k = self.controls.add(k, rests[[column in self.chosen for column in members.tolist()]])
        every = np.arange(len(members), dtype=self.pools.dtype)
        return self.controls.add_confounders(k, component, every, self.rule, rests)


def _duals(own: Floats, vectors: Floats) -> Floats:
    """The duals of some vectors, which added the rows ``own`` to a basis; 0 if one has none."""
    from scipy.linalg import solve_triangular

    coordinates = own @ vectors.T
    if len(own) == len(vectors):  # Each added its row in turn.
        return np.asarray(solve_triangular(coordinates, own, check_finite=False))
    inverse = np.linalg.pinv(coordinates)
    is_estimable = np.einsum("jb,bj->j", inverse, coordinates) > 1 - FULL_LEVERAGE
    return np.asarray(inverse @ own * is_estimable[:, None])


def _score_variance(targets: Targets, n_terms: int) -> float:
    """What the family says of a score's variance, with subjects; 0 where it says nothing."""
    resid, n = targets.sandwich.linear.resid, targets.sample.row_weights.sum()
    pearson = pearson_dispersion(resid @ resid, n, (n_terms + 1) / n, least_spare=1 / n)
    return float((targets.sample.family.known_variance(pearson) or 0) * n / targets.n_effective)
