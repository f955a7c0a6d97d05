"""Clusters of variables and the scan among them, on which every regression's tests rest."""
