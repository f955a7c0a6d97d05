"""Sparse monotone clustering."""
