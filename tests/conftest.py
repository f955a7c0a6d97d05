import os
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

import scvstats

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture(scope="session")
def reference():
    return Path(__file__).parent / "reference"


def unshipped(name):
    beside_checkout = Path(__file__).parents[2] / "shared" / "data"
    path = Path(os.environ.get("SCVSTATS_DATA", beside_checkout), name)
    if not path.exists():
        pytest.skip(f"{name} has no licence and is not shipped; set SCVSTATS_DATA to its folder.")
    return path


@pytest.fixture(scope="session")
def ncaa_path():
    return unshipped("ncaa.data2.txt")


@pytest.fixture(scope="session")
def batting_path():
    return unshipped("batting2021.csv")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.uniform(1, 5, 60), "b": rng.normal(size=60)})
    data["g"] = np.resize(["u", "v", "w"], 60)
    data["y"] = 2 * data.a - data.b + 3 * (data.g == "w") + rng.normal(0, 0.3, 60)
    return data


@pytest.fixture(scope="session")
def simulation():
    return scvstats.datasets.make_scv_simulation(n=100)


@pytest.fixture(scope="session")
def fit(simulation):
    return scvstats.scv_gs("y ~ .", simulation[0])
