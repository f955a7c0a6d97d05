"""Cells as they come: rounded, totalled, padded, or of no use to the method."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import scvstats
from scvstats import ScvstatsError
from scvstats.datasets import make_smocl_simulation
from tests.helpers import matrix, noise


@pytest.mark.filterwarnings("ignore:Left out because they do not vary")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "term", ["total", "log(total)", "I(total - 1)", "scale(total)", "I(p + q + r)"]
)
def test_rounding_error_does_not_vary(table, dtype, term):
    p, q, r = np.random.default_rng(0).dirichlet([1, 1, 1], 60).T.astype(dtype)
    data = table.assign(p=p, q=q, r=r, total=p + q + r)
    assert data.total.nunique() > 1
    assert list(matrix(f"y ~ a + {term}", data)) == ["a"]


@pytest.mark.parametrize("place", [0, 30, 60])
@pytest.mark.parametrize("flaw", ["blank", "mean", "none"])
def test_a_row_of_totals_is_refused_wherever_it_stands(place, flaw):
    data = noise(60, 5).abs().rename(columns={"x0": "y"})
    data.loc[5, "x1"] = np.nan if flaw == "blank" else 1
    totals = (
        data.sum().to_frame("last").T.assign(**{"x2": data.x2.mean()} if flaw == "mean" else {})
    )
    with pytest.raises(ScvstatsError, match=r"Row last.*totals"):
        scvstats.scv_gs("y ~ .", pd.concat([data[:place], totals, data[place:]]))


def test_levels_are_the_same_in_every_dtype(table):
    padded = table.g.where(table.index % 7 > 0, table.g + " ")
    for dtype in ("category", "string", pd.ArrowDtype(pa.string())):
        assert matrix("y ~ g", table.assign(g=padded.astype(dtype))).equals(matrix("y ~ g", table))
    ordered = table.assign(g=pd.Categorical(table.g, [*"wuv"], ordered=True))
    arrow = pd.read_parquet(io.BytesIO(ordered.to_parquet()), dtype_backend="pyarrow")
    assert matrix("y ~ g", arrow).equals(matrix("y ~ g", ordered))


def test_one_error_names_every_unusable_column_and_its_formula_works():
    data = make_smocl_simulation()[0].assign(**{"full name": [f"n{k}" for k in range(200)]})
    data = data.assign(colour=np.resize([*"rgb"], 200), day=pd.date_range("2020", periods=200))
    with pytest.raises(ScvstatsError, match=r"(?s)'full name'.*'colour'.*'day'") as caught:
        scvstats.smocl("~ .", data)
    formula = str(caught.value)[str(caught.value).rindex("~") :].strip("\"'.")
    assert scvstats.smocl(formula, data, n_clusters=4).nobs == 200
