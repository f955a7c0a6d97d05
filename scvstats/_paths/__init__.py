"""Penalised paths, the unpenalised refits of their supports, and their held-out scores."""
