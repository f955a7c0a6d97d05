"""A chain is run a few sweeps at a time, so that Ctrl-C is heard."""

import pandas as pd

import scvstats
from scvstats._numerics.blocks import blocks
from scvstats._posterior import chains


def test_a_chain_in_stretches_makes_the_same_draws(monkeypatch):
    def in_threes(count, *sizes):
        return blocks(count, 1, 3) if len(sizes) == 1 else blocks(count, *sizes)

    data = scvstats.datasets.make_toeplitz(80, 30)[0]
    expected = scvstats.scv_gs("y ~ .", data).inclusion
    monkeypatch.setattr(chains, "blocks", in_threes)
    found = scvstats.scv_gs("y ~ .", data).inclusion
    pd.testing.assert_series_equal(found, expected, check_exact=True)
