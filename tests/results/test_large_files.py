"""A large archive reaches the disk piece by piece, so that Ctrl-C is heard between them."""

import os

import numpy as np
from numpy.testing import assert_array_equal

from scvstats._results import archive


def test_no_wait_is_for_more_than_a_piece(tmp_path, monkeypatch):
    sizes, array = [0], np.arange(7_000_000.0)
    monkeypatch.setattr(os, "fsync", lambda descriptor: sizes.append(os.fstat(descriptor).st_size))
    archive.write([array], tmp_path / "large")
    assert sizes[-1] == (tmp_path / "large").stat().st_size
    assert np.diff(sizes).max() < array.nbytes / 3
    assert_array_equal(archive.read(tmp_path / "large")[0], array)
