"""Screening by distance correlation."""
