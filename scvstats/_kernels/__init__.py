"""Loops compiled by numba, imported on first use."""
