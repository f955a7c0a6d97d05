"""Real tables."""

import os
from importlib.resources import files

import pandas as pd

from scvstats.exceptions import ScvstatsError


def load_breast_cancer() -> pd.DataFrame:
    """Cell nuclei from 569 breast masses, whose ``diagnosis`` is "benign" or "malignant".

    Ten features were measured on each nucleus in an image of a fine needle aspirate. The columns
    have their ``mean``, their standard error (``se``) and the mean of the three largest values
    (``worst``), as in ``radius_worst``.

    This is Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street & Street (1993,
    doi:10.24432/C5DW2B), under the CC BY 4.0 licence. See ``data/breast-cancer-licence.txt``.
    """
    with (files(__package__) / "data" / "breast_cancer.csv").open("rb") as file:
        return pd.read_csv(file).copy()  # The copy joins the columns into one block.


def load_tecator() -> pd.DataFrame:
    """Near-infrared spectra of 215 meat samples, with their ``water``, ``fat`` and ``protein``.

    ``x_001`` to ``x_100`` are absorbances from 850 to 1050 nm, recorded on a Tecator Infratec
    Food and Feed Analyzer; the contents are in percent. This is ``meats`` from R's modeldata.

    The data are in the public domain, and may be passed on only with their permission note,
    which is ``data/tecator-permission.txt`` beside this module. It asks that publications
    mention the instrument and the company, Tecator.
    """
    with (files(__package__) / "data" / "tecator.csv").open("rb") as file:
        return pd.read_csv(file).copy()  # The copy joins the columns into one block.


def load_diamonds() -> pd.DataFrame:
    """Prices in US dollars, weights, grades and dimensions of 53,940 diamonds.

    ``cut``, ``color`` and ``clarity`` are ordered as in R: the first and last from worst to best,
    and ``color`` from D, the best, to J. This is ``diamonds`` from R's ggplot2, under the MIT
    licence, which is ``data/diamonds-licence.txt`` beside this module.
    """
    grades = {
        "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
        "color": [*"DEFGHIJ"],
        "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
    }
    dtypes = {name: pd.CategoricalDtype(levels, ordered=True) for name, levels in grades.items()}
    with (files(__package__) / "data" / "diamonds.csv.xz").open("rb") as file:
        return pd.read_csv(file, compression="xz", dtype=dtypes)


def load_ncaa(source: str | os.PathLike[str]) -> pd.DataFrame:
    """Graduation rates ``y`` of 94 US colleges with predictors ``x1`` to ``x19``.

    ``x2`` is the composite ACT score and ``x3`` the share of students living on campus. The data
    are from Mangold, Bean & Adams (2003), as posted by Boos & Stefanski. They state no licence,
    so they are not shipped: ``source`` is the path or URL of ``ncaa.data2.txt``.
    """
    expected = [*(f"x{j}" for j in range(1, 20)), "y"]
    try:
        data = pd.read_csv(source, sep=r"\s+")
        if list(data.columns) == expected:
            return data
    except ValueError:
        pass
    raise ScvstatsError(
        f"source {str(source)!r} is not the NCAA table, whose columns are x1 to x19 and y, "
        "separated by spaces. Pass the path or URL of ncaa.data2.txt."
    )
