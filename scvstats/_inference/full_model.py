"""In a tall table each column's controls are all the others: least squares with HC2 errors."""

import numpy as np

from scvstats._arrays import Floats
from scvstats._inference.factors import UnitModel
from scvstats._inference.targets import Findings, Targets, chunks


def by_full_model(targets: Targets) -> tuple[Findings, Floats]:
    """The findings, and the residuals. The atoms are overwritten."""
    from scipy.linalg import qr, solve_triangular

    sandwich, findings, p = targets.sandwich, Findings.blank(targets), len(targets.labels)
    usable, n = np.flatnonzero(targets.usable), targets.atoms.shape[1]
    columns = targets.atoms[:p] if len(usable) == p else targets.atoms[usable]
    q, r = qr(columns.T, overwrite_a=True, mode="economic", check_finite=False)
    basis, k = q.T, len(usable) + len(targets.constant)
    resid = np.empty(n)
    left = sandwich.response - basis @ sandwich.response @ basis
    left -= targets.constant @ left @ targets.constant
    if sandwich.subjects.repeat:
        sandwich.residuals(np.vstack([basis, targets.constant]), k, k, left, left, resid)
    else:
        leverages = np.einsum("ji,ji->i", basis, basis) + np.sum(targets.constant**2, axis=0)
        sandwich.residuals(basis, k, k, left, leverages, resid)

    duals = np.zeros((targets.n_effects, len(usable)))  # In the coordinates of the basis.
    duals[usable] = solve_triangular(r, np.eye(len(r))) / targets.lengths[usable, None]
    projections = np.zeros((len(targets.shared), len(usable)))
    for cluster, members in enumerate(targets.members):
        if len(members) < 2:
            continue
        own = np.linalg.qr(duals[members].T)[0].T
        if cluster in targets.units:
            model = UnitModel(targets, cluster, resid, k)
            findings.joint_pvalues[cluster] = model.pvalue(own @ basis)
            findings.record(members, model.slopes(duals[members] @ basis))
            continue
        findings.test_jointly(sandwich, cluster, own @ basis, resid, k)
        if (atom := targets.components[cluster]) >= 0:
            duals[atom] = targets.covariances[members] @ duals[members]
            projections[atom - p] = (
                own @ (r[:, usable.searchsorted(members)] @ targets.weights[members]) @ own
            )
    findings.finish(sandwich)
    unrecorded = usable[np.isnan(findings.values[usable])]
    for atoms in chunks(np.append(unrecorded, np.arange(p, len(duals))), n // 3):
        findings.record(atoms, sandwich.slopes(duals[atoms] @ basis, resid, k))
    for part in chunks(np.arange(len(projections)), n // 3):
        findings.component_pvalues[targets.shared[part]] = sandwich.slopes(
            projections[part] @ basis, resid, k
        ).pvalues
    return findings, resid
