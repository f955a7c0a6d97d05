"""Building the manual runs the other vignettes."""

import runpy
import sys
from pathlib import Path

import pytest

VIGNETTES = Path(__file__).parents[1] / "vignettes"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(VIGNETTES / f"{name}.py"), run_name="__main__")
        assert (tmp_path / f"{name}.png").stat().st_size > 10_000
        return capsys.readouterr().out

    return run


def test_quickstart(run):
    assert "diagnosis, malignant vs benign" in run("quickstart")


def test_scv_ncaa(run, ncaa_path):
    assert "paper: K = 14, 2 variables, cor(y, fit) = 0.8683" in run("scv_ncaa", ncaa_path)


def test_smocl_batting(run, batting_path):
    printed = run("smocl_batting", batting_path)
    assert "paper: strikeout, power, hard; Spearman 0.68" in printed
    assert "adaptive: power, velocity, hard; Spearman 0.68" in printed
