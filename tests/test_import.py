import subprocess
import sys


def test_heavy_libraries_wait_until_they_are_needed():
    script = "import scvstats, sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "pandas" in loaded
    assert not loaded & {"joblib", "matplotlib", "numba", "scipy.stats", "sklearn", "statsmodels"}
