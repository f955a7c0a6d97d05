"""In a wide table, a target's controls are those that go with it or with y.

This is double selection (Belloni, Chernozhukov & Hansen 2014). To the scan's terms we add the rest
of the target's cluster, the factors that all clusters share, and whichever neighbours still matter.
"""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from scvstats._arrays import Floats, Ints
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

    def residuals(self, k: int, out: Floats) -> None:
        """Of the first k rows."""
        self.targets.sandwich.residuals(self.basis, self.n_base, k, self.left, self.leverages, out)


def marginal_pvalues(targets: Targets) -> Floats:
    """Of each column that is not kept, given only those that are."""
    kept, n = targets.sample.kept, targets.atoms.shape[1]
    controls = Controls(targets, len(kept) + 2)
    pvalues: list[Floats] = [np.empty(0)]
    k = controls.rest_on(tuple(kept))
    for part in chunks(np.setdiff1d(np.flatnonzero(targets.usable), kept), n):
        duals, resids = np.empty((2, len(part), n))
        sizes = [
            controls.finish(k, *each) for each in zip(part.tolist(), duals, resids, strict=True)
        ]
        pvalues.append(targets.sandwich.slopes(duals, resids, np.array(sizes)).pvalues)
    return np.concatenate(pvalues)


def by_double_selection(
    targets: Targets, chosen: Ints, variance: float, runner: Runner
) -> tuple[Findings, Floats]:
    """The findings, and the residuals of the ``chosen`` atoms: those kept or in the scan.

    ``variance`` is that of a score, or 0 if it is unknown.
    """
    selection = _Selection(targets, chosen, variance, runner)
    findings, n = Findings.blank(targets), targets.atoms.shape[1]
    # Neighbours in this order share their base.
    columns = np.argsort(targets.labels, kind="stable")
    jobs = [(selection.columns, part) for part in chunks(columns[targets.usable[columns]], n)]
    several = np.flatnonzero([len(members) > 1 for members in targets.members])
    jobs += [(selection.clusters, part) for part in chunks(several, 5 * n)]
    # The jobs share one basis, and so take turns.
    replace(runner, n_jobs=1).share(lambda job: job[0](job[1], findings), jobs, "p-values")
    findings.finish(targets.sandwich)
    resid = np.empty(n)
    selection.controls.residuals(selection.controls.rest_on(selection.chosen), resid)
    return findings, resid


class _Selection:
    def __init__(self, targets: Targets, chosen: Ints, variance: float, runner: Runner) -> None:
        self.targets, self.chosen, p = targets, tuple(chosen.tolist()), len(targets.labels)
        self.owners = np.append(targets.labels, targets.shared)
        n = targets.n_effective
        self.rule = float(n), 2 * np.log(max(p, 2)), float(variance), int(n / 4)
        self._find_factors()
        self._find_pools(runner)
        self.spans = {targets.labels[unit.columns[0]]: unit.span for unit in targets.sample.units}
        largest = max(map(len, [*targets.members, *self.spans.values()]))
        self.controls = Controls(
            targets, len(chosen) + len(self.factors) + 2 * _POOL + 2 * largest + 4
        )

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
        targets, (count, n) = self.targets, self.targets.atoms.shape
        coarse = np.zeros((count, n), dtype=np.float32)
        for part in chunks(
            np.append(np.flatnonzero(targets.usable), np.arange(len(targets.labels), count)), n
        ):
            rest = targets.atoms[part] - targets.atoms[part] @ self.factors.T @ self.factors
            coarse[part] = rest / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-7)
        # Chance alone gives twice as many above this, and a floor spares the heaps most
        # of their work.
        floor = -NormalDist().inv_cdf(min(_POOL / count, 0.5)) / np.sqrt(n)
        self.pools = np.sort(
            nearest(coarse, min(_POOL, count), max(floor, 1e-7), runner)[0]
        ).astype(int)
        for cluster in targets.shared:  # A large cluster's nearest are all its own.
            if len(targets.members[cluster]) > _POOL / 2:
                strengths = np.abs(coarse @ coarse[targets.components[cluster]]) * (
                    self.owners != cluster
                )
                closest = np.argsort(-strengths)[: self.pools.shape[1]]
                self.pools[targets.components[cluster]] = np.where(
                    strengths[closest] > 0, closest, -1
                )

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

    def columns(self, part: Ints, findings: Findings) -> None:
        targets, controls, atoms = self.targets, self.controls, self.targets.atoms
        duals, resids = np.empty((2, len(part), atoms.shape[1]))
        sizes = np.empty(len(part), dtype=int)
        for row, j in enumerate(part.tolist()):
            cluster = targets.labels[j]
            component, pool = int(targets.components[cluster]), self.pools[j]
            k = self._start(cluster, {j, component})
            if component >= 0:
                k = controls.add(k, (atoms[component] - targets.weights[j] * atoms[j])[None])
            elif (
                cluster in self.spans
            ):  # A level is compared with the reference, not with the rest.
                span = self.spans[cluster]
                k = controls.add(k, atoms[span[targets.usable[span] & (span != j)]])
            k = self._choose(k, j, pool[(pool >= 0) & (pool != component)])
            sizes[row] = controls.finish(k, j, duals[row], resids[row])
        findings.record(part, targets.sandwich.slopes(duals, resids, sizes))

    def clusters(self, part: Ints, findings: Findings) -> None:
        targets, controls, atoms = self.targets, self.controls, self.targets.atoms
        shared = part[targets.components[part] >= 0]
        duals, resids = np.empty((2, 2, len(shared), atoms.shape[1]))
        sizes, row = np.empty((2, len(shared)), dtype=int), 0
        for cluster in part.tolist():
            members, component = targets.members[cluster], int(targets.components[cluster])
            k = self._start(cluster, {*members.tolist(), component})
            if component < 0:
                span = self.spans[cluster]
                k = controls.add(
                    k, atoms[span[targets.usable[span] & (targets.labels[span] != cluster)]]
                )
            for atom in [component] if component >= 0 else members[:_POOL].tolist():
                pool = self.pools[atom]
                k = min(
                    self._choose(k, atom, pool[(pool >= 0) & (self.owners[pool] != cluster)]),
                    controls.n_base + 2 * _POOL + len(self.factors),
                )
            if len(members) <= atoms.shape[1] / 5:
                size, resid = controls.add(k, atoms[members]), np.empty(atoms.shape[1])
                controls.residuals(size, resid)
                findings.test_jointly(
                    targets.sandwich, cluster, controls.basis[k:size].copy(), resid, size
                )
            if component < 0:
                continue
            sizes[0, row] = controls.finish(k, component, duals[0, row], resids[0, row])
            # For its interval, the component stands beside what it leaves of each member.
            shares = (
                targets.covariances[members] * targets.lengths[component] / targets.lengths[members]
            )
            rests = atoms[members] - shares[:, None] * atoms[component]
            k = controls.add(k, rests[[j in self.chosen for j in members.tolist()]])
            k = self._choose(k, component, np.arange(len(members)), rests)
            sizes[1, row] = controls.finish(k, component, duals[1, row], resids[1, row])
            row += 1
        findings.component_pvalues[shared] = targets.sandwich.slopes(
            duals[0], resids[0], sizes[0]
        ).pvalues
        findings.record(
            targets.components[shared], targets.sandwich.slopes(duals[1], resids[1], sizes[1])
        )
