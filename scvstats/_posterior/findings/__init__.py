"""Findings: the smallest groups of columns that the posterior supports."""
