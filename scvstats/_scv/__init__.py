"""Supervised variable clustering."""
