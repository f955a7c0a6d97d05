"""The Gaussian copula graph."""
