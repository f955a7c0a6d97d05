"""Options that name terms or columns of the formula."""

import re
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Ints
from scvstats._formula.design import Design
from scvstats._formula.tokens import label_of
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError


def columns_named(argument: str, name: Any, design: Design) -> Ints:
    """The columns of a term, or one column. Quoting and spacing need not match its label.

    There are none for a term of the formula that was left out because it does not vary.
    """
    written, fitted = design.written, design.blueprint
    known = [
        *written.terms,
        *written.names,
        *(label_of(each.source) for each in written.variables if len(each.levels or ()) == 1),
    ]
    for spell in (str, lambda text: re.sub(r"[\s`]", "", text).replace("[T.", "[")):
        if (wanted := spell(str(name))) in map(spell, known):
            pairs = zip(map(spell, fitted.terms), map(spell, fitted.names), strict=True)
            return np.flatnonzero([wanted in pair for pair in pairs])
    raise ScvstatsError(
        f"{argument} names {name!r}, which is not a term of the model. Add it to the formula, "
        f"whose terms are {listing(list(dict.fromkeys(fitted.terms)))}."
    )


def read_keep(keep: Any, design: Design) -> Ints:
    """The columns that are forced into every model."""
    names = () if keep is None else keep if pd.api.types.is_list_like(keep) else [keep]
    kept = np.unique([j for name in names for j in columns_named("keep", name, design)]).astype(int)
    if len(kept) > len(design.x) - 2:
        raise ScvstatsError(
            f"keep forces {len(kept)} columns into a model of {len(design.x)} rows. Keep fewer."
        )
    return kept
