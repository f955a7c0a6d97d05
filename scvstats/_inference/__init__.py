"""Tests and intervals for any regression, on arrays."""
