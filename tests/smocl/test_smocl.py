import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score

import scvstats
from scvstats import ScvstatsError, mocl, smocl
from scvstats.datasets import make_smocl_simulation


@pytest.fixture(scope="module")
def simulation():
    return make_smocl_simulation()


@pytest.fixture(scope="module")
def fit(simulation):
    return smocl("~ .", simulation[0], n_clusters=4, increasing="ord1")


def test_both_rules_on_the_reference_input(reference):
    data, formula = pd.read_csv(reference / "smocl/sim_input.csv"), "~ . - ordinal - nominal"
    paper, ours = (smocl(formula, data, n_clusters=4, rule=rule) for rule in ("paper", "adaptive"))
    assert paper.selected == ours.selected == ["ord1", "ord2", "ord3"]
    assert paper.path["criterion"].idxmin() == 4
    assert paper.scores.groupby(paper.labels).transform("mean").var() == pytest.approx(
        1 - 0.01631, abs=1e-5
    )
    assert adjusted_rand_score(data.ordinal, ours.labels) == 1


@pytest.mark.filterwarnings("ignore::scvstats.ConvergenceWarning")
@settings(max_examples=40)
@given(st.integers(0, 999), st.sampled_from([smocl, mocl]), st.integers(2, 5), st.integers(1, 6))
def test_curves_are_monotone_and_labels_rise_with_the_score(seed, method, k, p):
    rng = np.random.default_rng(seed)
    x = rng.standard_t(2, (60, p)) + np.sin(3 * rng.normal(size=(60, 1))) * rng.normal(0, 3, p)
    x[:, 1::2] = x[:, 1::2].round()
    data = pd.DataFrame(x * 10.0 ** rng.integers(-6, 6, p))
    best = method("~ .", data, n_clusters=k)
    for fit in (best, *best.alternatives):
        for name, curve in fit.curves().groupby("variable"):
            assert (fit.directions[name] * np.diff(curve["contribution"]) > -1e-9).all()
        assert fit.labels[fit.scores.sort_values().index].is_monotonic_increasing
        assert set(fit.labels) == set(range(1, k + 1))
        assert_allclose(
            [fit.scores.mean(), fit.scores.var(), fit.shares.sum()], [0, 1, 1], atol=1e-9
        )
        assert_array_equal(fit.predict(data), fit.labels)


@pytest.mark.parametrize(
    ("case", "least"),
    [
        ({}, 0.97),
        ({"nominal_copies": 3}, 0.95),
        ({"nominal_copies": 6}, 0.95),
        ({"n_correlated": 6}, 0.95),
        ({"n_correlated": 12}, 0.95),
        ({"outliers": 0.01}, 0.9),
    ],
    ids=str,
)
def test_the_order_is_found_among_rivals(case, least):
    draws = (make_smocl_simulation(**case, rng=seed) for seed in range(100, 108))
    scores = [
        adjusted_rand_score(t.ordinal, smocl("~ .", d, n_clusters=4).labels) for d, t in draws
    ]
    assert np.mean(scores) >= least


def test_diamonds():
    data = scvstats.datasets.load_diamonds()
    fit = smocl("~ . - price", data, n_clusters=4)
    profile = fit.profile(data.price)
    assert fit.directions.to_dict() == {"carat": 1}
    assert profile.spearman == pytest.approx(stats.spearmanr(data.price, fit.labels).statistic)
    assert profile.spearman >= 0.93
    assert_allclose(profile.table["mean"], data.price.groupby(fit.labels).mean())
    assert "price by cluster" in repr(profile)
    assert "Ideal" in str(smocl("~ cut + table", data[:500], n_clusters=3).summary())


def test_the_summary(fit, simulation):
    header, clusters, _, ranges = fit.summary().tables
    assert fit.calinski_harabasz == pytest.approx(
        calinski_harabasz_score(fit.scores.to_frame(), fit.labels)
    )
    assert header.data[3][3] == f"{fit.calinski_harabasz:.6g}"
    assert clusters.data[2][1::2] == [str((fit.labels == 2).sum()), f"{fit.cuts[2]:.3f}"]
    values = simulation[0].ord3[fit.labels == 1]
    assert ["ord3", f"{values.min():.4g} to {values.max():.4g}"] in [row[:2] for row in ranges.data]


def test_noise_gets_a_notice_first(fit, simulation):
    noise = smocl("~ .", simulation[0].filter(like="noise"), n_clusters=3)
    assert "No evidence of an order" in noise.summary().as_text().splitlines()[1]
    assert "No evidence" not in fit.summary().as_text()


@pytest.mark.parametrize("k", [3, 5])
def test_stability_finds_the_number_of_clusters(k):
    data = make_smocl_simulation(n_clusters=k, n_noise=3)[0]
    fit = smocl("~ .", data)
    assert fit.n_clusters == fit.stability["chosen"].idxmax() == k
    assert_frame_equal(smocl("~ .", data, n_jobs=2).stability, fit.stability)


def test_which_end_is_high(fit, simulation):
    data, truth = simulation
    assert_array_equal(smocl("~ .", data, n_clusters=4, increasing="ord2").labels, 5 - fit.labels)
    held_out = smocl(
        "~ . - rank", data.assign(rank=-truth.ordinal), n_clusters=4, increasing="rank"
    )
    assert_array_equal(held_out.labels, 5 - fit.labels)


def test_a_users_start_is_followed(simulation):
    data, truth = simulation
    fit = smocl("~ .", data, n_clusters=2, start=truth.nominal == 2)
    assert fit.shares.idxmax() == "nom2"
    assert_array_equal(fit.labels == 2, truth.nominal == 2)


def test_mocl_needs_no_selection(simulation):
    fit = mocl("~ ord1 + ord2 + ord3", simulation[0], n_clusters=4)
    assert adjusted_rand_score(simulation[1].ordinal, fit.labels) > 0.95


def test_new_rows(fit, simulation):
    new = simulation[0].head(3).assign(ord1=[1e9, -1e9, None], noise1=None)
    assert fit.predict(new).isna().tolist() == [False, False, True]
    assert fit.transform(new).abs().max() < 3


def test_categoricals(simulation):
    data = simulation[0][["ord1", "ord3"]]
    grade = pd.qcut(simulation[0].ord2, 5, labels=[*"EDCBA"])
    fit = mocl("~ .", data.assign(grade=grade), n_clusters=4)
    in_same_order = "~ " + " + ".join(fit.model.exog_names)
    assert_allclose(
        fit.scores, mocl(in_same_order, data.assign(grade=grade.cat.codes), n_clusters=4).scores
    )
    assert_array_equal(fit.predict(data.assign(grade=grade.astype(str))), fit.labels)
    with pytest.raises(ScvstatsError, match=r"'grade'.*ordered=True.*'- grade'"):
        smocl("~ .", data.assign(grade=grade.astype(str)))


def test_a_profile_follows_the_rows_used(simulation):
    data, truth = simulation
    with pytest.warns(scvstats.MissingDataWarning):
        fit = smocl("~ .", data.mask((data.index < 5)[:, None] & (data > -9)), n_clusters=4)
    expected = truth.ordinal.groupby(fit.labels).mean()
    for values in (truth.ordinal, truth.ordinal[::-1], truth.ordinal.to_numpy()):
        assert_allclose(fit.profile(values).table["mean"], expected)
    assert fit.profile(truth.nominal).pvalue > 0.01
    for values, message in [
        (data.ord1, "circular"),
        ([1, 2], "do not match"),
        ([f"id{k}" for k in range(200)], "too many"),
    ]:
        with pytest.raises(ScvstatsError, match=message):
            fit.profile(values)


@pytest.mark.parametrize(
    "options",
    [
        *({"n_clusters": 1}, {"n_clusters": 200}, {"n_clusters": "best"}, {"n_basis": 1}),
        *({"increasing": "nothing"}, {"start": np.ones(200)}, {"lambdas": 1}, {"max_variables": 5}),
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_bad_argument_is_named(simulation, options):
    with pytest.raises(ScvstatsError, match=next(iter(options))):
        smocl("~ .", simulation[0], **options)


def test_unusable_problems(simulation):
    with pytest.raises(ScvstatsError, match="takes no response"):
        smocl("ord1 ~ .", simulation[0])
    with pytest.raises(ScvstatsError, match="3 distinct levels"):
        smocl("~ I(ord1 > 0)", simulation[0], n_clusters=3)


def test_the_summary_says_when_clusters_are_trivial_or_arbitrary(table, fit):
    coded = smocl("~ flag", table.assign(flag=table.g == "u"), n_clusters=2)
    assert "only restate the values of flag" in coded.summary().extra_txt
    gradient = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 300)
    assert "one gradient" in smocl("~ .", pd.DataFrame(gradient)).summary().extra_txt
    assert "restate" not in fit.summary().extra_txt


def test_a_nominal_profile_has_counts_and_pearsons_test():
    data = scvstats.datasets.make_smocl_simulation()[0]
    fit, colour = (
        smocl("~ .", data, n_clusters=4),
        pd.Series(np.resize([*"rgb"], 200), name="colour"),
    )
    profile = fit.profile(colour)
    assert profile.table.equals(pd.crosstab(fit.labels, colour))
    statistic = stats.chi2_contingency(profile.table).statistic * 199 / 200
    assert profile.pvalue == pytest.approx(stats.chi2.sf(statistic, 6))
    assert "any association" in str(profile)


@pytest.mark.parametrize("seed", range(3))
def test_a_skewed_gradient_has_no_gap_though_its_curve_bends(seed):
    rng = np.random.default_rng(seed)
    trait = 0.9 * rng.normal(size=(600, 1)) + 0.45 * rng.normal(size=(600, 4))
    amounts = pd.DataFrame(np.c_[np.exp(0.6 * trait[:, 0]), rng.normal(size=(600, 3))])
    assert "one gradient" in smocl("~ .", amounts).summary().extra_txt
    tiers = amounts.assign(tier=amounts[0] * 30 ** (trait[:, 1] > 0) + 20 * (trait[:, 1] > 0))
    assert "one gradient" not in smocl("~ tier", tiers).summary().extra_txt
