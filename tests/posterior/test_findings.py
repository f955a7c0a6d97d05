"""Findings against planted truths. Their rates on real columns are in the benchmarks."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit
from sklearn.datasets import load_diabetes

import scvstats
from scvstats._numerics.sparse_rows import SparseRows
from scvstats._posterior.findings.candidates import Candidates
from scvstats.datasets import load_breast_cancer, load_tecator, make_scv_simulation
from tests.helpers import noise, repeated, trial


def sets(fit):
    return {frozenset(names) for names in fit.findings.variables}


def only(*groups):
    return {frozenset(group.split()) for group in groups}


def with_twins(n=300, seed=0):
    """x1 is nearly x0. Column y is noise, for the caller to add effects to."""
    data = noise(n, 21, seed).rename(columns={"x20": "y"})
    return data.assign(x1=data.x0 + 0.05 * data.x1)


METHODS = [
    scvstats.scv_gs,
    scvstats.scv_lv,
    scvstats.penalized,
    partial(scvstats.csuv, n_resamples=5),
]


@pytest.mark.parametrize("method", METHODS)
def test_near_copies_are_one_finding_and_a_lone_column_another(method):
    data = with_twins()
    fit = method("y ~ .", data.assign(y=data.y + data.x0 - 0.5 * data.x5, x5=100 * data.x5))
    assert sets(fit) == only("x0 x1", "x5")
    twins, lone = fit.findings.itertuples()
    assert list(fit.findings) == ["variables", "kind", "probability", "effect", "lower", "upper"]
    assert (twins.kind, lone.kind) == ("one of", "single")
    assert twins.lower < 1 < twins.upper < twins.lower + 0.3
    assert lone.lower < -0.5 < lone.upper < lone.lower + 0.3
    assert fit.inclusion[twins.variables].is_monotonic_decreasing


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_families_find_and_size_strong_effects(family):
    rng, data = np.random.default_rng(1), with_twins(500).drop(columns="y")
    size = 3 if family == "binomial" else 1
    eta = size * (data.x0 - 0.5 * data.x5)
    response = {
        "binomial": rng.random(500) < expit(eta),
        "poisson": rng.poisson(np.exp(eta)),
        "cox": rng.exponential(np.exp(-eta)),
    }[family]
    left = "Surv(y, y < 3)" if family == "cox" else "y"
    fit = scvstats.scv_gs(f"{left} ~ .", data.assign(y=response), family=family)
    assert sets(fit) - only("x0", "x0 x1") == only("x5")
    oracle = scvstats.penalized(
        f"{left} ~ x0 + x5", data.assign(y=response), family=family, lambdas=0
    )
    per_sd = (oracle.params * data.std()).dropna()
    assert fit.findings.effect.tolist() == pytest.approx(per_sd.tolist(), rel=0.07)


def test_each_class_is_set_against_the_rest():
    data = noise(450, 6).assign(kind=np.resize([*"abc"], 450))
    data["x2"] += 2 * (data.kind == "c") - 2 * (data.kind == "a")
    found = scvstats.scv_gs("kind ~ .", data).findings.set_index("class")
    assert found.variables.to_dict() == {"a": ["x2"], "c": ["x2"]}
    assert found.upper["a"] < 0 < found.lower["c"]


def test_a_separating_column_is_found_and_its_interval_is_clear_of_zero():
    data = noise(150, 3)
    data = data.assign(y=data.x0 > 0, x0=data.x0 + np.sign(data.x0))
    (found,) = scvstats.scv_gs("y ~ .", data).findings.itertuples()
    assert found.variables == ["x0"]
    assert found.lower > 2


def test_the_papers_groups_matter_together():
    for seed in range(5):
        data, truth = make_scv_simulation(200, rng=seed)
        fit = scvstats.scv_gs("y ~ .", data)
        assert sets(fit) == {frozenset(truth.index[truth.group == k]) for k in (1, 2, 3)}
        for found in fit.findings.itertuples():
            assert found.kind == "together"
            assert np.sign(found.effect) == np.sign(truth.coef[found.variables[0]])
            assert abs(found.effect) == pytest.approx(truth.effect[found.variables[0]], rel=0.2)


def test_members_with_effects_of_their_own_are_found_apart():
    for count in (2, 3):
        data = noise(500, 7)
        data = data.iloc[:, :count].add(2 * data.x5, axis=0).assign(y=data.x6)
        data["y"] += data.iloc[:, :count] @ np.arange(1, count + 1)
        fit = scvstats.scv_gs("y ~ .", data)
        assert fit.clusters.nunique() == 1
        assert (fit.findings.kind == "single").sum() == count
        assert fit.findings.probability.min() > 0.99


def test_the_diabetes_table_gives_what_is_known_of_it():
    found = scvstats.scv_gs("target ~ .", load_diabetes(as_frame=True, scaled=False).frame).findings
    sure = found.variables[found.probability > 0.98]
    assert sorted(sure) == [["bmi"], ["bp"], ["s5"], ["sex"]]


@pytest.mark.parametrize("n_real", [4, 7])
def test_a_member_that_only_undoes_its_component_is_no_finding(n_real):
    data = noise(500, 12)
    data = data.iloc[:, :8].add(2 * data.x10, axis=0).assign(y=data.x11)
    real = data.columns[:n_real]
    found = sets(scvstats.scv_gs("y ~ .", data.assign(y=data.y + 0.4 * data[real].sum(axis=1))))
    assert found
    assert all(names.intersection(real) for names in found)


def test_exact_copies_have_equal_inclusion():
    data = noise(100, 6).assign(copy=lambda d: -3 * d.x1, again=lambda d: d.x1 + 1)
    fit = scvstats.scv_gs("y ~ .", data.assign(y=data.pop("x0") + data.x1))
    assert sets(fit) == only("x1 copy again")
    assert fit.inclusion["x1"] == fit.inclusion["copy"] == fit.inclusion["again"] < 0.8


def test_what_the_kept_terms_span_is_no_finding():
    data = noise(200, 8).assign(copy=lambda d: 2 * d.x1)
    fit = scvstats.scv_gs("y ~ .", data.assign(y=data.pop("x0") + data.sum(axis=1)), keep="x1")
    assert sets(fit) == only(*(f"x{j}" for j in range(2, 8)))
    assert (fit.inclusion["x1"], fit.inclusion["copy"]) == (1, 0)


@pytest.mark.parametrize("method", [scvstats.scv_gs, METHODS[-1]])
@pytest.mark.parametrize(
    ("means", "levels", "effect"),
    [([0, 0, 0, 2, 0], "d", 2), ([2, 0, 0, 0, 0], "bcde", -2), ([0, 0, 2, 2, 2], "bcde", 2)],
)
def test_a_factor_is_found_by_level_or_as_a_whole(method, means, levels, effect):
    data = noise(500, 3).assign(g=np.resize([*"abcde"], 500))
    fit = method("y ~ .", data.assign(y=data.pop("x0") + np.resize(means, 500)))
    (found,) = fit.findings.itertuples()
    assert {name[-2] for name in found.variables} - {"a"} == set(levels)
    assert found.effect == pytest.approx(effect, abs=0.3)


def test_a_spline_is_found_as_a_whole():
    data = noise(300, 3)
    fit = scvstats.scv_gs("y ~ bs(x1, df=5) + x2", data.assign(y=data.x0 + np.cos(2 * data.x1)))
    (found,) = fit.findings.itertuples()
    assert (found.kind, len(found.variables)) == ("together", 5)
    assert found.effect == pytest.approx(np.cos(2 * data.x1).std(), abs=0.15)


def test_a_product_is_found_only_where_variables_interact_whatever_their_origins():
    data = noise(400, 3) + 10
    additive = scvstats.scv_gs("y ~ x1 * x2", data.assign(y=data.x0 + 0.5 * data.x1))
    assert sets(additive) == only("x1")
    fit = scvstats.scv_gs("y ~ arm * (age + x0)", trial(1000))
    effects = {names[0]: effect for names, effect in fit.findings[["variables", "effect"]].values}
    assert set(effects) == {"arm[T.new]", "arm[T.new]:age"}
    assert effects["arm[T.new]"] == pytest.approx(fit.effect_of("arm").estimate.item(), abs=0.05)
    assert effects["arm[T.new]:age"] == pytest.approx(-0.7, abs=0.2)


def test_a_product_that_its_lower_terms_reproduce_is_left_out():
    data = noise(100, 3).assign(
        a=np.resize([0.1, 0.1, 0.7], 100), b=np.resize([0.3, 0.9, 0.9], 100)
    )
    assert scvstats.scv_gs("x0 ~ a * b + x1", data).inclusion["a:b"] == 0


def test_weights_count():
    data = noise(400, 4).assign(w=np.resize([1, 1e-6], 400))
    data["y"] = data.pop("x0") + np.where(data.w == 1, data.x1, data.x2)
    assert sets(scvstats.scv_gs("y ~ .", data, weights="w")) == only("x1")


@pytest.mark.parametrize("left", ["y", "I(y > 0)"])
def test_subjects_of_noise_give_no_finding(left):
    counts = []
    for seed in range(8):
        data, groups = repeated(seed)
        fits = (scvstats.scv_gs(f"{left} ~ .", data, groups=each) for each in (groups, None))
        counts.append([len(fit.findings) for fit in fits])
    with_groups, without = np.sum(counts, axis=0)
    assert with_groups <= 1
    assert without > 15


def test_the_correlation_within_subjects_is_that_which_the_draws_leave():
    groups, data = np.arange(400) // 8, noise(400, 30)
    data += noise(50, 30, 1).iloc[groups].to_numpy()
    fit = scvstats.scv_gs("y ~ .", data.assign(y=data.pop("x0") + 0.3 * data.x1), groups=groups)
    misled = fit._training.sample
    misled = replace(
        fit, _training=replace(fit._training, sample=replace(misled, correlation=0.999))
    )
    assert sets(fit) == sets(misled) == only("x1")
    widths = [(each.findings.upper - each.findings.lower).item() for each in (fit, misled)]
    assert misled.findings.effect.item() == pytest.approx(fit.findings.effect.item(), abs=0.01)
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_noisy_rows_do_not_pass_for_an_effect():
    """Each column is far out only in rows whose errors are large."""
    counts = []
    for seed in range(12):
        spreads = np.exp(0.7 * noise(300, 1, seed + 50).x0.clip(-2, 2))
        data = noise(300, 30, seed).mul(spreads**2, axis=0).assign(spread=np.log(spreads))
        counts.append(
            len(scvstats.scv_gs("y ~ .", data.assign(y=data.pop("x0") / spreads)).findings)
        )
    assert np.count_nonzero(counts) <= 1


def test_intervals_allow_for_the_weights_of_heavy_tails():
    widths = []
    for seed in range(10):
        data = noise(400, 3, seed)
        data["y"] = data.x0 / data.x0.std() + np.random.default_rng(seed + 99).standard_t(4, 400)
        found = scvstats.scv_gs("y ~ .", data).findings.iloc[0]
        widths.append(found.upper - found.lower)
    # No estimate can do better than the information in a t, which is (ν + 1) / (ν + 3) a row.
    assert 1 < np.mean(widths) / (2 * 1.96 * np.sqrt(7 / 5 / 400)) < 1.15


def test_overdispersed_counts_give_few_false_findings():
    false = []
    for seed in range(20):
        data, rng = noise(200, 40, seed), np.random.default_rng(seed + 99)
        means = 8 * np.exp(1.2 * data.x0) * rng.gamma(2, 0.5, 200)
        found = sets(scvstats.scv_gs("y ~ .", data.assign(y=rng.poisson(means)), family="poisson"))
        assert only("x0") <= found
        false.append(len(found) > 1)
    assert sum(false) <= 3


def test_two_rows_that_outlive_their_hazard_give_no_finding():
    false = []
    for seed in range(12):
        data, rng = np.exp(noise(150, 60, seed)), np.random.default_rng(seed + 99)
        risks = rng.normal(size=150)
        times = rng.exponential(np.exp(-2 * risks))
        times[risks.argsort()[-2:]] = np.quantile(times, 0.8)
        found = sets(scvstats.scv_gs("Surv(y, y > 0) ~ .", data.assign(y=times, risk=risks)))
        assert only("risk") <= found
        false.append(len(found) > 1)
    assert sum(false) <= 2


def test_strong_effects_that_all_but_decide_the_outcome_are_found():
    found = []
    for seed in range(5):
        data = noise(100, 200, seed)
        chances = expit(3 * data.iloc[:, :4].sum(axis=1))
        data["y"] = np.random.default_rng(seed + 99).random(100) < chances
        found += sets(scvstats.scv_gs("y ~ .", data))
    assert len(found) >= 12
    assert all(names & {"x0", "x1", "x2", "x3"} for names in found)


def test_the_rate_of_false_findings_and_the_coverage():
    false, doubts, covered, hits = [], [], [], []
    for seed in range(40):
        data = noise(150, 41, seed)
        data = (data + data.shift(1, axis=1)).iloc[:, 1:].assign(y=noise(150, 1, seed + 99).x0)
        truth = pd.Series(0.0, data.columns[:-1])
        truth.iloc[3::10] = np.array([0.18, -0.22, 0.26, -0.3])
        found = scvstats.scv_gs("y ~ .", data.assign(y=data.y + data[truth.index] @ truth)).find(
            0.2
        )
        for each in found.itertuples():
            first = data[each.variables[0]]
            effect = (data[each.variables] @ truth[each.variables]).cov(first) / first.std()
            false.append(not truth[each.variables].any())
            doubts.append(1 - each.probability)
            covered += [each.lower < effect < each.upper] * (not false[-1])
        hits.append(len(found))
    assert 0 < np.mean(false) < np.mean(doubts) + 0.05
    assert 0.88 < np.mean(covered) < 0.995
    assert np.mean(hits) > 2


def test_noise_gives_no_finding():
    fits = [scvstats.scv_gs("x0 ~ .", noise(60, 100, seed)) for seed in range(20)]
    assert sum(len(fit.findings) > 0 for fit in fits) <= 1
    assert fits[0].findings.dtypes["probability"] == np.float64


def test_sure_findings_are_the_same_for_every_seed_in_a_spectrum():
    found = [
        scvstats.scv_gs("fat ~ . - water - protein", load_tecator(), rng=seed).findings
        for seed in range(3)
    ]
    for first, second in zip(found, found[1:] + found[:1], strict=True):
        for names in first.variables[first.probability > 0.95]:
            assert min(len(set(names) ^ set(other)) for other in second.variables) <= 1


def test_the_seed_decides_the_draws_and_they_are_saved(tmp_path):
    fit, same, other = (
        scvstats.scv_gs("diagnosis ~ .", load_breast_cancer(), rng=k) for k in (1, 1, 2)
    )
    assert_frame_equal(fit.findings, same.findings)
    assert 0 < (fit.inclusion - other.inclusion).abs().max() < 0.2
    fit.save(tmp_path / "fit", remove_data=True)
    saved = scvstats.load(tmp_path / "fit")
    for fdr in (0.01, 0.2):
        assert_frame_equal(saved.find(fdr), fit.find(fdr))
        assert 1 - fit.find(fdr).probability.mean() <= fdr
    assert fit.find(0.2).variables.map(len).mean() < fit.find(0.01).variables.map(len).mean()
    assert saved.inclusion.equals(fit.inclusion)
    with pytest.raises(scvstats.ScvstatsError, match="fdr"):
        fit.find(5)


def test_sure_findings_leave_room_for_less_sure_ones():
    from scipy.sparse import csr_matrix

    columns = np.array([[1, 0, 0], [0, 1, 0], [0, 1, 1]])
    probabilities = np.array([1, 0.92, 0.99])
    worths = probabilities / columns.sum(axis=1)
    candidates = Candidates(SparseRows.of(csr_matrix(columns)), probabilities, worths, worths < 0)
    assert [candidates.chosen(fdr).tolist() for fdr in (0.001, 0.01, 0.05)] == [[0], [0, 2], [0, 1]]
