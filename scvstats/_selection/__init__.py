"""Which terms enter a model: the clusters, the criterion and the forward scan."""
