"""Clusters of correlated variables, and the latent variable that stands for each."""
