"""Nearest shrunken centroids."""
