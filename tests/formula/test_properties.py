import pickle

import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from scvstats import ScvstatsError
from scvstats._formula.replay import replay
from tests.helpers import design

rng = np.random.default_rng(0)
DATA = pd.DataFrame(rng.uniform(1, 4, (300, 4)), columns=[*"yabc"]).assign(
    g=rng.choice([*"uvw"], 300),
    h=pd.Categorical(rng.choice(["lo", "hi"], 300), ["lo", "hi"]),
    k=rng.integers(3, size=300),
    flag=rng.random(300) < 0.5,
)
FACTORS = [
    *("a", "b", "c", "g", "h", "k", "flag", "np.log(a)", "I(b**2)", "I(c>2)", "center(a)"),
    *("standardize(b,ddof=1)", "C(k)", "C(k, Poly)", "C(g, Sum)", "C(g, Treatment('v'))"),
    *("C(g, Helmert, levels=['w','u','v'])", "C(h, Diff)", "C(k, [[1, 0], [2, 1], [0, 5]])"),
    *("bs(a, df=5)", "bs(center(b), df=3, degree=1, include_intercept=True)", "cr(c, df=4)"),
    *("cr(a, df=3, constraints='center')", "cc(b, df=4)", "cr(b, knots=[2, 3])"),
    "te(cr(a, df=3), cr(c, df=3), constraints='center')",
]
PIECES = st.recursive(
    st.sampled_from(FACTORS),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*:/+"), inner),
        st.builds("({}) {} ({})".format, inner, st.sampled_from("+-*:/"), inner),
        st.builds("({})**{}".format, inner, st.integers(1, 3)),
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(st.sampled_from(["", "0 + ", "1 + "]), PIECES, st.sampled_from(["", " - 1", " + 1"]))
def test_random_formulas_give_patsys_matrices(start, piece, end):
    formula = f"y ~ {start}{piece}{end}"
    expected = patsy.dmatrices(formula, DATA, return_type="dataframe")[1]
    intercept = "Intercept" in expected
    # Unlike patsy, we leave out constant columns such as C(k)[T.1]:C(k)[T.2].
    spread = expected.max() - expected.min() if intercept else expected.abs().max()
    expected = expected.loc[:, spread > 0]
    assume(not expected.empty)

    built = design(formula, DATA)
    assert built.blueprint.intercept == intercept
    assert built.blueprint.names == list(expected)
    assert_allclose(built.x, expected, atol=1e-10)
    replayed = replay(pickle.loads(pickle.dumps(built.blueprint)), DATA.iloc[5:8])[0]
    assert_allclose(replayed, expected.iloc[5:8], atol=1e-10)


SCRAPS = [
    *"yabg~.+-*/:^()[],`'\"\\012 =\n{}#;²é",
    *("**", "C(", "I(", "Q(", "log(", "bs(", "center(", "np.", "df=", "levels=", "lambda", "None"),
    *("C(g,", "I(a", "a.", "Treatment", "1e999", "%in%", "flag", "te(", "\x00"),
]
TEXT = st.text(max_size=30) | st.lists(st.sampled_from(SCRAPS), max_size=9).map("".join)


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
@settings(max_examples=3000)
@given(st.sampled_from(["{}", "y ~ {}", "y ~ a + {})", "y ~ C(g, {})", "{} ~ a"]), TEXT)
def test_any_text_gives_a_design_or_our_error(frame, text):
    try:
        built = design(frame.format(text), DATA.head(30))
    except ScvstatsError:
        return
    assert np.isfinite(built.x).all()
    assert built.x.shape == (len(built.index), len(built.blueprint.names))


@pytest.mark.parametrize("formula", ["y ~ " + "(" * 2000 + "a", "y ~ I(" + "-" * 9000 + "a)", None])
def test_absurd_formulas(formula):
    with pytest.raises(ScvstatsError):
        design(formula, DATA)
