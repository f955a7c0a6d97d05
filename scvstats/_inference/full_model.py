"""In a tall table each column's controls are all the others, so selection plays no part.

With Z = QR, the dual of column j is row j of R⁻¹Q'. One factorisation so gives every effect, and we
keep the duals in the coordinates of Q until each is needed.
"""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats
from scvstats._inference.rare_levels import UnitModel
from scvstats._inference.raw_tests import RawTests
from scvstats._inference.sandwich import Base, Slopes
from scvstats._inference.targets import Targets
from scvstats._numerics.gram_schmidt import beyond


@dataclass(frozen=True, eq=False)
class FullModel:
    """The tests of the model of every usable column."""

    targets: Targets

    def run(self) -> RawTests:
        """Test every column and cluster. This overwrites the targets' vectors, to save a copy."""
        from scipy.linalg import qr, solve_triangular

        targets, table, raw = self.targets, self.targets.table, RawTests(self.targets)
        usable, p = np.flatnonzero(targets.usable), len(table.columns)
        columns = targets.vectors[:p] if len(usable) == p else targets.vectors[usable]
        q, r = qr(columns.T, overwrite_a=True, mode="economic", check_finite=False)
        basis, k = q.T, len(usable) + len(targets.constant)
        self._write_residuals(basis, raw.resid)

        duals = np.zeros((targets.n_effects, len(usable)))
        duals[usable] = solve_triangular(r, np.eye(len(r))) / targets.lengths[usable, None]
        # A component is tested by what the other clusters leave of it.
        rests = np.zeros((len(table.shared), len(usable)))
        for cluster, members in enumerate(targets.members):
            if len(members) < 2:
                continue
            own = np.linalg.qr(duals[members].T).Q.T  # What the other clusters leave of this one.
            if cluster in table.units:
                model = UnitModel(targets, table.units[cluster], raw.resid, k)
                raw.joint_pvalues[cluster] = model.pvalue(own @ basis)
                raw.record(members, model.slopes(duals[members] @ basis))
                continue
            raw.test_jointly(cluster, own @ basis, raw.resid, k)
            if (term := table.component_of[cluster]) >= 0:
                duals[term] = targets.components.covariances[members] @ duals[members]
                component = r[:, usable.searchsorted(members)] @ targets.weights[members]
                rests[term - p] = own @ component @ own
        raw.finish()

        def slopes(coordinates: Floats) -> Slopes:
            return targets.sandwich.slopes(coordinates @ basis, raw.resid, k)

        unrecorded = np.append(usable[np.isnan(raw.effects.values[usable])], table.components)
        for terms in targets.in_blocks(unrecorded, 1 / 3):
            raw.record(terms, slopes(duals[terms]))
        for part in targets.in_blocks(np.arange(len(rests)), 1 / 3):
            raw.component_pvalues[table.shared[part]] = slopes(rests[part]).effects.wald_pvalues()
        return raw

    def controls_of(self, term: int, whole_cluster: bool) -> Floats:
        """The controls of a term's own effect, or of its cluster's test, as plain variables."""
        targets = self.targets
        own = targets.members[targets.clusters[term]] if whole_cluster else [term]
        others = np.setdiff1d(np.flatnonzero(targets.usable), own)
        return targets.components.values(targets.sample.x, others)

    def _write_residuals(self, basis: Floats, out: Floats) -> None:
        sandwich, constant = self.targets.sandwich, self.targets.constant
        resid, k = beyond(constant, beyond(basis, sandwich.response)), len(basis) + len(constant)
        leverages = np.einsum("ji,ji->i", basis, basis) + np.sum(constant**2, axis=0)
        # Single rows need only their leverages, which spares a tall table another copy.
        whole = np.vstack([basis, constant]) if sandwich.subjects.repeat else basis
        sandwich.residuals(whole, k, Base(k, resid, leverages), out)
