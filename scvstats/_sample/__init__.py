"""The rows of a fit as the numerics take them, with their subjects and folds."""
