"""In a wide table, a target's controls are those that go with it or with y.

This is double selection (Belloni, Chernozhukov & Hansen 2014). To the scan's terms we add the rest
of the target's cluster, the factors that all clusters share, and whichever neighbours still matter.
"""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._inference.factors import UnitModel
from scvstats._inference.targets import Findings, Targets, chunks
from scvstats._numerics.neighbours import nearest
from scvstats._numerics.parallel import Runner

_POOL = 50  # Neighbours of a target. One that is further off cannot confound it by much.
_FACTOR_MARGIN = 1.5  # Times the largest eigenvalue that independent clusters would show.


class Controls:
    """An orthonormal basis whose first ``n_base`` rows serve many targets in turn."""

    def __init__(self, targets: Targets, room: int) -> None:
        n = targets.atoms.shape[1]
        self.targets, self.basis = targets, np.empty((min(room, n) + 2, n))
        self.lengths = np.empty(max(room, 1) + len(targets.labels))
        self.base: tuple[int, ...] = (-1,)

    def rest_on(self, atoms: tuple[int, ...]) -> int:
        """Start from the intercept and these atoms, and return the rows in use."""
        if atoms != self.base:
            targets, self.base = self.targets, atoms
            self.n_base = self.add(self.add(0, targets.constant), targets.atoms[list(atoms)])
            base, response = self.basis[: self.n_base], targets.sandwich.response
            self.left = response - base @ response @ base
            self.leverages = np.einsum("ji,ji->i", base, base)
            self.unspanned = np.full(len(targets.atoms), -1.0)
        return self.n_base

    def add(self, k: int, vectors: Floats) -> int:
        """Extend the first k rows."""
        from scvstats._inference.kernels import extend

        return extend(self.basis, k, vectors, self.lengths)

    def finish(self, k: int, atom: int, dual: Floats, resid: Floats) -> int:
        """Write the dual and the residuals of an atom given k rows, and return the model's size."""
        size = self.add(k, self.targets.atoms[atom : atom + 1])
        np.multiply(
            self.basis[k],
            (size > k) and 1 / (self.lengths[0] * self.targets.lengths[atom]),
            out=dual,
        )
        self.residuals(size, resid)
        return size

    def with_unit(self, k: int, cluster: int) -> UnitModel:
        """Extend the first k rows by a unit's columns."""
        size = self.add(k, self.targets.atoms[self.targets.members[cluster]])
        resid = np.empty(self.basis.shape[1])
        self.residuals(size, resid)
        return UnitModel(self.targets, cluster, resid, size)

    def residuals(self, k: int, out: Floats) -> None:
        """Of the first k rows."""
        self.targets.sandwich.residuals(self.basis, self.n_base, k, self.left, self.leverages, out)


def marginal_pvalues(targets: Targets) -> Floats:
    """Of each column or unit that is not kept, given only those that are."""
    kept, n = targets.sample.kept, targets.atoms.shape[1]
    spans = [len(unit.span) for unit in targets.units.values()]
    controls = Controls(targets, len(kept) + max(spans, default=0) + 2)
    pvalues: list[Floats] = [np.empty(0)]
    k = controls.rest_on(tuple(kept))
    is_single = targets.usable & ~np.isin(targets.labels, list(targets.units))
    for part in chunks(np.setdiff1d(np.flatnonzero(is_single), kept), n):
        duals, resids = np.empty((2, len(part), n))
        sizes = [
            controls.finish(k, *each) for each in zip(part.tolist(), duals, resids, strict=True)
        ]
        pvalues.append(targets.sandwich.slopes(duals, resids, np.array(sizes)).pvalues)
    for cluster in targets.units:
        lower = controls.add(k, targets.atoms[targets.lower_terms(cluster)])
        model = controls.with_unit(lower, cluster)
        pvalues.append(np.array([model.pvalue(controls.basis[lower : model.k])]))
    return np.concatenate(pvalues)


class DoubleSelection:
    """``chosen`` are the atoms that are kept or in the scan.

    ``variance`` is that of a score, or 0 if it is unknown.
    """

    def __init__(self, targets: Targets, chosen: Ints, variance: float, runner: Runner) -> None:
        self.targets, self.chosen, p = targets, tuple(chosen.tolist()), len(targets.labels)
        n, self.runner = targets.n_effective, runner
        self.rule = float(n), 2 * np.log(max(p, 2)), float(variance), int(n / 4)
        self._find_factors()
        self._find_pools(runner)
        largest = max(map(len, [*targets.members, *(unit.span for unit in targets.units.values())]))
        self.controls = Controls(
            targets, len(chosen) + len(self.factors) + 2 * _POOL + 2 * largest + 4
        )

    def run(self) -> tuple[Findings, Floats]:
        """The findings, and the residuals of the chosen atoms."""
        targets, controls = self.targets, self.controls
        findings, n = Findings.blank(targets), targets.atoms.shape[1]
        sizes = np.array(list(map(len, targets.members)))
        is_unit = np.isin(np.arange(len(sizes)), list(targets.units)) & (sizes > 0)
        # Neighbours in this order share their base.
        columns = np.argsort(targets.labels, kind="stable")
        columns = columns[targets.usable[columns] & ~is_unit[targets.labels[columns]]]
        jobs = [(self._columns, part) for part in chunks(columns, n)]
        jobs += [
            (self._clusters, part) for part in chunks(np.flatnonzero(~is_unit & (sizes > 1)), 5 * n)
        ]
        jobs += [(self._units, part) for part in chunks(np.flatnonzero(is_unit), 5 * n)]
        # The jobs share one basis, and so take turns.
        replace(self.runner, n_jobs=1).share(lambda job: job[0](job[1], findings), jobs, "p-values")
        findings.finish(targets.sandwich)
        resid = np.empty(n)
        controls.residuals(controls.rest_on(self.chosen), resid)
        return findings, resid

    def variables_beside(self, atom: int, whole_cluster: bool) -> Floats:
        """The controls of an atom's own effect or of its cluster's test, as plain variables."""
        targets, cluster = self.targets, int(self.targets.owners[atom])
        if whole_cluster or atom >= len(targets.labels):
            k = self._cluster_controls(cluster)
        elif cluster in targets.units:
            fellows = np.setdiff1d(targets.members[cluster], atom)
            k = self.controls.add(self._cluster_controls(cluster), targets.atoms[fellows])
        else:
            k = self._column_controls(atom)
        return targets.sandwich.linear.variables(self.controls.basis[len(targets.constant) : k])

    def _find_factors(self) -> None:
        """Principal components of the clusters' own, as ``factors = loadings.T @ their atoms``."""
        targets, n = self.targets, self.targets.n_effective
        alone = [members[0] if len(members) == 1 else -1 for members in targets.members]
        self.scores = np.where(targets.components >= 0, targets.components, alone)
        present = np.flatnonzero(self.scores >= 0)
        scores = targets.atoms[self.scores[present]]
        is_wide = len(scores) > scores.shape[1]
        spreads, axes = np.linalg.eigh(scores.T @ scores if is_wide else scores @ scores.T)
        strong = np.flatnonzero(spreads > _FACTOR_MARGIN * (1 + np.sqrt(len(scores) / n)) ** 2)[
            ::-1
        ][: int(n / 10)]
        roots, self.loadings = np.sqrt(spreads[strong]), np.zeros((len(self.scores), len(strong)))
        self.loadings[present] = (
            scores @ axes[:, strong] / roots**2 if is_wide else axes[:, strong] / roots
        )
        self.factors = self.loadings[present].T @ scores

    def _find_pools(self, runner: Runner) -> None:
        """Each atom's nearest candidates. A factor stands as its levels, whatever codes them."""
        targets, (count, n) = self.targets, self.targets.atoms.shape
        is_candidate = np.append(targets.usable, np.ones(count - len(targets.labels), dtype=bool))
        for cluster, unit in targets.units.items():
            is_candidate[unit.columns if unit.is_factor else targets.levels(cluster)] = False
        coarse = np.zeros((count, n), dtype=np.float32)
        for part in chunks(np.flatnonzero(is_candidate), n):
            coarse[part] = self._beyond_factors(part)
        # Chance alone gives twice as many above this, and a floor spares the heaps most
        # of their work.
        floor = -NormalDist().inv_cdf(min(_POOL / count, 0.5)) / np.sqrt(n)
        self.pools = np.sort(
            nearest(coarse, min(_POOL, count), max(floor, 1e-7), runner)[0]
        ).astype(int)
        # A large cluster's nearest are all its own, and a product's cells are in no pool.
        large = [len(targets.members[cluster]) > _POOL / 2 for cluster in targets.shared]
        cells = targets.n_effects + np.flatnonzero(~is_candidate[targets.n_effects :])
        for atom in np.append(targets.components[targets.shared[large]], cells):
            strengths = np.abs(coarse @ self._beyond_factors(atom[None])[0].astype(np.float32))
            strengths[targets.owners == targets.owners[atom]] = 0
            closest = np.argsort(-strengths)[: self.pools.shape[1]]
            self.pools[atom] = np.where(strengths[closest] > 0, closest, -1)

    def _beyond_factors(self, atoms: Ints) -> Floats:
        """What the common factors leave of some atoms, as unit vectors."""
        vectors = self.targets.atoms[atoms]
        rest = vectors - vectors @ self.factors.T @ self.factors
        return np.asarray(rest / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-7))

    def _start(self, cluster: int, without: set[int]) -> int:
        """The scan's terms, and the common factors less this cluster's part in them."""
        controls, atom = self.controls, self.scores[cluster]
        k = controls.rest_on(
            self.chosen
            if without.isdisjoint(self.chosen)
            else tuple(j for j in self.chosen if j not in without)
        )
        if len(self.factors) == 0:
            return k
        return controls.add(
            k, self.factors - self.loadings[cluster][:, None] * self.targets.atoms[atom]
        )

    def _choose(self, k: int, atom: int, pool: Ints, atoms: Floats | None = None) -> int:
        from scvstats._inference.kernels import choose

        controls, own = self.controls, self.targets.atoms
        source, memory = (
            (own, controls.unspanned) if atoms is None else (atoms, np.full(len(atoms), -1.0))
        )
        return choose(
            controls.basis,
            controls.n_base,
            k,
            own[atom],
            controls.left,
            source,
            pool,
            memory,
            *self.rule,
        )

    def _column_controls(self, j: int) -> int:
        """Set up the controls of a column that is in no unit, and return their number."""
        targets, atoms, cluster = self.targets, self.targets.atoms, self.targets.labels[j]
        component, pool = int(targets.components[cluster]), self.pools[j]
        k = self._start(cluster, {j, component})
        if component >= 0:
            k = self.controls.add(k, (atoms[component] - targets.weights[j] * atoms[j])[None])
        return self._choose(k, j, pool[(pool >= 0) & (pool != component)])

    def _cluster_controls(self, cluster: int) -> int:
        """Set up the controls of a whole cluster, and return their number."""
        targets, controls, atoms = self.targets, self.controls, self.targets.atoms
        k = self._start(cluster, {j for j in self.chosen if targets.owners[j] == cluster})
        guides = targets.components[[cluster]]
        if cluster in targets.units:
            k = controls.add(k, atoms[targets.lower_terms(cluster)])
            guides = targets.levels(cluster)
            guides = guides if len(guides) else targets.members[cluster]
            # An order by name would make the controls depend on how the levels are spelt.
            guides = guides[np.argsort(-np.abs(atoms[guides] @ targets.sandwich.response))]
        for atom in guides[:_POOL].tolist():
            pool = self.pools[atom]
            k = self._choose(k, atom, pool[(pool >= 0) & (targets.owners[pool] != cluster)])
            k = min(k, controls.n_base + 2 * _POOL + len(self.factors))
        return k

    def _columns(self, part: Ints, findings: Findings) -> None:
        duals, resids = np.empty((2, len(part), self.targets.atoms.shape[1]))
        sizes = [
            self.controls.finish(self._column_controls(j), j, dual, resid)
            for j, dual, resid in zip(part.tolist(), duals, resids, strict=True)
        ]
        findings.record(part, self.targets.sandwich.slopes(duals, resids, np.array(sizes)))

    def _units(self, part: Ints, findings: Findings) -> None:
        """A unit's columns share its controls, so a contrast is the same in any coding."""
        targets, controls = self.targets, self.controls
        for cluster in part.tolist():
            members, k = targets.members[cluster], self._cluster_controls(cluster)
            model = controls.with_unit(k, cluster)
            basis = controls.basis[k : model.k]
            findings.joint_pvalues[cluster] = model.pvalue(basis)
            coordinates = basis @ targets.atoms[members].T
            inverse = np.linalg.pinv(coordinates)
            is_estimable = np.einsum("jb,bj->j", inverse, coordinates) > 1 - 1e-6
            duals = inverse @ basis * (is_estimable / targets.lengths[members])[:, None]
            findings.record(members, model.slopes(duals))

    def _clusters(self, part: Ints, findings: Findings) -> None:
        targets, controls, atoms = self.targets, self.controls, self.targets.atoms
        duals, resids = np.empty((2, 2, len(part), atoms.shape[1]))
        sizes = np.empty((2, len(part)), dtype=int)
        for row, cluster in enumerate(part.tolist()):
            members, component = targets.members[cluster], int(targets.components[cluster])
            k = self._cluster_controls(cluster)
            if len(members) <= atoms.shape[1] / 5:
                size, resid = controls.add(k, atoms[members]), np.empty(atoms.shape[1])
                controls.residuals(size, resid)
                findings.test_jointly(
                    targets.sandwich, cluster, controls.basis[k:size].copy(), resid, size
                )
            sizes[0, row] = controls.finish(k, component, duals[0, row], resids[0, row])
            # For its interval, the component stands beside what it leaves of each member.
            shares = (
                targets.covariances[members] * targets.lengths[component] / targets.lengths[members]
            )
            rests = atoms[members] - shares[:, None] * atoms[component]
            k = controls.add(k, rests[[j in self.chosen for j in members.tolist()]])
            k = self._choose(k, component, np.arange(len(members)), rests)
            sizes[1, row] = controls.finish(k, component, duals[1, row], resids[1, row])
        findings.component_pvalues[part] = targets.sandwich.slopes(
            duals[0], resids[0], sizes[0]
        ).pvalues
        findings.record(
            targets.components[part], targets.sandwich.slopes(duals[1], resids[1], sizes[1])
        )
