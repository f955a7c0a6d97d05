from importlib.resources import files

import numpy as np
import pytest
from numpy.testing import assert_allclose

from scvstats import ScvstatsError, datasets


def test_tecator_travels_with_its_permission_note():
    data = datasets.load_tecator()
    assert data.shape == (215, 103)
    assert data.loc[0, ["x_001", "water", "fat", "protein"]].tolist() == [2.61776, 60.5, 22.5, 16.7]
    assert "public domain" in (files(datasets) / "data/tecator-permission.txt").read_text()


def test_another_file_is_not_taken_for_the_ncaa_table(tmp_path):
    (tmp_path / "page.html").write_text("<html>Not found</html>")
    with pytest.raises(ScvstatsError, match="not the NCAA table"):
        datasets.load_ncaa(tmp_path / "page.html")


def test_the_simulations_truth_is_the_population_regression():
    data, truth = datasets.make_scv_simulation(n=100_000, n_noise=2, x_noise=1)
    slopes = np.linalg.lstsq(data[truth.index], data.y, rcond=None)[0]
    assert_allclose(slopes, truth.coef, atol=0.025)


def test_breast_cancer_is_scikit_learns_table():
    from sklearn.datasets import load_breast_cancer

    ours, theirs = datasets.load_breast_cancer(), load_breast_cancer(as_frame=True)
    assert (ours.drop(columns="diagnosis").to_numpy() == theirs.data.to_numpy()).all()
    assert ours.diagnosis.tolist() == theirs.target_names[theirs.target].tolist()
    assert ours.area_se.equals(theirs.data["area error"])
    assert ours.concave_points_worst.equals(theirs.data["worst concave points"])
