"""Each column by itself, given only the kept terms: Rao's score test, with a robust variance.

Near-copies hide each other's effects, so none may show one given the rest although they clearly
bear on the response. These tests see that, and so join in the p-value of the model as a whole.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._inference.controls import Controls
from scvstats._inference.targets import Targets


def marginal_pvalues(targets: Targets) -> Floats:
    """The p-value of each column, and then of each unit, that is not kept."""
    table, kept = targets.table, targets.sample.kept
    widest = max((len(unit.span) for unit in table.units.values()), default=0)
    controls = Controls(targets, len(kept) + widest + 2)
    k = controls.start_from(tuple(kept))

    pvalues: list[Floats] = [np.empty(0)]
    for columns in targets.in_blocks(table.free[targets.usable[table.free]]):
        pvalues.append(controls.slopes(columns, lambda _: k).effects.wald_pvalues())
    for cluster in table.units:
        lower = controls.add(k, targets.vectors[targets.lower_terms(cluster)])
        model = controls.add_unit(lower, cluster)
        pvalues.append(np.array([model.pvalue(controls.basis[lower : model.k])]))
    return np.concatenate(pvalues)
